"""Which rows the kernels work on: a piece of the batch, and in a team each member's part of that.

A batch whose signals outgrow the cache goes forward and backward a piece at a time, in the same
memory, and the pieces' gradients are added up. If somebody is to see the signals, each piece is
kept in its own place, and the sums are the same.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from hookprop.engine.codegen.layout import Layout, round_up
from hookprop.engine.codegen.llvm import Code
from hookprop.engine.codegen.places import Place
from hookprop.engine.codegen.structs import CALL_FIELDS, FRAME
from hookprop.engine.codegen.values import Fields
from hookprop.engine.graph.network import Task
from hookprop.engine.graph.rows import counts_rows

PIECE_BYTES = 512 * 1024  # Signals that stay in a core's own cache.
LEAST_USES = 128  # Multiply-adds for each parameter that repay adding one more gradient to it.
FEWEST_PIECES = 3


class Piece(NamedTuple):
    """A choice of so many `rows`: the first ones, or those after the last choice."""

    rows: int
    is_next: bool
    is_kept: bool


ALL_ROWS = Piece(2**40, is_next=False, is_kept=True)


def piece_rows(task: Task, layout: Layout, places: Iterable[Place], rows: int) -> int:
    """How many rows a piece has, or 0 for no pieces. Seeds and threads play no part in it."""
    if task.loss is None or layout.fixed_rows or layout.is_narrow:
        return 0
    if task.uses("call") or counts_rows(task.nodes):
        return 0
    numbers = sum(place.size for place in places if place.arena == "work" and place.row_stride)
    fitting = PIECE_BYTES * rows // (numbers * layout.dtype.itemsize)
    repaying = LEAST_USES * task.network.parameter_count // task.work_per_row
    together = layout.rows_together
    count = -(-rows // round_up(max(fitting, repaying, 1), together))
    return round_up(-(-rows // count), together) if count >= FEWEST_PIECES else 0


def write_choice() -> Code:
    """Its arguments are a `Piece`, and how many rows go together. After the last, it takes all."""
    code = Code(np.float64, lanes=1, arguments=2)
    frame, arguments = Fields(code.arguments[0], FRAME), code.arguments[1] + len(CALL_FIELDS)
    rows, is_next, is_kept, together = ((arguments + place).load_int() for place in range(4))
    count, start = frame.row_count, frame.piece_stop * is_next
    has_piece = code.either(count - start, 1, 0)
    start = start * has_piece
    stop = code.either(has_piece, count.at_most(start + rows), count)
    frame.has_piece, frame.piece_start, frame.piece_stop = has_piece, start, stop
    frame.rows_skipped = code.either(is_kept, 0, start)
    parts, member, members = (stop - start + together - 1) // together, frame.member, frame.members
    frame.first_row = start + parts * member // members * together
    frame.last_row = stop.at_most(start + parts * (member + 1) // members * together)
    return code
