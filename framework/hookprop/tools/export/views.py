"""The graph's views in ONNX: reading through one, and adding up or taking maxima through one."""

import itertools
import math
from collections.abc import Sequence

import hookprop
from hookprop.tools.export.tensors import Shape, Tensor, Tensors, size_of
from hookprop.tools.export.tracks import Track


class SeedsTrack(Track):
    """A track whose `axis` and `members` count the seeds' axis as the first."""

    def __init__(self, view: hookprop.formulas.View, axis: int) -> None:
        super().__init__(view, axis)
        self.axis, self.members = 1 + axis, [1 + place for place in self.members]
        self.sizes: Shape = tuple(size_of(part.size) for part in self.parts)
        self.count = math.prod(self.sizes)

    def places(self, tensors: Tensors) -> Tensor:
        """All that it visits. They are computed, so that the file does not grow with them."""
        graph = tensors.graph
        places = Tensor.of(graph.integers(self.start), ())
        for part in self.parts:
            steps = graph.node("Range", *map(graph.integers, (0, part.size * part.step, part.step)))
            places = places.reshaped((*places.shape, 1))
            places = tensors.elementwise("Add", places, Tensor.of(steps, (part.size,)))
        return places.reshaped((self.count,))


def _sizes_by_axis(view: hookprop.formulas.View) -> list[Shape]:
    return [tuple(size_of(part.size) for part in parts) for parts in view.axes]


def _split(x: Tensor, groups: Sequence[Shape]) -> Tensor:
    """Each axis after the seeds' as several."""
    pairs = zip(x.shape[1:], groups, strict=True)
    sizes = ((1,) * len(group) if size == 1 else group for size, group in pairs)
    return x.reshaped((x.shape[0], *itertools.chain(*sizes)))


def _order_by_source(view: hookprop.formulas.View) -> list[int]:
    """The seeds' axis, then the view's parts in the order of the source, then those that repeat."""
    moving = [place for track in SeedsTrack.all_of(view) for place in track.members]
    return [0, *moving, *_repeating(view)]


def _repeating(view: hookprop.formulas.View) -> list[int]:
    return [1 + place for place, part in enumerate(view.parts) if part.axis is None]


def read(tensors: Tensors, x: Tensor, view: hookprop.formulas.View) -> Tensor:
    tracks = SeedsTrack.all_of(view)
    for track in sorted(tracks, key=lambda track: track.count / track.length):  # Shrink it first.
        if x.shape[track.axis] != 1 and not track.is_whole:
            x = _picked(tensors, x, track)
    x = _split(x, [track.sizes for track in tracks])
    x, order = x.reshaped(x.shape + (1,) * len(_repeating(view))), _order_by_source(view)
    x = tensors.transposed(x, [order.index(axis) for axis in range(len(order))])
    return tensors.merged(x, _sizes_by_axis(view))


def _picked(tensors: Tensors, x: Tensor, track: SeedsTrack) -> Tensor:
    axis, run = track.axis, track.run
    if run is None:
        places = tensors.name(track.places(tensors))
        return tensors.along("Gather", x, axis, track.count, places, axis=axis)
    stop = run.stop if run.stop >= 0 else -track.length - 1  # ONNX counts those from the end.
    bounds = (tensors.graph.integers([each]) for each in (run.start, stop, axis, run.step))
    return tensors.along("Slice", x, axis, track.count, *bounds)


def add_up(tensors: Tensors, factors: Sequence[Tensor], view: hookprop.formulas.View) -> Tensor:
    """One term of a sum: one tensor, or the product of two."""
    factors, summed = [_split(x, _sizes_by_axis(view)) for x in factors], _repeating(view)
    if len(factors) == 2:
        total = tensors.sum_of_products(factors[0], factors[1], summed)
    else:
        total = tensors.reduced("ReduceSum", factors[0], summed)
    for axis in summed:
        if all(x.shape[axis] == 1 for x in factors):  # One number, added many times.
            total = tensors.elementwise(
                "Mul", total, tensors.count(size_of(view.parts[axis - 1].size))
            )
    return _placed(tensors, total, view)


def largest(tensors: Tensors, x: Tensor, view: hookprop.formulas.View) -> Tensor:
    x, axes = _split(x, _sizes_by_axis(view)), _repeating(view)
    found = tensors.reduced("ReduceMax", x, axes)
    if tensors.has_stray_nans:  # ReduceMax may pass over a NaN, which a sum of sizes cannot.
        sizes = tensors.reduced("ReduceL1", x, axes)
        found = tensors.elementwise("Where", tensors.elementwise("IsNaN", sizes), sizes, found)
    return _placed(tensors, found, view)


def _placed(tensors: Tensors, x: Tensor, view: hookprop.formulas.View) -> Tensor:
    """From an axis for each of the view's parts to the axes of its source, with zeros elsewhere."""
    tracks, x = SeedsTrack.all_of(view), tensors.transposed(x, _order_by_source(view))
    x = x.reshaped(x.shape[: len(x.shape) - len(_repeating(view))])
    x = tensors.merged(x, [track.sizes for track in tracks])
    for track in tracks:
        if not track.is_whole:
            x = tensors.expanded(x, x.with_axis(track.axis, track.count).shape)
            x = _put(tensors, x, track)
    return x


def _put(tensors: Tensors, x: Tensor, track: SeedsTrack) -> Tensor:
    graph, axis, run = tensors.graph, track.axis, track.run
    if run is not None and run.step == 1:
        margins = graph.integers([run.start, track.length - run.stop])
        return tensors.along("Pad", x, axis, track.length, margins, "", graph.integers([axis]))
    shape, ones = x.with_axis(axis, track.length).shape, (1,) * len(x.shape)
    zeros = tensors.expanded(Tensor(graph.constant(0), (), ones), shape)
    places = track.places(tensors).reshaped(ones).with_axis(axis, track.count)
    operands = tensors.name(tensors.expanded(places, x.shape)), tensors.name(x)
    how = {"axis": axis, "reduction": "add"}
    return tensors.along("ScatterElements", zeros, axis, track.length, *operands, **how)
