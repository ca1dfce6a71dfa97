"""Losses, by family. Each gives a number for each row; a batch's loss is their mean."""

import hookprop
from hookprop_plugins.losses import classification, margins, regression


@hookprop.hookimpl
def register_losses() -> list[hookprop.Loss]:
    return [*regression.LOSSES, *classification.LOSSES, *margins.LOSSES]
