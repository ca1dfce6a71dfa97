"""Noise on the inputs."""

from __future__ import annotations

import attrs

import hookprop
from hookprop_plugins.checks import require_number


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

    @hookprop.hookimpl(compiled=True)
    def pre_forward(self, run: hookprop.Run, batch: hookprop.Batch) -> None:
        std = self.std * (run.token_counts == 0).reshape(run.input_shape)
        batch.x += run.random("input noise").normal(batch.x.shape[1:], std=std)
