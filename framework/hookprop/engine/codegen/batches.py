"""The kernels that bring a batch in, and carry its scores and outputs out."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hookprop.engine.codegen.cursors import Cursor
from hookprop.engine.codegen.kernel import Access
from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.structs import DATA, ROWS
from hookprop.engine.codegen.transpose import block_starts, turned
from hookprop.engine.codegen.values import Index, Int, Pointer
from hookprop.engine.codegen.writer import CallWriter
from hookprop.engine.graph.views import Shape

LONGEST_UNROLLED_COPY = 16


class Batched(NamedTuple):
    """An array of the workspace whose first axis is the rows. `shape` is that of one row."""

    shape: Shape
    strides: tuple[int, ...]


def _source_rows(
    code: CallWriter, rows: tuple[Index, Index]
) -> Iterator[tuple[Index, Index, Index]]:
    """Loop over a group's seeds and a batch's rows, and say which row of the data each is."""
    frame = code.frame
    order, order_pitch = code.pointer(frame.order, np.int32), frame.order_pitch
    for lane in code.range(0, frame.seeds if code.layout.in_lanes == "seeds" else 1):
        for row in code.range(*rows):
            yield lane, row, (order + lane * order_pitch + row).load_int()


def _cursors(code: CallWriter, arrays: Sequence[Batched]) -> list[Cursor]:
    return [code.cursor(index, Access("work", each.strides)) for index, each in enumerate(arrays)]


def _at_row(code: CallWriter, cursor: Cursor, row: Index, lane: Index = 0) -> Cursor:
    """At one row's first number, for the seed in a lane."""
    if code.layout.in_lanes == "rows":
        first = row // code.lanes * code.lanes
        row, lane = first, row - first
    cursor = cursor.moved(0, row)
    return cursor._replace(start=cursor.start + lane)


def _numbers(
    code: CallWriter, cursor: Cursor, flat: Pointer, shape: Shape, axis: int = 1
) -> Iterator[tuple[Pointer, Pointer]]:
    """Loop over the numbers of a row: each one's address in the workspace, and in a flat row."""
    if axis > len(shape):
        yield cursor.address, flat
        return
    unroll = LONGEST_UNROLLED_COPY if axis == len(shape) else 1
    for i in code.range(0, shape[axis - 1], unroll=unroll):
        further = flat + i * math.prod(shape[axis:])
        yield from _numbers(code, cursor.moved(axis, i), further, shape, axis + 1)


def load(layout: Layout, arrays: Sequence[Batched]) -> CallWriter:
    code = CallWriter(layout)
    rows, first_seed = code.record(code.frame.rows, ROWS), code.frame.first_seed
    for name, array, cursor in zip(DATA, arrays, _cursors(code, arrays), strict=False):
        per_seed, per_row = (getattr(rows, f"{name}_{each}_stride") for each in ("seed", "row"))
        data, (width,) = code.pointer(getattr(rows, name)) + first_seed * per_seed, array.shape
        if layout.in_lanes == "rows" and width >= layout.lanes:
            _load_turned(code, cursor, data, per_row, width)
            continue
        for lane, row, source_row in _source_rows(code, code.own_rows):
            source, target = (
                data + lane * per_seed + source_row * per_row,
                _at_row(code, cursor, row, lane),
            )
            if layout.in_lanes == "units":
                target.address.copy_from(source, width)
            else:
                for number, given in _numbers(code, target, source, array.shape):
                    number.store(given.load_one())
    return code


def _load_turned(code: CallWriter, target: Cursor, data: Pointer, per_row: Int, width: int) -> None:
    """Into the lanes a square block at a time. The last row stands in for any that are missing."""
    order, last = code.pointer(code.frame.order, np.int32), code.frame.row_count - 1
    for first in code.range(*code.own_rows, code.lanes):
        picked = [(order + last.at_most(first + lane)).load_int() for lane in range(code.lanes)]
        sources = [data + row * per_row for row in picked]
        for left in block_starts(code, width):
            corner = target.moved(0, first).moved(1, left)
            for j, column in enumerate(turned(code, [(each + left).load() for each in sources])):
                corner.moved(1, j).address.store(column)


def set_rate(layout: Layout, arrays: Sequence[Batched]) -> CallWriter:
    """Make a number that a hook has computed the seed's learning rate."""
    code = CallWriter(layout)
    rates = code.pointer(code.frame.rates, np.float64) + code.frame.first_seed
    new = code.cursor(0, Access("hook_work", ())).address
    for lane in code.range(0, code.frame.seeds):
        (rates + lane).store(code.builder.fpext((new + lane).load_one(), rates.type))
    return code


def tally(layout: Layout, arrays: Sequence[Batched]) -> CallWriter:
    """Add the scores to the epoch's totals, row by row, and keep what a listener asked for.

    The arrays are the outputs, the logits, and then each score.
    """
    code = CallWriter(layout)
    frame = code.frame
    cursors, totals = _cursors(code, arrays), code.pointer(frame.totals, np.float64)
    for row in code.range(0, code.row_count):
        for index, cursor in enumerate(cursors[2:]):
            address = _at_row(code, cursor, row).address
            score = address.load() if layout.in_lanes == "seeds" else address.load_one()
            code.add_to_total(totals + index * layout.group, score)

    rows, pairs = (
        code.record(frame.rows, ROWS),
        list(zip(arrays, cursors, strict=True)),
    )
    for kept, group in (
        (rows.kept_outputs, pairs[:1]),
        (rows.kept_logits, pairs[1:2]),
        (rows.kept_scores, pairs[2:]),
    ):
        width = sum(math.prod(array.shape) for array, _ in group)
        with code.when(kept, "!=", 0):
            first_seed, count = frame.first_seed, rows.count
            for lane, row, source_row in _source_rows(code, (0, code.row_count)):
                flat = code.pointer(kept) + ((first_seed + lane) * count + source_row) * width
                for place, (array, cursor) in enumerate(group):
                    at = _at_row(code, cursor, row, lane)
                    for number, target in _numbers(code, at, flat + place, array.shape):
                        target.store(number.load_one())
    return code
