"""Which numbers share a vector: neighbouring units, rows of the batch, or seeds.

Units are the usual choice. With rows or seeds in the lanes, a kernel is scalar code on vectors, and
no width needs padding. Rows serve networks whose last axes are short, such as convolutions of a few
channels, or a table's few classes. Seeds serve narrow networks. For those, units and seeds add in
the same order, so a seed's result does not depend on how many others there are.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

import attrs
import numpy as np

from hookprop.engine.codegen import machine
from hookprop.engine.graph.arrays import REDUCTIONS, SOURCES, shape_of
from hookprop.engine.graph.expression import Expr
from hookprop.engine.graph.network import Key, Task
from hookprop.engine.graph.views import RowCount, Shape, row_axis, with_rows

NARROW_UNITS, NARROW_PARAMETERS = 16, 1024  # The most in a narrow network's layer, and in all.
TINY_PARAMETERS = 32
MANY_REGISTERS = 32  # Registers' worth of seeds that leave enough groups even at four a group.
LARGE_BATCH = 192  # Beyond it, the best shape of a tile no longer depends on the batch.
FOLDING = 2  # With rows in the lanes, the instructions that sum one gradient over them.
MARGIN = 1.15  # Rows in the lanes have to save this much, since they take more of the cache.
CACHE_LINE, NEAR_CACHE = 64, 32 * 1024  # In bytes.
APART = 128  # Bytes between what different threads write, so that they share no cache line.

InLanes = Literal["units", "rows", "seeds"]


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@attrs.frozen(repr=False)
class Layout(Key):
    dtype: np.dtype[Any]
    register_lanes: int
    registers: int  # How many of the processor's registers make up one vector.
    in_lanes: InLanes
    is_narrow: bool
    usual_rows: int = 0  # The batch size that tiles are shaped for. Any other is computed too.
    fixed_rows: int | None = None  # If set, the code serves this batch size alone.
    is_shared: bool = False  # Whether a team of threads works on one network.
    is_in_pieces: bool = False  # Whether a batch goes through a few rows at a time. See `pieces`.

    @classmethod
    def for_population(cls, tasks: Sequence[Task], dtype: np.dtype[Any], seeds: int) -> "Layout":
        """What all of an engine's programs share, because it decides where parameters lie."""
        lanes = machine.vector_registers()[1] // dtype.itemsize
        task, is_narrow = tasks[0], all(_is_narrow(t) and not t.lookups for t in tasks)
        registers = _registers_for(seeds, lanes, task.network.parameter_count)
        if is_narrow and _seeds_fill_more(task, lanes, seeds / round_up(seeds, lanes * registers)):
            return cls(dtype, lanes, registers, "seeds", is_narrow)
        return cls(dtype, lanes, 1, "units", is_narrow)

    def for_batch(self, task: Task, usual_rows: int, fixed_rows: int | None) -> "Layout":
        """The choice of rows is never made by the count of seeds or threads: it changes sums."""
        can_hold_rows = not (fixed_rows or self.is_narrow or task.uses("call") or task.lookups)
        holds_rows = can_hold_rows and _rows_cost_less(task, self.lanes, usual_rows)
        return attrs.evolve(
            self,
            in_lanes="rows" if holds_rows else self.in_lanes,
            usual_rows=min(usual_rows, LARGE_BATCH),
            fixed_rows=fixed_rows,
        )

    @property
    def lanes(self) -> int:
        return self.register_lanes * self.registers

    @property
    def group(self) -> int:
        """How many seeds one call of a kernel serves."""
        return self.lanes if self.in_lanes == "seeds" else 1

    @property
    def rows_together(self) -> int:
        """How many rows share a vector, and so cannot be parted."""
        return self.lanes if self.in_lanes == "rows" else 1

    @property
    def takes_some_rows(self) -> bool:
        """Whether a call may be for a part of the batch, which its frame then names."""
        return (self.is_shared or self.is_in_pieces) and not self.fixed_rows

    def shape(self, shape: Shape) -> Shape:
        """In code for one batch size, the rows are an axis like any other."""
        return with_rows(shape, self.fixed_rows) if self.fixed_rows else shape


def _of_one_row(node: Expr) -> list[int]:
    return [size for size in shape_of(node) if not isinstance(size, RowCount)]


def _computed(task: Task) -> list[Expr]:
    """The arrays that a task may have to store."""
    others = SOURCES | {"read", "product"}
    return [node for node in task.nodes if node.shape is not None and node.op not in others]


def _is_narrow(task: Task) -> bool:
    reads = [node.value for node in task.nodes if node.op == "read"]
    shapes = list(map(_of_one_row, _computed(task)))
    return (
        task.network.parameter_count <= NARROW_PARAMETERS
        and all(len(shape) <= 1 and math.prod(shape) <= NARROW_UNITS for shape in shapes)
        and not any(view.overlaps for view in reads)
        and not task.uses("call")
    )


def _registers_for(seeds: int, lanes: int, parameters: int) -> int:
    """How many registers' worth of seeds to train side by side."""
    if parameters <= TINY_PARAMETERS and seeds >= MANY_REGISTERS * lanes:
        return 4  # A tiny network's step is one chain of waits, which others can fill.
    # Threads must not write to one cache line, so a group that has neighbours fills its own.
    return CACHE_LINE // machine.vector_registers()[1] if seeds > lanes else 1


def _seeds_fill_more(task: Task, lanes: int, filled_by_seeds: float) -> bool:
    widths = [shape_of(signal.after)[-1] for signal in task.network.signals]
    return filled_by_seeds > sum(widths) / sum(round_up(width, lanes) for width in widths)


def _rows_cost_less(task: Task, lanes: int, rows: int) -> bool:
    """By a rough count of vector instructions for one row."""
    arrays = [node for node in _computed(task) if row_axis(shape_of(node)) is not None]
    is_flat = all(len(_of_one_row(node)) <= 1 for node in arrays)  # Then folding is a large part.
    by_units, by_rows = 0.0, is_flat * FOLDING * task.network.parameter_count / rows
    for node in arrays:
        *positions, width = _of_one_row(node) or [1]
        terms = sum(math.prod(view.shape) for view in node.value) if node.op in REDUCTIONS else 0
        work = math.prod(positions) * (2 + terms / math.prod(shape_of(node)))
        by_units += work * round_up(width, lanes) / lanes
        by_rows += work * width * round_up(rows, lanes) / rows / lanes
    return MARGIN * by_rows < by_units
