"""Noise on the inputs."""

from __future__ import annotations

import math

import attrs

import hookprop
from hookprop_plugins.checks import require_number

NUMBERS_AT_ONCE = 1024  # For each seed. A draw for one small batch would be mostly overhead.


@attrs.define(eq=False)
class InputNoise:
    """Adds fresh normal noise of deviation `std` to the inputs of every training batch.

    Targets, tokens and validation rows stay clean. Sietsma and Dow, 1991.
    """

    std: float = 0.1

    def __attrs_post_init__(self) -> None:
        require_number("input_noise's std", self.std, at_least=0)

    @hookprop.hookimpl
    def run_start(self, run: hookprop.Run) -> None:
        if run.token_counts.all():
            raise hookprop.HookpropError(
                "input_noise cannot be added to tokens, which are whole numbers. Put a dropout "
                "layer after the embedding instead."
            )

    @hookprop.hookimpl
    def pre_forward(self, run: hookprop.Run, batch: hookprop.Batch) -> None:
        x, state = batch.x, run.state(self)
        rows, inputs = x.shape[1], math.prod(x.shape[2:])
        noise = state.pop("unused", None)
        if noise is None or noise.shape[1] < rows:
            batches = max(1, min(NUMBERS_AT_ONCE // inputs, run.data.rows) // rows)
            noise = run.random("input noise").normal((batches * rows, inputs), std=self.std)
            noise[..., run.token_counts > 0] = 0
            noise = noise.astype(x.dtype, copy=False).reshape(len(x), -1, *x.shape[2:])
        x += noise[:, :rows]
        if noise.shape[1] > rows:
            state["unused"] = noise[:, rows:]
