"""Holding parts of a network still, or cutting them out."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.sums import along_seeds


def _listed(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _require_index(name: str, index: int, count: int) -> None:
    require_number(name, index, at_least=-count, below=count, whole=True)


def _of_layers(arrays: Mapping[str, Any], layers: Collection[int]) -> dict[str, Any]:
    """A name starts with its layer's place."""
    return {name: a for name, a in arrays.items() if int(name.partition(".")[0]) in layers}


@attrs.define(eq=False)
class Freeze:
    """Holds all the parameters and memories of `layers` still, from `epoch` on.

    Layers count from 0, as in `hidden`; -1 is the output layer.
    """

    layers: tuple[int, ...] = attrs.field(default=(0,), converter=_listed)
    epoch: int = 1

    def __attrs_post_init__(self) -> None:
        require_number("freeze's epoch", self.epoch, at_least=1, whole=True)

    @hookprop.hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        for layer in self.layers:
            _require_index("Each of freeze's layers", layer, len(run.activations))
        if self.layers and not self._parts(run, run):
            raise hookprop.HookpropError(
                f"freeze's layers {list(self.layers)} learn nothing. Choose among those with "
                f"parameters:\n{run}"
            )

    def _parts(self, run: hookprop.Run, of: hookprop.Run | hookprop.Gradients) -> dict[str, Any]:
        return _of_layers(of.arrays, {layer % len(run.activations) for layer in self.layers})

    def frozen_epochs(self, epochs: int) -> range:
        return range(self.epoch, epochs + 1)

    # First, since frozen gradients must not count toward a clipped norm.
    @hookprop.hookimpl(at="frozen_epochs", compiled=True, tryfirst=True)
    def post_backprop(self, run: hookprop.Run, gradients: hookprop.Gradients) -> None:
        for array in self._parts(run, gradients).values():
            array[...] = 0
        # A zero gradient is not enough: momentum and weight decay would still move them.
        run.state(self).update({name: a.copy() for name, a in self._parts(run, run).items()})

    @hookprop.hookimpl(at="frozen_epochs", compiled=True, tryfirst=True)
    def post_update(self, run: hookprop.Run) -> None:
        for name, array in self._parts(run, run).items():
            array[...] = run.state(self)[name]


@attrs.define(eq=False)
class Lesion:
    """Silences units of a hidden layer from `epoch` on, by holding their outgoing weights at 0.

    They are the listed `units`, or else a random `share` of the layer, different for each seed.
    A unit is a place on the last axis, such as a channel. Where what follows mixes the units, as a
    layer norm does, their incoming weights are held at 0 instead. Hinton and Shallice, 1991.
    """

    layer: int = 0
    share: float = 0.2
    units: tuple[int, ...] | None = attrs.field(
        default=None, converter=attrs.converters.optional(_listed)
    )
    epoch: int = 1

    def __attrs_post_init__(self) -> None:
        require_number("lesion's layer", self.layer, at_least=0, whole=True)
        require_number("lesion's share", self.share, at_least=0, at_most=1)
        require_number("lesion's epoch", self.epoch, at_least=1, whole=True)

    def first_epoch(self, epochs: int) -> list[int]:
        return [self.epoch]

    def silent_epochs(self, epochs: int) -> range:
        return range(self.epoch, epochs + 1)

    @hookprop.hookimpl(trylast=True)  # After any `run.restore`.
    def run_start(self, run: hookprop.Run) -> None:
        if self.layer >= len(run.layers):
            raise hookprop.HookpropError(
                f"lesion's layer {self.layer} is not a hidden layer. The network has "
                f"{len(run.layers)}, counted from 0."
            )
        for unit in self.units or ():
            _require_index("Each of lesion's units", unit, run.shapes[self.layer + 1][-1])
        self._masks(run, np.ones((1, run.shapes[self.layer + 1][-1]), bool))  # Or a refusal now.
        if run.epoch >= self.epoch:
            self.epoch_start(run)

    @hookprop.hookimpl(at="first_epoch")
    def epoch_start(self, run: hookprop.Run) -> None:
        state = run.state(self)
        state |= self._masks(run, state.setdefault("silent", self._choose_units(run)))
        self._cut(run, run)

    @hookprop.hookimpl(at="silent_epochs", compiled=True, tryfirst=True)
    def post_backprop(self, run: hookprop.Run, gradients: hookprop.Gradients) -> None:
        if not run.state(self):
            raise hookprop.HookpropError(
                f"lesion has missed the start of epoch {self.epoch}. Attach it to the whole run, "
                "and restore any snapshot in run_start."
            )
        self._cut(run, gradients)

    @hookprop.hookimpl(at="silent_epochs", compiled=True)
    def post_update(self, run: hookprop.Run) -> None:
        self._cut(run, run)

    def _choose_units(self, run: hookprop.Run) -> Any:
        width = run.shapes[self.layer + 1][-1]
        if self.units is None:
            return run.random(f"lesion {self.layer}").permutation(width) < round(self.share * width)
        silent = np.zeros((len(run.seeds), width), bool)
        silent[:, list(self.units)] = True
        return silent

    def _masks(self, run: hookprop.Run, silent: Any) -> dict[str, Any]:
        """For each parameter concerned, a mask over its first axes of what is held at 0."""
        if (outgoing := hookprop.formulas.outgoing_weights(run, self.layer)) is not None:
            return {name: silent[:, units] & (units >= 0) for name, units in outgoing.items()}
        if incoming := _incoming_weights(run, self.layer):
            return {name: _along_last_axis(silent, run.arrays[name].shape) for name in incoming}
        raise hookprop.HookpropError(
            f"lesion cannot silence single units of layer {self.layer}: they are mixed before they "
            "reach any weights, and no weights of their own make them 0. Choose a layer that a "
            f"dense layer follows, or an activation that is 0 at 0.\n{run}"
        )

    def _cut(self, run: hookprop.Run, of: hookprop.Run | hookprop.Gradients) -> None:
        for name, mask in run.state(self).items():
            if name != "silent":
                array = of.arrays[name]
                array[...] = np.where(along_seeds(mask, array), 0, array)


def _along_last_axis(silent: Any, shape: tuple[int, ...]) -> Any:
    by_unit = np.expand_dims(silent, tuple(range(1, len(shape) - 1)))
    return np.broadcast_to(by_unit, (len(silent), *shape[1:])).copy()


def _incoming_weights(run: hookprop.Run, layer: int) -> list[str]:
    """Parameters with a column for each unit, whose zeros silence that unit and change no other.

    The layer's last two, such as weights and biases, are tried on a copy, and then its last one.
    """
    width, trial, rng = run.shapes[layer + 1][-1], run.copy(0), np.random.default_rng(0)
    own = _of_layers(trial.parameters, [layer])
    names = [
        name for name in own if ".learned." not in name and own[name].shape[1:][-1:] == (width,)
    ]
    x = rng.normal(size=(16, run.sizes[0])) * (run.token_counts == 0)
    for array in trial.parameters.values():  # No zeros, which would hide what a unit depends on.
        array[...] = rng.normal(size=array.shape) / np.sqrt(
            array.shape[-2] if array.ndim > 2 else 1
        )
    whole = trial.signals(x)[1][layer].copy()

    def silences(chosen: list[str], is_cut: Any) -> bool:
        cut = trial.copy()
        for name in chosen:
            cut.arrays[name][..., is_cut] = 0
        return np.array_equal(cut.signals(x)[1][layer], np.where(is_cut, 0, whole), equal_nan=True)

    is_even = np.arange(width) % 2 == 0
    for chosen in (names[-2:], names[-1:]):
        if silences(chosen, is_even) and silences(chosen, ~is_even):
            return chosen
    return []
