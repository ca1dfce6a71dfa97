"""The kernel that picks rows from a table, or adds their gradients back into it."""

import math

from hookprop.engine.codegen.values import Index
from hookprop.engine.codegen.writer import KernelWriter


def write_lookup(code: KernelWriter) -> None:
    """Along the table it does not loop, but jumps to the one place that the index names."""
    kernel = code.kernel
    places, index, other = (int(term.value) for term in kernel.terms)
    # A view of the table may have cut its axis into several loops. Each gets a digit of the index.
    digits = {axis: unit for axis, unit in enumerate(kernel.reads[places].strides) if unit}
    size = math.prod(kernel.sizes[axis] for axis in digits)
    loops = [axis for axis in range(len(kernel.sizes)) if axis not in digits]
    outer = [axis for axis in loops if kernel.reads[index].strides[axis]]
    inner = sorted(set(loops) - set(outer), key=lambda axis: (axis == kernel.lane_axis, axis))
    for at in code.nest(code.origin, outer):
        with code.when_whole_below(code.load(at._replace(axis=None), index), size) as place:
            steps: dict[int | None, Index] = {
                axis: place // unit % kernel.sizes[axis] for axis, unit in digits.items()
            }
            for cell in code.nest(at.moved(steps), inner, unroll=4):
                code.store_results(cell, code.load(cell, other))
