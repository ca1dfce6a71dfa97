"""Random patterns between the real ones."""

from __future__ import annotations

from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop_plugins.checks import require_number
from hookprop_plugins.sums import by_seed

LARGEST_RATIO = 1000


def _places(mask: Any) -> Any:
    """Where it is true, as a slice if that is possible, which NumPy copies to much faster."""
    places = np.flatnonzero(mask)
    steps = set(np.diff(places).tolist())
    return slice(places[0], places[-1] + 1, steps.pop()) if len(steps) == 1 else places


def _with_mean(weights: Any, is_noise: Any) -> Any:
    """The real rows' weights, with their mean in the place of each random row."""
    if weights is None:
        return None
    means = by_seed(np.atleast_2d(weights)).mean(axis=1).reshape(*weights.shape[:-1], 1)
    mixed = np.repeat(means, len(is_noise), axis=-1)
    mixed[..., ~is_noise] = weights
    return mixed


@attrs.define(eq=False)
class Interleave:
    """Follows each row with `ratio` random patterns, drawn anew in every epoch.

    Where the inputs are all 0 or 1, each pixel is on with probability `density`; other inputs
    are uniform over their column's range, and tokens stay whole. With `targets="copy"` a random
    pattern is its own target. With "network" it is labelled by the network as it was at the start,
    which is pseudo-rehearsal (Robins, 1995). "auto" copies if the run is an autoencoder. Where each
    seed has its own rows, both choices are made for each seed. Where rows have weights, a random
    one has their mean.
    """

    ratio: float = 1.0
    density: float = 0.5
    targets: str = "auto"

    def __attrs_post_init__(self) -> None:
        require_number("interleave's ratio", self.ratio, at_least=0, at_most=LARGEST_RATIO)
        require_number("interleave's density", self.density, at_least=0, at_most=1)
        if self.targets not in ("auto", "copy", "network"):
            raise hookprop.HookpropError("interleave's targets must be auto, copy or network.")

    @hookprop.hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        if self.targets == "copy" and run.sizes[0] != run.sizes[-1]:
            raise hookprop.HookpropError(
                "interleave can copy only with as many outputs as inputs. Use targets=network."
            )

    @hookprop.hookimpl
    def epoch_start(self, run: hookprop.Run) -> None:
        data, state = run.data, run.state(self)
        if not state:
            self._choose_targets(run, state)
        # Each real row moves down by the number of random ones that come before it.
        before = np.floor(np.arange(data.rows + 1) * self.ratio + 1e-9).astype(int)
        if not before[-1]:
            return
        is_noise = np.ones(data.rows + before[-1], bool)
        is_noise[np.arange(data.rows) + before[:-1]] = False

        real_places, noise_places = _places(~is_noise), _places(is_noise)

        def mix(real: Any, noise: Any) -> Any:
            mixed = np.empty((len(noise), len(is_noise), noise.shape[-1]), run.dtype)
            mixed[:, real_places] = real
            mixed[:, noise_places] = noise.astype(run.dtype, copy=False)
            return mixed

        noise = self._patterns(run, before[-1])
        x = mix(data.x, noise)
        labels = noise if state["copies"].all() else self._labels(run, noise)
        y = x if labels is noise and np.array_equal(data.x, data.y) else mix(data.y, labels)
        added = is_noise.copy()
        added[~is_noise] = False if data.added is None else data.added
        run.data = hookprop.Data(x, y, added=added, weights=_with_mean(data.weights, is_noise))

    def _choose_targets(self, run: hookprop.Run, state: dict[str, Any]) -> None:
        data = run.given_data
        state["copies"] = np.full(len(run.seeds), self.targets == "copy")
        if self.targets == "auto" and run.sizes[0] == run.sizes[-1]:
            state["copies"][:] = (data.x == data.y).all(axis=(-2, -1))
        if not state["copies"].all():
            state |= run.copy().arrays

    def _labels(self, run: hookprop.Run, noise: Any) -> Any:
        state, teacher = run.state(self), run.copy()
        for name, array in teacher.arrays.items():
            array[...] = state[name]
        labels, copies = teacher.predict(noise).reshape(*noise.shape[:2], -1), state["copies"]
        # NaN is no target. A seed whose teacher gives it starts from those weights, and diverges.
        labels[np.isnan(labels)] = 0
        if copies.any():
            labels[copies] = noise[copies]
        return labels

    def _patterns(self, run: hookprop.Run, count: int) -> Any:
        x, shape = run.data.x, (count, run.sizes[0])
        is_binary = ((x == 0) | (x == 1)).all(axis=(-2, -1), keepdims=True)
        if is_binary.all():
            return run.random("interleave").bernoulli(shape, self.density)
        # A stream of its own, so that a seed's numbers do not depend on what other seeds need.
        low, high = x.min(axis=-2, keepdims=True), x.max(axis=-2, keepdims=True)
        is_token = run.token_counts > 0
        noise = run.random("interleave numbers").uniform(shape, low, high + is_token)
        if is_token.any():
            noise = np.where(is_token, np.minimum(np.floor(noise), high), noise)
        if is_binary.any():
            bits = run.random("interleave").bernoulli(shape, self.density)
            return np.where(is_binary, bits, noise)
        return noise
