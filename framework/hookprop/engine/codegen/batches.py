"""The kernels that bring a batch in, and carry its scores and outputs out."""

from collections.abc import Iterator

import numpy as np

from hookprop.engine.codegen.llvm import Index, Pointer
from hookprop.engine.codegen.structs import ROWS
from hookprop.engine.codegen.writer import Fields, KernelWriter

LONGEST_UNROLLED_COPY = 16


def _source_rows(
    code: KernelWriter, rows: tuple[Index, Index]
) -> Iterator[tuple[Index, Index, Index]]:
    """Loop over the lanes and the rows of a batch, and say which row of the data each is."""
    frame = code.frame
    order, order_pitch = code.pointer(frame.order, np.int32), frame.order_pitch
    for lane in code.range(0, frame.seeds if code.layout.seeds_in_lanes else 1):
        for row in code.range(*rows):
            yield lane, row, (order + lane * order_pitch + row).load_int()


def _copy(
    code: KernelWriter,
    target: Pointer,
    target_step: Index,
    source: Pointer,
    source_step: Index,
    count: int,
) -> None:
    for i in code.range(0, count, unroll=LONGEST_UNROLLED_COPY):
        (target + i * target_step).store((source + i * source_step).load_one())


def load(code: KernelWriter, inputs: int, outputs: int) -> None:
    rows, first_seed = Fields(code.pointer(code.frame.rows, np.int64), ROWS), code.frame.first_seed
    sides = [
        (code.work("inputs", inputs), code.pointer(rows.x), rows.x_seed_stride, rows.x_row_stride),
        (
            code.work("targets", outputs),
            code.pointer(rows.y),
            rows.y_seed_stride,
            rows.y_row_stride,
        ),
    ]
    for lane, row, source_row in _source_rows(code, code.own_rows):
        for (batch, data, per_seed, per_row), width in zip(sides, (inputs, outputs), strict=True):
            source = data + (first_seed + lane) * per_seed + source_row * per_row
            if code.layout.seeds_in_lanes:
                _copy(code, batch.at(row, 0) + lane, batch.column_stride, source, 1, width)
            else:
                batch.at(row, 0).copy_from(source, width)


def tally(code: KernelWriter, outputs: int, score_count: int) -> None:
    """Add the scores to the epoch's totals, row by row, and keep what a listener asked for."""
    frame, layout = code.frame, code.layout
    scores, totals = code.work("scores", score_count), code.pointer(frame.totals, np.float64)
    for row in code.range(0, code.row_count):
        for index in range(score_count):
            score = (
                scores[row, index] if layout.seeds_in_lanes else scores.at(row, index).load_one()
            )
            code.add_to_total(totals + index * layout.group, score)

    rows = Fields(code.pointer(frame.rows, np.int64), ROWS)
    for address, matrix, width in (
        (rows.kept_outputs, code.work("outputs", outputs), outputs),
        (rows.kept_scores, scores, score_count),
    ):
        with code.when(address, "!=", 0):
            first_seed, count = frame.first_seed, rows.count
            for lane, row, source_row in _source_rows(code, (0, code.row_count)):
                target = code.pointer(address) + ((first_seed + lane) * count + source_row) * width
                _copy(code, target, 1, matrix.at(row, 0) + lane, matrix.column_stride, width)
