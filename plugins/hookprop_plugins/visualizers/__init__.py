"""Figures. Each is a function of a matplotlib figure and a result, with a test of what fits it."""

import hookprop
from hookprop_plugins.visualizers import (
    boundary,
    curves,
    diagram,
    filters,
    layers,
    patterns,
    pictures,
    scores,
    weights,
)


@hookprop.hookimpl
def register_visualizers() -> list[hookprop.Visualizer]:
    modules = curves, boundary, diagram, weights, filters, scores, pictures, layers, patterns
    return [visualizer for module in modules for visualizer in module.VISUALIZERS]
