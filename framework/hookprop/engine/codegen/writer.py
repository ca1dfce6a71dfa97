"""What every kernel is written with: its arguments, its loops, and its loads and stores."""

from collections.abc import Iterator, Sequence

import numpy as np

from hookprop.engine.codegen import splitmix
from hookprop.engine.codegen.cursors import Cursor, Position
from hookprop.engine.codegen.emit import Evaluator
from hookprop.engine.codegen.kernel import Access, Kernel
from hookprop.engine.codegen.layout import Layout, round_up
from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.structs import CALL_FIELDS, FRAME, NUMBER_SHIFT
from hookprop.engine.codegen.values import INT, Fields, Index, Int, Pointer, Vector
from hookprop.engine.graph.expression import CONSTANT, Expr, variables
from hookprop.engine.graph.views import row_axis

IN_FLIGHT = 4  # Registers' worth of independent work that hides the latency of a formula.


def even_parts(total: int, most: int) -> dict[int, int]:
    """Cut into the fewest parts, whose sizes differ by one at most. Gives {size: how many}."""
    parts = -(-total // most)
    size, larger = divmod(total, parts)
    return {size + 1: larger, size: parts - larger} if larger else {size: parts}


class CallWriter(Code):
    """A function of a frame and a call record, being written."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.dtype, layout.lanes, arguments=2)
        self.layout, self.frame = layout, Fields(self.arguments[0], FRAME)
        self.row_count: Index = layout.fixed_rows or self.frame.row_count
        self.own_rows: tuple[Index, Index] = (0, self.row_count)
        self.teams_rows: tuple[Index, Index] = self.own_rows
        if layout.takes_some_rows:
            self.own_rows = self.frame.first_row, self.frame.last_row
            self.teams_rows = self.frame.piece_start, self.frame.piece_stop

    def argument(self, index: int) -> Pointer:
        return self.arguments[1] + (len(CALL_FIELDS) + index)

    def cursor(self, index: int, access: Access) -> Cursor:
        """At the first element of the call's array of this number."""
        frame, holds_seeds = self.frame, self.layout.in_lanes == "seeds"
        offset = self.argument(index).load_int()
        pitch: Index = self.layout.group
        match access.arena:
            case "constants":
                start = self.pointer(offset)
            case "random":  # Its "address" is the number of an element.
                start, pitch = self.pointer(offset & 2**NUMBER_SHIFT - 1, np.uint8), 1
            case "given":  # Its offset also says which pair of address and stride is its own.
                number = offset // 2**NUMBER_SHIFT
                pair = self.pointer(frame.given, np.int64) + 2 * number
                start = self.pointer(pair.load_int()) + (pair + 1).load_int() * frame.first_seed
                start += offset - number * 2**NUMBER_SHIFT
            case arena:
                if holds_seeds and arena != "hook_work":
                    pitch = frame.work_pitch if arena == "work" else frame.pitch
                start = self.pointer(getattr(frame, arena)) + offset * pitch
        if access.per_turn:
            start += frame.turn * access.per_turn * pitch
        if access.per_skipped_row:
            start += frame.rows_skipped * access.per_skipped_row
        return Cursor(start, access.strides, pitch)


class KernelWriter(CallWriter):
    """Writes the loops of one nest. `origin` is the position before any of them."""

    def __init__(self, layout: Layout, kernel: Kernel) -> None:
        super().__init__(layout)
        self.kernel, self.rows = kernel, row_axis(kernel.sizes)
        self.in_flight = max(1, IN_FLIGHT // layout.registers)
        self.lane_axis = None if layout.in_lanes == "seeds" else kernel.lane_axis
        cursors = (self.cursor(*pair) for pair in enumerate((*kernel.reads, *kernel.writes)))
        self.origin = Position(tuple(cursors), self.lane_axis, self.lanes)
        self._random_keys = {
            index: self._random_key(index)
            for index, read in enumerate(kernel.reads)
            if read.arena == "random"
        }
        formulas = (*kernel.terms, *kernel.formulas)
        names = (name for name in sorted(variables(*formulas)) if not name.isdigit())
        self._scalars = {name: self._scalar(name) for name in names if name != "total"}
        self._shared = Evaluator(self, lambda node: self._scalars[node.value])
        for formula in formulas if self._scalars else ():
            self._shared.evaluate_parts(formula, set(self._scalars))

    def _random_key(self, index: int) -> Int:
        frame, stream = self.frame, self.argument(index).load_int() >> NUMBER_SHIFT
        salt = splitmix.salt_in_step(stream, frame.step, frame.position)
        seeds = self.pointer(frame.seed_values, np.int64) + frame.first_seed
        if self.layout.in_lanes == "seeds":
            return splitmix.key_of(Int(self, seeds.load()), splitmix.in_each_lane(self, salt))
        return splitmix.in_each_lane(self, splitmix.key_of(seeds.load_int(), salt))

    def _scalar(self, name: str) -> Vector:
        frame, holds_seeds = self.frame, self.layout.in_lanes == "seeds"
        if name.startswith(CONSTANT):
            argument = self.argument(len(self.origin.cursors) + int(name.removeprefix(CONSTANT)))
            return Pointer(self, argument.raw, self.dtype).broadcast()
        if name == "rows before":
            return self.to_float(frame.piece_start)
        if name == "epoch":
            return self.to_float(frame.epoch + 1)
        if name == "lr":
            rates = self.pointer(frame.rates, np.float64) + frame.first_seed
            return self.convert(rates.load() if holds_seeds else rates.broadcast())
        if name == "active":
            return self.convert((self.pointer(frame.active, np.uint8) + frame.first_seed).load())
        return self.to_float(frame.step if name == "step" else self.row_count)

    # Loops

    def span(self, axis: int | None) -> int:
        """How many places along an axis one vector covers."""
        return self.lanes if axis is not None and axis == self.lane_axis else 1

    def steps(self, axis: int | None) -> int:
        """How many vectors there usually are along an axis."""
        if axis is None:
            return 1
        size = self.layout.usual_rows if axis == self.rows else self.kernel.sizes[axis]
        return round_up(size, self.span(axis)) // self.span(axis)

    def _bounds(self, axis: int) -> tuple[Index, Index]:
        size = self.kernel.sizes[axis]
        if axis == self.rows:
            return self.own_rows if self.kernel.is_by_row else self.teams_rows
        if self.layout.is_shared and axis == self.kernel.shared_axis:
            member, members = self.frame.member, self.frame.members
            return member * size // members, (member + 1) * size // members
        return 0, size

    def strips(
        self, at: Position, axis: int | None, most: int, unroll: int = 1
    ) -> Iterator[tuple[Position, int]]:
        """Loop along an axis: where each strip starts, and how many vectors it has."""
        if axis is None:
            yield at, 1
            return
        (start, stop), span = self._bounds(axis), self.span(axis)
        is_exact = span > 1 and not self._may_overrun(at, axis)
        vectors = (stop - start + (0 if is_exact else span - 1)) // span
        if isinstance(vectors, int):
            plan: list[tuple[int, Index]] = [*even_parts(vectors, most).items()] if vectors else []
        else:  # As many of the longest as fit, then what is usually left, then single ones.
            plan = []
            for length in sorted({most, self.steps(axis) % most, 1} - {0}, reverse=True):
                plan.append((length, vectors // length))
                vectors = vectors - plan[-1][1] * length
        for length, count in plan:
            end = start + count * (length * span)
            for first in self.range(start, end, length * span, unroll):
                yield at.moved({axis: first}), length
            start = end
        if is_exact and (rest := stop - start) != 0:
            with self.when(rest, ">", 0):
                yield at.moved({axis: start})._replace(used=rest), 1

    def _may_overrun(self, at: Position, axis: int) -> bool:
        """Whether the last vector can be treated as a whole one."""
        kernel = self.kernel
        is_scattered = not all(self._lies_together(cursor, axis) for cursor in at.cursors)
        return not (kernel.folds or is_scattered) and all(each.has_room for each in kernel.writes)

    def nest(self, at: Position, axes: Sequence[int], unroll: int = 1) -> Iterator[Position]:
        """Loop over every vector along some axes."""
        if not axes:
            yield at
            return
        for inner, _ in self.strips(at, axes[0], 1, unroll if len(axes) == 1 else 1):
            yield from self.nest(inner, axes[1:], unroll)

    # Values

    def _lies_together(self, cursor: Cursor, axis: int) -> bool:
        return cursor.strides[axis] in (0, 1) or axis == self.rows

    def load(self, at: Position, index: int) -> Vector:
        cursor = at.cursors[index]
        stride = 0 if at.axis is None else cursor.strides[at.axis]
        if index in self._random_keys:
            first = Int(self, self.builder.ptrtoint(cursor.address.raw, INT))
            elements = splitmix.in_each_lane(self, first, stride)
            return splitmix.uniform(self, splitmix.draw(self._random_keys[index], elements))
        if self.layout.in_lanes == "seeds":
            return cursor.address.load()
        if at.axis is None or not stride:
            return cursor.address.broadcast()
        if self._lies_together(cursor, at.axis):
            return cursor.address.load()
        return cursor.address.gather(stride, _known(at.used))

    def evaluator(self, at: Position, total: Vector = None) -> Evaluator:
        def read(node: Expr) -> Vector:
            if node.value in self._scalars:
                return self._scalars[node.value]
            return total if node.value == "total" else self.load(at, int(node.value))

        return self._shared.extended(read)

    def store_results(self, at: Position, total: Vector = None) -> None:
        """Compute the kernel's formulas at one position, and store them."""
        values = list(map(self.evaluator(at, total), self.kernel.formulas))
        if "active" in self._scalars:
            self.fence()  # Else keeping the old value is a masked store, which AMD does slowly.
        for cursor, value in zip(at.cursors[len(self.kernel.reads) :], values, strict=True):
            if self.layout.in_lanes == "seeds" or (at.axis is not None and at.used == self.lanes):
                cursor.address.store(value)
            else:
                cursor.address.store_first(value, 1 if at.axis is None else _known(at.used))


def _known(count: Index) -> int:
    if not isinstance(count, int):
        raise AssertionError("Only whole vectors of rows are stored.")
    return count
