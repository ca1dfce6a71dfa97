"""Dividing rows into training, validation and test parts."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hookprop.arrays import Array
from hookprop.data.spelling import counted
from hookprop.data.targets import is_one_hot
from hookprop.errors import HookpropError

Rows = NDArray[np.intp]
_TRAIN, _VALIDATION, _TEST = range(3)
_ATTEMPTS = 20


class Split(NamedTuple):
    """Row numbers, from 0 and in order."""

    train: Rows
    validation: Rows
    test: Rows


class Splitter:
    """Stratified splits of one data set. `sizes`, the rows in each part, is the same for any seed.

    Rows with identical inputs form a group and stay together. `y` holds class labels, one-hot
    rows or, if `task` says so or they are floats, quantities, which are stratified by range.
    """

    def __init__(
        self,
        x: ArrayLike,
        y: ArrayLike,
        validation: float = 0.15,
        test: float = 0.15,
        *,
        task: Literal["classification", "regression"] | None = None,
        group_identical: bool = True,
    ) -> None:
        x, y = np.asarray(x, np.float64), np.asarray(y)
        if not (validation >= 0 and test >= 0 and validation + test < 1):
            raise HookpropError(
                f"The validation and test shares ({validation} and {test}) must be 0 or more and "
                "add up to less than 1."
            )
        if not x.size or x.shape[:1] != y.shape[:1]:
            raise HookpropError(f"x {x.shape} and y {y.shape} need the same rows, one or more.")
        self._group_of_row = _groups(x) if group_identical else np.arange(len(x))
        _, first_rows, self._size = np.unique(
            self._group_of_row, return_index=True, return_counts=True
        )
        self._stratum = np.unique(_strata(y, task)[first_rows], return_inverse=True)[1]
        by_stratum = np.argsort(self._stratum, kind="stable")
        self._members = np.split(by_stratum, np.cumsum(np.bincount(self._stratum))[:-1])
        self._shares = {_TEST: test, _VALIDATION: validation}

        # One fixed draw shows which sizes whole groups can add up to. Every seed gets those.
        self._example = self._draw(np.random.default_rng(0))
        self.sizes = self._sizes(self._example)
        if any(share and not self.sizes[part] for part, share in self._shares.items()):
            raise HookpropError(
                f"{counted(len(self._size), 'distinct row')} cannot be split so that each part "
                "has some and every class is trained on. Add rows, or hold out a share of 0."
            )

    def split(self, seed: int) -> Split:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise HookpropError(f"A seed is a whole number, 0 or more, not {seed!r}.")
        random = np.random.default_rng(seed)
        draws = (self._draw(random) for _ in range(_ATTEMPTS))
        part = next((draw for draw in draws if self._sizes(draw) == self.sizes), None)
        if part is None:
            part = self._reshuffled_example(random)
        part_of_row = part[self._group_of_row]
        return Split(*(np.flatnonzero(part_of_row == each) for each in range(3)))

    def _sizes(self, part: Rows) -> tuple[int, ...]:
        return tuple(int(rows) for rows in np.bincount(part, self._size, minlength=3))

    def _draw(self, random: np.random.Generator) -> Rows:
        """The part of each group."""
        part = np.full(len(self._size), _TRAIN, np.intp)
        # One group of each stratum is never on offer, so that every class is trained on.
        offers = [random.permutation(members)[1:] for members in self._members]
        stratum_rows = np.bincount(self._stratum, self._size)
        for held_out, share in self._shares.items():
            if not share:
                continue
            # Rounding the running total keeps each stratum within a row of its share.
            running = np.floor(np.cumsum(stratum_rows) * share + 0.5)
            taken = 0
            for groups, due in zip(offers, running, strict=True):
                chosen = self._fill(groups[part[groups] == _TRAIN], int(due) - taken)
                part[chosen] = held_out
                taken += int(self._size[chosen].sum())
            if not taken:  # every group is larger than the share
                free = np.concatenate([groups[part[groups] == _TRAIN] for groups in offers])
                free = random.permutation(free)
                part[free[np.argsort(self._size[free], kind="stable")[:1]]] = held_out
        return part

    def _fill(self, groups: Rows, room: int) -> Rows:
        """Groups in the order given, passing over any that would no longer fit."""
        chosen = [groups[:0]]
        while len(groups := groups[self._size[groups] <= room]):
            totals = np.cumsum(self._size[groups])
            count = int(np.searchsorted(totals, room, side="right"))
            chosen.append(groups[:count])
            groups, room = groups[count:], room - int(totals[count - 1])
        return np.concatenate(chosen)

    def _reshuffled_example(self, random: np.random.Generator) -> Rows:
        """Swapping groups of one stratum and size cannot change the sizes of the parts."""
        alike = (self._size, self._stratum)
        part = np.empty_like(self._example)
        part[np.lexsort((random.random(len(part)), *alike))] = self._example[np.lexsort(alike)]
        return part


def _groups(x: Array) -> Rows:
    """The same number for identical rows. NaN equals NaN here, and -0 equals 0."""
    canonical = np.ascontiguousarray(x.reshape(len(x), -1) + 0.0)
    canonical[np.isnan(canonical)] = np.nan
    seen: dict[bytes, int] = {}
    return np.array([seen.setdefault(row.tobytes(), len(seen)) for row in canonical], np.intp)


def _strata(y: Array, task: str | None) -> Array:
    if task != "regression" and is_one_hot(y):
        return np.asarray(y.argmax(axis=1))
    first = y.reshape(len(y), -1)[:, 0]
    if task == "classification" or (task is None and y.dtype.kind != "f"):
        return first
    ranges = min(10, len(y) // 20 + 1)
    if len(np.unique(first)) <= ranges:
        return first
    return np.searchsorted(np.quantile(first, np.arange(1, ranges) / ranges), first)
