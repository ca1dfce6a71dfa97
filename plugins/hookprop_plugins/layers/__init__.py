"""Layers, by family. They have PyTorch's formulas, with the channels on the last axis."""

import hookprop
from hookprop_plugins.layers import basic, convolution, normalization, recurrent, tokens


@hookprop.hookimpl
def register_layers() -> list[hookprop.Layer]:
    families = basic, normalization, convolution, recurrent, tokens
    return [hookprop.Layer(function) for family in families for function in family.LAYERS]
