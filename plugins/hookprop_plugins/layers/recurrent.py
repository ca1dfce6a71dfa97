"""Layers that read a sequence a step at a time, and keep a state.

Each gives its last state, or with `sequences` the state after each step. With `bidirectional`, a
second one reads backward, and the two results are joined. All gates share two dense layers: one
for the input, which takes all steps at once, and one for the state.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

import hookprop
from hookprop_plugins.checks import require_axes, require_count, require_flags


def _sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


def _read(
    x: Any, states_of: Callable[[Any, Any], Any], units: int, sequences: bool, bidirectional: bool
) -> Any:
    """`states_of(x, zeros)` gives the state after each step."""
    require_axes(x, "(rows, steps, channels)", 3)
    require_count("units", units)
    require_flags(sequences=sequences, bidirectional=bidirectional)
    zeros = np.zeros((len(x), units))
    forward = states_of(x, zeros)
    if not bidirectional:
        return forward if sequences else forward[:, -1]
    backward = states_of(x[:, ::-1], zeros)
    both = [forward, backward[:, ::-1]] if sequences else [forward[:, -1], backward[:, -1]]
    return np.concatenate(both, axis=-1)


def rnn(
    x: Any,
    net: hookprop.Net,
    units: int = 32,
    sequences: bool = False,
    bidirectional: bool = False,
    activation: bool = False,
) -> Any:
    """h = tanh(dense(x) + dense(h)). Elman, 1990.

    With `activation`, the run's activation takes the place of tanh.
    """
    require_flags(activation=activation)
    squash = net.activation if activation else np.tanh

    def step(h: Any, from_input: Any) -> Any:
        return squash(from_input + net.dense(h, units))

    def states_of(x: Any, zeros: Any) -> Any:
        return net.scan(step, zeros, net.dense(x, units))[1]

    return _read(x, states_of, units, sequences, bidirectional)


def gru(
    x: Any, net: hookprop.Net, units: int = 32, sequences: bool = False, bidirectional: bool = False
) -> Any:
    """h = (1 - update) * tanh(dense(x) + reset * dense(h)) + update * h. Cho and others, 2014."""

    def step(h: Any, from_input: Any) -> Any:
        reset_x, update_x, new_x = np.split(from_input, 3, axis=-1)
        reset_h, update_h, new_h = np.split(net.dense(h, 3 * units), 3, axis=-1)
        new = np.tanh(new_x + _sigmoid(reset_x + reset_h) * new_h)
        return new + _sigmoid(update_x + update_h) * (h - new)

    def states_of(x: Any, zeros: Any) -> Any:
        return net.scan(step, zeros, net.dense(x, 3 * units))[1]

    return _read(x, states_of, units, sequences, bidirectional)


def lstm(
    x: Any, net: hookprop.Net, units: int = 32, sequences: bool = False, bidirectional: bool = False
) -> Any:
    """cell = forget * cell + write * tanh(new), and h = show * tanh(cell).

    Hochreiter and Schmidhuber, 1997; Gers, Schmidhuber and Cummins, 2000.
    """

    def step(state: Any, from_input: Any) -> Any:
        h, cell = state
        write, forget, new, show = np.split(from_input + net.dense(h, 4 * units), 4, axis=-1)
        cell = _sigmoid(forget) * cell + _sigmoid(write) * np.tanh(new)
        h = _sigmoid(show) * np.tanh(cell)
        return (h, cell), h

    def states_of(x: Any, zeros: Any) -> Any:
        return net.scan(step, (zeros, zeros), net.dense(x, 4 * units))[1]

    return _read(x, states_of, units, sequences, bidirectional)


LAYERS = [rnn, gru, lstm]
