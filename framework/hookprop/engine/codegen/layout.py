"""Where each number lives, and which numbers share a vector.

Usually a vector holds neighbouring units of one network. A narrow network would leave most
lanes empty, so there a vector holds the same unit of neighbouring seeds instead. For narrow
networks both layouts add in the same order, so a seed's result does not depend on the choice.
"""

import math
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen import machine
from hookprop.engine.graph.architecture import Architecture, Key

NARROW_UNITS, NARROW_PARAMETERS = 16, 1024  # The most in a narrow network's layer, and in all.
TINY_PARAMETERS = 32
MANY_REGISTERS = 32  # Registers' worth of seeds that leave enough groups even at four a group.
LARGE_BATCH = 192  # Beyond it, the best shape of a tile no longer depends on the batch.
CACHE_LINE, NEAR_CACHE = 64, 32 * 1024  # In bytes.
APART = 128  # Bytes between what different threads write, so that they share no cache line.


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _registers_for(seeds: int, lanes: int, parameters: int) -> int:
    """How many registers' worth of seeds to train side by side."""
    if parameters <= TINY_PARAMETERS and seeds >= MANY_REGISTERS * lanes:
        return 4  # A tiny network's step is one chain of waits, which others can fill.
    # Threads must not write to one cache line, so a group that has neighbours fills its own.
    return CACHE_LINE // machine.vector_registers()[1] if seeds > lanes else 1


@attrs.frozen(repr=False)
class Layout(Key):
    dtype: np.dtype[Any]
    register_lanes: int
    registers: int  # How many of the processor's registers make up one vector.
    seeds_in_lanes: bool
    is_narrow: bool
    is_online: bool  # Every batch is exactly one row.
    usual_rows: int  # The batch size that tiles are shaped for. Any other is computed too.

    @classmethod
    def choose(
        cls, network: Architecture, seeds: int, batch_size: int | None, rows: int
    ) -> "Layout":
        lanes = machine.vector_registers()[1] // network.dtype.itemsize
        is_narrow = network.parameter_count <= NARROW_PARAMETERS and all(
            layer.outputs <= NARROW_UNITS and not layer.nonlinearity.in_python
            for layer in network.layers
        )
        units = sum(layer.outputs for layer in network.layers)
        filled_by_units = units / sum(round_up(layer.outputs, lanes) for layer in network.layers)
        registers = _registers_for(seeds, lanes, network.parameter_count)
        filled_by_seeds = seeds / round_up(seeds, lanes * registers)
        seeds_in_lanes = is_narrow and filled_by_seeds > filled_by_units
        registers = registers if seeds_in_lanes else 1
        usual_rows = min(batch_size or rows, rows, LARGE_BATCH)
        is_online = batch_size == 1
        return cls(
            network.dtype, lanes, registers, seeds_in_lanes, is_narrow, is_online, usual_rows
        )

    @property
    def lanes(self) -> int:
        return self.register_lanes * self.registers

    @property
    def group(self) -> int:
        """How many seeds one call of a kernel serves."""
        return self.lanes if self.seeds_in_lanes else 1

    @property
    def span(self) -> int:
        """How many columns one vector covers."""
        return 1 if self.seeds_in_lanes else self.lanes

    def stride(self, columns: int) -> int:
        """The distance between rows. What lies in the padding never reaches a real column."""
        stride = round_up(columns, self.span)
        # Rows a power of two apart would compete for the same few lines of the cache.
        crowded = not self.seeds_in_lanes and stride * self.dtype.itemsize % 512 == 0
        return stride + CACHE_LINE // self.dtype.itemsize * crowded


@attrs.frozen
class Region:
    """The place of one matrix in each seed's share of an arena."""

    offset: int
    rows: int
    columns: int
    stride: int


@attrs.define
class Plan:
    """Hands out regions, one after another."""

    layout: Layout
    size: int = 0
    widest: int = 0

    def add(self, rows: int, columns: int) -> Region:
        region = Region(self.size, rows, columns, self.layout.stride(columns))
        self.size += rows * region.stride
        self.widest = max(self.widest, region.stride)
        return region


def aligned_zeros(count: int, dtype: Any) -> Array:
    itemsize = np.dtype(dtype).itemsize
    memory = np.zeros(count + CACHE_LINE // itemsize, dtype)
    return memory[-memory.ctypes.data % CACHE_LINE // itemsize :][:count]


class Arena:
    """Memory for the regions of a plan, once for each group of seeds."""

    # A transposition may read, but never write, this many rows past the end of its matrix.
    OVERRUN_ROWS = 16

    def __init__(self, plan: Plan, groups: int, is_viewed: bool = True) -> None:
        """`pitch` is the distance between two neighbouring numbers of one seed."""
        layout = plan.layout
        seeds, overrun = groups * layout.group, self.OVERRUN_ROWS * plan.widest
        if layout.seeds_in_lanes and is_viewed:
            # A NumPy view needs equal steps between all seeds, so the groups alternate. With an
            # odd number of them, a seed's numbers spread over the whole cache.
            self.pitch, step = (groups | 1) * layout.lanes, layout.lanes
            memory = aligned_zeros((plan.size + overrun) * self.pitch, layout.dtype)
            self.by_seed = memory.reshape(-1, self.pitch)[: plan.size, :seeds].T
        else:
            self.pitch = layout.group
            step = round_up(plan.size * layout.group, APART // layout.dtype.itemsize)
            memory = aligned_zeros(groups * step + overrun * layout.group, layout.dtype)
            self.by_seed = memory[: groups * step].reshape(groups, step)
        self.address: int = memory.ctypes.data
        self.group_bytes = step * layout.dtype.itemsize

    def view(self, region: Region, seeds: int) -> Array:
        """The region as a writable array of shape (seeds, rows, columns)."""
        flat = self.by_seed[:seeds, region.offset : region.offset + region.rows * region.stride]
        return flat.reshape(seeds, region.rows, region.stride, copy=False)[:, :, : region.columns]


def bytes_of(plan: Plan, groups: int) -> int:
    return math.prod((plan.size, groups, plan.layout.group, plan.layout.dtype.itemsize))
