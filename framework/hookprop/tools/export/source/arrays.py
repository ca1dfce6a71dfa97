"""Code for the operations on whole arrays: views, sums, products, padding and joining."""

import functools
import itertools
import math
import string
from collections.abc import Sequence
from typing import Any

import hookprop
from hookprop.tools.export.source.code import (
    Code,
    Holds,
    Library,
    Shape,
    broadcast,
    is_one,
    is_same,
    tuple_text,
)
from hookprop.tools.export.tracks import Track

View = hookprop.formulas.View
Labels = list[int | None]  # What each axis of an array stands for. None marks one of size 1.


class Arrays:
    """Writes for a function whose input has the shape `inputs`. `like` gives dtype and device."""

    def __init__(self, library: Library, inputs: Shape, like: str) -> None:
        self.library, self.inputs, self.like = library, inputs, like
        axes = (axis for axis, n in enumerate(inputs) if isinstance(n, hookprop.formulas.RowCount))
        self.rows = f"x.shape[{axis}]" if (axis := next(axes, 0)) else "len(x)"

    def call(
        self,
        form: str,
        *operands: Code,
        sizes: Shape | None = None,
        holds: Holds = "floats",
        role: str = "",
        **texts: Any,
    ) -> Code:
        """One of the library's forms, or else its function of that name."""
        places = ", ".join(f"{{{place}}}" for place in range(len(operands)))
        template = self.library.forms.get(form, f"{self.library.prefix}.{form}($operands)")
        template = string.Template(template).substitute(texts, like=self.like, operands=places)
        sizes = broadcast(operands) if sizes is None else sizes
        return Code(template, *operands, sizes=sizes, holds=holds, role=role or form)

    def sizes_text(self, shape: Shape) -> list[str]:
        return [self.rows if isinstance(n, hookprop.formulas.RowCount) else str(n) for n in shape]

    def floats(self, x: Code) -> Code:
        """As an array of the input's dtype."""
        if x.holds == "floats":
            return x
        return self.call("as_floats" if x.holds == "truths" else "as_array", x)

    def full(self, x: Code, shape: Shape) -> Code:
        """As such an array with all its axes."""
        text = tuple_text(self.sizes_text(shape))
        if x.holds == "number" and is_same(shape, self.inputs) and self.like == "x":
            return self.call("full_like", x, sizes=shape)
        if x.holds == "number":
            return self.call("zeros" if x.template == "0" else "full", x, sizes=shape, shape=text)
        x = self.floats(x)
        return x if is_same(x.sizes, shape) else self.call("expand", x, sizes=shape, shape=text)

    def reshaped(self, x: Code, shape: Shape) -> Code:
        if is_same(x.sizes, shape):
            return x
        if x.op == "reshaped":
            return self.reshaped(x.operands[0], shape)
        # These forms name few sizes, and so they serve longer sequences and larger pictures too.
        if is_same(_without_ones(shape), x.sizes):
            items = ["None" if is_one(size) else ":" for size in shape]
            return self._indexed(x, items, shape, role="reshaped")
        if is_same(_without_ones(x.sizes), shape):
            items = ["0" if is_one(size) else ":" for size in x.sizes]
            return self._indexed(x, items, shape, role="reshaped")
        first = _common_length(x.sizes, shape)
        after = _common_length(x.sizes[first:][::-1], shape[first:][::-1])
        old, new = (sizes[first : len(sizes) - after] for sizes in (x.sizes, shape))
        call = functools.partial(self.call, sizes=shape, role="reshaped")
        if "merge" in self.library.forms and old and len(new) == 1:
            return call("merge", x, axes=f"{first}, {first + len(old) - 1}" if after else first)
        if "split" in self.library.forms and new and len(old) == 1:
            return call("split", x, axis=first, shape=tuple_text([-1, *self.sizes_text(new[1:])]))
        return call("reshape", x, shape=", ".join(self.sizes_text(shape)) or "()")

    def _indexed(
        self, x: Code, items: list[str], shape: Shape, *places: Code, role: str = "piece"
    ) -> Code:
        leading = len(list(itertools.takewhile(lambda item: item == ":", items)))
        if leading == len(items):
            return x
        if leading > 1 and items[-1] != ":":
            items = ["...", *items[leading:]]
        while items[-1] == ":":
            items = items[:-1]
        return self.call("index", x, *places, sizes=shape, role=role, index=", ".join(items))

    def arranged(self, x: Code, labels: Labels, order: Sequence[int], shape: Shape) -> Code:
        """With its axes in the `order` of these labels, and then in this shape."""
        present = [label for label in labels if label is not None]
        wanted = [label for label in order if label in present]
        if wanted != present:
            sizes = dict(zip(labels, x.sizes, strict=True))
            x = self.reshaped(x, tuple(sizes[label] for label in present))
            axes = ", ".join(str(present.index(label)) for label in wanted)
            moved = tuple(sizes[label] for label in wanted)
            x = self.call("transpose", x, sizes=moved, role="moved", order=axes)
        return self.reshaped(x, shape)

    def read(self, source: Code, view: View) -> Code:
        """Axes along which the view only repeats keep the size 1."""
        x, labels = self._picked(self.full(source, view.source), view)
        moving = [any(part.axis is not None for part in parts) for parts in view.axes]
        shape = tuple(n if moves else 1 for n, moves in zip(view.shape, moving, strict=True))
        parts = [(part, moves) for ps, moves in zip(view.axes, moving, strict=True) for part in ps]
        order = range(len(parts))
        if any(moves and part.axis is None for part, moves in parts):  # As np.repeat does.
            own = tuple(1 if part.axis is None else part.size for part, _ in parts)
            spread = tuple(part.size if moves else 1 for part, moves in parts)
            return self.reshaped(self.full(self.arranged(x, labels, order, own), spread), shape)
        return self.arranged(x, labels, order, shape)

    def _picked(self, x: Code, view: View) -> tuple[Code, Labels]:
        """The elements that a view reaches, with an axis for each of its parts that moves."""
        tracks = Track.all_of(view)
        kept = [track for track in tracks if track.parts or track.is_whole]
        sizes = tuple(_count(track) if track.run else track.length for track in kept)
        x = self._indexed(x, [_slice(track) for track in tracks], sizes)
        groups, windows = [Labels(track.members) for track in kept], list[Labels]()
        for axis, track in enumerate(kept):
            if track.run is not None and track.run.step < 0:
                x = self.call("flip", x, role="flipped", axis=axis)
            elif track.run is None and self._is_sliding(track):
                places, window = track.parts
                sizes = (*_resized(x.sizes, axis, places.size), window.size)
                x = self.call(
                    "windows", x, sizes=sizes, axis=axis, size=window.size, step=places.step
                )
                windows.append([groups[axis].pop()])  # Its places become a new last axis.
            elif track.run is None:
                sizes = _resized(x.sizes, axis, _count(track))
                x = self._indexed(x, [*[":"] * axis, "{1}", ":"], sizes, self._places(track))
        labels: Labels = [label for group in groups + windows for label in group or [None]]
        shape = tuple(1 if label is None else view.parts[label].size for label in labels)
        return self.reshaped(x, shape), labels

    def _is_sliding(self, track: Track) -> bool:
        """Whether it is all the windows that fit along the axis."""
        if "windows" not in self.library.forms or len(track.parts) != 2 or track.start:
            return False
        places, window = track.parts
        is_forward = window.step == 1 and places.step > 0
        return is_forward and places.size == (track.length - window.size) // places.step + 1

    def _places(self, track: Track) -> Code:
        terms = [str(track.start)] if track.start or not track.parts else []
        for later, part in enumerate(reversed(track.parts)):
            steps = f"{self.library.prefix}.arange(0, {part.size * part.step}, {part.step})"
            terms.append(steps + f"[:{', None' * later}]" * bool(later))
        return Code(f"({' + '.join(terms)}).flatten()", role="places")

    def labelled(self, source: Code, view: View) -> tuple[Code, Labels]:
        """What a view reads, with its axes as they lie in the source. Labels are their places."""
        labels = _in_source_order(view)
        return self.read(source, view._replace(axes=tuple(view.axes[i] for i in labels))), [*labels]

    def reduced(self, form: str, x: Code, labels: Labels, view: View) -> Code:
        """The "sum", "mean" or "max" of an array in the view's shape, in the view's source."""
        x, labels = self._by_parts(x, labels, view)
        summed = [label is not None and view.parts[label].axis is None for label in labels]
        if any(summed):
            axes = [axis for axis, is_summed in enumerate(summed) if is_summed]
            if axes == list(range(axes[0], len(labels))):  # So that more axes may come before.
                axes = [axis - len(labels) for axis in axes]
            text = str(axes[0]) if len(axes) == 1 else tuple_text(axes)
            sizes = tuple(1 if gone else n for n, gone in zip(x.sizes, summed, strict=True))
            labels = [None if gone else label for label, gone in zip(labels, summed, strict=True)]
            if is_same(sizes, view.source):
                text += f", {self.library.forms['keep_axes']}"
            else:
                sizes = tuple(n for n, gone in zip(sizes, summed, strict=True) if not gone)
                labels = [label for label, gone in zip(labels, summed, strict=True) if not gone]
            x = self.call(form, x, sizes=sizes, role=_ROLES[form], axes=text)
        return self._placed(x, labels, view)

    def _by_parts(self, x: Code, labels: Labels, view: View) -> tuple[Code, Labels]:
        """From an axis for each of the view's axes to one for each of its parts."""
        firsts = [0, *itertools.accumulate(map(len, view.axes))]
        split: Labels = []
        for label in labels:
            parts = [] if label is None else list(range(firsts[label], firsts[label + 1]))
            split += parts or [None]
        sizes = tuple(1 if label is None else view.parts[label].size for label in split)
        return self.reshaped(x, sizes), split

    def product(self, factors: Sequence[tuple[Code, Labels]], view: View) -> Code:
        """Of two labelled arrays, which between them have every axis of the view."""
        (a, of_a), (b, of_b) = factors
        moving = _in_source_order(view)
        kept, sizes = Labels(moving), tuple(view.shape[place] for place in moving)
        is_matrix = len(of_b) == 2 and of_a[-1:] == of_b[:1] and of_b[1] not in of_a
        if is_matrix and kept == [*of_a[:-1], of_b[1]]:
            x = self.call("matmul", a, b, sizes=sizes, role="product")
        else:
            letters = dict(zip(dict.fromkeys(of_a + of_b), string.ascii_letters, strict=False))
            left, right, result = ("".join(letters[i] for i in ls) for ls in (of_a, of_b, kept))
            subscripts = f"{left},{right}->{result}"
            x = self.call("einsum", a, b, sizes=sizes, role="product", subscripts=subscripts)
        return self.reduced("sum", x, kept, view)

    def _placed(self, x: Code, labels: Labels, view: View) -> Code:
        """In the view's source, with zeros wherever the view does not reach."""
        tracks = Track.all_of(view)
        order = [label for track in tracks for label in track.members]
        x = self.arranged(x, labels, order, tuple(map(_count, tracks)))
        for track in (track for track in tracks if not track.is_whole):
            axis, run, sizes = track.axis, track.run, _resized(x.sizes, track.axis, track.length)
            if run is not None and run.step == 1:
                pairs = [(0, 0)] * len(sizes)
                pairs[axis] = run.start, track.length - run.stop
                margins = tuple(itertools.chain(*reversed(pairs[axis:])))
                x = self.call("pad", x, sizes=sizes, role="padded", pairs=pairs, margins=margins)
            else:
                operands = self.full(Code("0", holds="number"), sizes), self._places(track), x
                how: dict[str, Any] = {"axis": axis, "whole_axes": ":, " * axis}
                x = self.call("add_at", *operands, sizes=sizes, role="placed", **how)
        return x


_ROLES = {"sum": "total", "mean": "mean", "max": "largest"}


def joining_axis(views: Sequence[View]) -> int | None:
    """The axis along which these views lie end to end and fill their source, if they do."""
    source = views[0].source
    for axis, length in enumerate(source):
        reached = 0
        for view in views:
            tracks = Track.all_of(view)
            is_in_order = [[(p.axis, p.step) for p in parts] for parts in view.axes] == [
                [(track.axis, 1)] * len(track.parts) for track in tracks
            ]
            is_rest_whole = all(track.is_whole for track in tracks if track.axis != axis)
            if not (is_in_order and is_rest_whole and view.start[axis] == reached):
                break
            reached += view.shape[axis]
        else:
            if reached == length:
                return axis
    return None


def _in_source_order(view: View) -> list[int]:
    """Those of its axes that move through the source."""
    steps = {
        place: [(part.axis, -abs(part.step)) for part in parts if part.axis is not None]
        for place, parts in enumerate(view.axes)
    }
    return sorted(filter(steps.get, steps), key=lambda place: min(steps[place]))


def _without_ones(shape: Shape) -> Shape:
    return tuple(size for size in shape if not is_one(size))


def _common_length(a: Shape, b: Shape) -> int:
    alike = (repr(one) == repr(other) for one, other in zip(a, b, strict=False))
    return len(list(itertools.takewhile(bool, alike)))


def _count(track: Track) -> int:
    return track.length if track.is_whole else math.prod(part.size for part in track.parts)


def _resized(shape: Shape, axis: int, size: int) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def _slice(track: Track) -> str:
    """One that goes forward. It is open-ended where it can be, to suit longer inputs too."""
    if track.run is None or track.is_whole:
        return ":"
    if not track.parts:
        return "-1" if track.start == track.length - 1 else str(track.start)
    run = track.run[::-1] if track.run.step < 0 else track.run
    stop = "" if run[-1] + run.step >= track.length else run[-1] + 1
    return f"{run.start or ''}:{stop}" + (f":{run.step}" if run.step > 1 else "")
