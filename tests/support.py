"""Synthetic problems and small plugins that many tests use."""

import contextlib
import types
from pathlib import Path
from unittest import mock

import numpy as np

import hookprop
from hookprop.engine.codegen import layout, pieces
from hookprop.engine.runtime.program import program_for

try:
    Path("absent").stat()
except FileNotFoundError as error:
    NO_SUCH_FILE = error.strerror.rstrip(".")  # In this system's words.


def problem(inputs, outputs, rows=50, kind="one-hot", seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((rows, inputs))
    scores = x @ rng.standard_normal((inputs, outputs)) / np.sqrt(inputs)
    targets = {"one-hot": np.eye(outputs)[scores.argmax(1)], "binary": scores > 0, "real": scores}
    return x, targets[kind].astype(float)


def plugin(every=1, **hooks):
    """A plugin from functions, such as plugin(epoch_end=lambda run: ...)."""
    mark = hookprop.hookimpl(every=every)
    return types.SimpleNamespace(**{name: mark(hook) for name, hook in hooks.items()})


@contextlib.contextmanager
def in_layout(in_lanes):
    """Put "units", "rows" or "seeds" in the vector lanes, wherever a graph allows it."""

    def is_narrow(task):
        return in_lanes == "seeds" and not task.uses("call")

    with mock.patch.multiple(
        layout,
        _is_narrow=is_narrow,
        _seeds_fill_more=lambda *facts: True,
        _rows_cost_less=lambda *facts: in_lanes == "rows",
    ):
        yield


@contextlib.contextmanager
def in_pieces():
    """Cut every batch into the smallest pieces, wherever a graph allows it."""
    program_for.cache_clear()
    with mock.patch.multiple(pieces, PIECE_BYTES=0, LEAST_USES=0, FEWEST_PIECES=2):
        yield
    program_for.cache_clear()


def assert_same(a, b, seeds_of_a=slice(None), seeds_of_b=slice(None)):
    """Two results agree bit for bit, in their parameters and their history."""
    for name, array in a.arrays.items():
        np.testing.assert_array_equal(array[seeds_of_a], b.arrays[name][seeds_of_b], err_msg=name)
    epochs = a.epochs_run[seeds_of_a].max()
    for name, values in a.history.items():
        expected = b.history[name][seeds_of_b, :epochs]
        np.testing.assert_array_equal(values[seeds_of_a, :epochs], expected, err_msg=name)
