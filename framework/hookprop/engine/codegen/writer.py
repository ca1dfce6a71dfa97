"""What every kernel starts from: its two arguments, and matrices in the chosen layout."""

from collections.abc import Iterator
from typing import Any

import attrs
import numpy as np

from hookprop.engine.codegen.layout import Layout
from hookprop.engine.codegen.llvm import Code, Index, Int, Pointer, Vector
from hookprop.engine.codegen.structs import FRAME, LAYER

IN_FLIGHT = 4  # Registers' worth of independent work that hides the latency of a formula.


def even_parts(total: int, most: int) -> dict[int, int]:
    """Cut into the fewest parts, whose sizes differ by one at most. Gives {size: how many}."""
    parts = -(-total // most)
    size, larger = divmod(total, parts)
    return {size + 1: larger, size: parts - larger} if larger else {size: parts}


class Fields:
    """Reads the fields of a record by name."""

    def __init__(self, pointer: Pointer, record: np.dtype[Any]) -> None:
        self._pointer, self._names = pointer, record.names or ()

    def __getattr__(self, name: str) -> Int:
        return (self._pointer + self._names.index(name)).load_int()


@attrs.frozen
class Matrix:
    """One group's matrix. Kernels written with it serve both layouts."""

    layout: Layout
    start: Pointer
    row_stride: Index
    column_stride: Index

    def at(self, row: Index, column: Index) -> Pointer:
        return self.start + row * self.row_stride + column * self.column_stride

    def __getitem__(self, place: tuple[Index, Index]) -> Vector:
        """The vector that starts at a row and a column."""
        return self.at(*place).load()

    def __setitem__(self, place: tuple[Index, Index], value: Vector) -> None:
        self.at(*place).store(value)

    def number(self, row: Index, column: Index) -> Vector:
        """A single entry, in every lane that belongs to its seed."""
        entry = self.at(row, column)
        return entry.load() if self.layout.seeds_in_lanes else entry.broadcast()

    def corner(self, row: Index, column: Index) -> "Matrix":
        return attrs.evolve(self, start=self.at(row, column))

    def transposed(self) -> "Matrix":
        return Matrix(self.layout, self.start, self.column_stride, self.row_stride)


class KernelWriter(Code):
    """A function of a frame and a layer record, being written."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout.dtype, layout.lanes, arguments=2)
        self.layout, self.in_flight = layout, max(1, IN_FLIGHT // layout.registers)
        self.frame, self.layer = Fields(self.arguments[0], FRAME), Fields(self.arguments[1], LAYER)
        # Constant bounds let an online step compile to straight-line code.
        self.row_count: Index = 1 if layout.is_online else self.frame.row_count
        self.own_rows: tuple[Index, Index] = (
            (0, 1) if layout.is_online else (self.frame.first_row, self.frame.last_row)
        )

    def matrix(self, address: Int, offset: Index, columns: int, pitch: Index = 1) -> Matrix:
        pitch = pitch if self.layout.seeds_in_lanes else 1
        start = self.pointer(address) + offset * pitch
        return Matrix(self.layout, start, self.layout.stride(columns) * pitch, pitch)

    def work(self, name: str, columns: int) -> Matrix:
        """One of the layer's matrices that hold a row for each row of the batch."""
        offset = getattr(self.layer, name)
        return self.matrix(self.frame.work, offset, columns, self.frame.work_pitch)

    def like_parameters(self, arena: str, columns: int, skip: Index = 0) -> Matrix:
        """The layer's parameters, or their gradients, or a part of the optimizer's state."""
        address = getattr(self.frame, arena)
        return self.matrix(address, self.layer.parameters + skip, columns, self.frame.pitch)

    def columns(self, count: int, unroll: int = 2) -> Iterator[Index]:
        """Loop over the vectors of a row."""
        return self.range(0, count, self.layout.span, unroll)

    def panels(self, columns: int, widest: int) -> Iterator[tuple[Index, int]]:
        """Loop over a row in parts: the first column of each, and its width in vectors."""
        start, span = 0, self.layout.span
        for width, count in even_parts(-(-columns // span), widest).items():
            stop = start + count * width * span
            yield from ((column, width) for column in self.range(start, stop, width * span))
            start = stop

    def strips(self, rows: tuple[Index, Index], heights: set[int]) -> Iterator[tuple[Index, int]]:
        """Loop over the first row and the height of each strip: as many of the tallest as fit,
        then of the next, and single rows for the rest."""
        start, stop = rows
        for height in sorted({*heights, 1} - {0}, reverse=True):
            end = start + (stop - start) // height * height
            yield from ((top, height) for top in self.range(start, end, height))
            start = end

    def rows(self, rows: tuple[Index, Index], vectors: int) -> Iterator[Index]:
        """Loop over independent rows of this many vectors, enough at once to fill the pipelines."""
        for top, height in self.strips(rows, {self.in_flight // vectors}):
            yield from self.weave([top + turn for turn in range(height)])

    def places(self, rows: tuple[Index, Index], columns: int) -> Iterator[tuple[Index, Index]]:
        """Loop over the row and column of each vector, for work that treats each on its own."""
        span = self.layout.span
        for row in self.rows(rows, -(-columns // span)):
            for first, width in self.panels(columns, self.in_flight):
                yield from self.weave([(row, first + j * span) for j in range(width)])
