"""Answers for new rows, from all of a run's seeds together or from one."""

import logging
import math
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.data import Preprocessing, Table, read_table
from hookprop.data.limits import check_shape
from hookprop.data.pictures import find_pictures, names_pictures, read_pictures
from hookprop.data.problem import side_by_side
from hookprop.data.spelling import counted, name_key, quoted
from hookprop.errors import HookpropError
from hookprop.kernel.data import as_rows, require_finite
from hookprop.kernel.networks import Networks

NUMBERS_AT_ONCE = 2**24
LEAST_SIDE = 4
FAR_GREYS = 1.5  # Standard deviations.

log = logging.getLogger("hookprop")


def _with_notes_logged(table: Table) -> Table:
    """What was changed in reading, such as a skipped row of units, must not pass in silence."""
    for note in table.notes:
        log.warning("%s", note)
    return table


@attrs.frozen
class Predictor:
    """Answers for `rows`: a table, an array or pictures. `reading` has `read_table`'s options."""

    networks: Networks
    seeds: Array
    diverged: Array

    def predict(self, rows: Any, seed: int | None = None, **reading: Any) -> Array:
        """An answer a row: a table's label or quantity, or else the outputs in the data's units."""
        outputs = self.outputs(rows, seed, **reading)
        fitted: Preprocessing | None = self.networks.preprocessing
        return fitted.decode(outputs) if fitted and outputs.ndim == 2 else outputs

    def outputs(self, rows: Any, seed: int | None = None, **reading: Any) -> Array:
        """Those of one seed's network, or the mean of all that did not diverge.

        They are (rows, outputs), or with an answer at each token (rows, tokens, classes).
        """
        networks = self.chosen(seed)
        x = networks.design.inputs("x", self._inputs(rows, reading), 1)
        count = max(1, NUMBERS_AT_ONCE // (len(networks.weights[0]) * networks.sizes[-1]))
        graph = networks.design.model.predicting.general
        if graph is None or graph.couples_rows:  # Then pieces would change the answers.
            count = len(x)
        parts = (networks.predict(x[start : start + count]) for start in range(0, len(x), count))
        outputs = np.concatenate([part.mean(axis=0, dtype=float) for part in parts])
        for row in np.flatnonzero(~np.isfinite(outputs).reshape(len(outputs), -1).all(axis=1)):
            raise HookpropError(f"Row {row + 1:,} has no finite answer. Check it for huge values.")
        return outputs

    def chosen(self, seed: int | None = None) -> Networks:
        """The networks that answer: one seed's, or all that did not diverge."""
        if seed is not None and seed not in self.seeds:
            low, high = self.seeds.min(), self.seeds.max()
            raise HookpropError(f"The run has no seed {seed}. Its seeds go from {low} to {high}.")
        chosen: Array = ~self.diverged & (seed is None or self.seeds == seed)
        if not chosen.any():
            which = "Every seed" if seed is None else f"Seed {seed}"
            raise HookpropError(
                f"{which} of the run diverged. Mend what its warning named, and train again."
            )
        return self.networks if chosen.all() else self.networks.copy(chosen)

    def _inputs(self, rows: Any, reading: dict[str, Any]) -> Any:
        fitted, dtype = self.networks.preprocessing, self.networks.dtype
        if not (fitted and fitted.is_of_table):
            numbers = self._numbers(rows, reading)
            return fitted.scaler.scale(numbers) if fitted else numbers
        if isinstance(rows, np.ndarray | list):
            return fitted.inputs(rows, dtype)
        table = _with_notes_logged(fitted.read(rows, **reading))
        for name, count in fitted.unseen(table).items():
            cells = counted(count, "cell")
            log.warning("%s has %s of a category not seen in training.", quoted(name), cells)
        return fitted.inputs(table, dtype)

    def _numbers(self, rows: Any, reading: dict[str, Any]) -> Array:
        """A scenario's raw inputs: by name if a table has all their names, or else in order."""
        width, names = self.networks.sizes[0], getattr(self.networks.preprocessing, "numbers", ())
        if isinstance(rows, np.ndarray | list):
            numbers = as_rows("x", rows, np.dtype(float), 1, self.networks.input_shape)
            require_finite("x", numbers)
            return numbers
        if names_pictures(rows):
            return self._pixels(rows)
        reading = {**reading, "every_row": True}
        table = _with_notes_logged(read_table(rows, **reading))
        columns = [column for column in table.columns if column.kind != "ignored"]
        by_name = {name_key(column.name): column for column in columns}
        if len(by_name.keys() & set(map(name_key, names))) == width:
            columns = [by_name[name_key(name)] for name in names]
        if len(columns) != width or any(c.kind != "number" or c.missing.any() for c in columns):
            raise HookpropError(
                f"{table.source} must have {counted(width, 'column')} of numbers, one for each "
                "of the network's inputs, and no missing cells."
            )
        return side_by_side(columns, table.rows)

    def _pixels(self, path: Any) -> Array:
        """For a network that was trained on squares whose pixels all have one scale."""
        fitted, width = self.networks.preprocessing, self.networks.sizes[0]
        side = math.isqrt(width)
        if not fitted or side < LEAST_SIDE or side**2 != width or np.ptp(fitted.scaler.mean):
            raise HookpropError(
                f"The run was not trained on greyscale pictures, so it cannot answer for {path}. "
                f"Give a table with {counted(width, 'column')} of numbers."
            )
        files = find_pictures(path)
        check_shape(len(files), width)
        pixels = read_pictures(files, side)
        if abs(fitted.scaler.scale(pixels).mean()) > FAR_GREYS:
            log.warning(
                "The greys lie around %.3g, far from training's %.3g ± %.2g, so the answers say "
                "little. The run may know light on dark, or another range than 0 to 255.",
                *(pixels.mean(), fitted.scaler.mean[0], fitted.scaler.spread[0]),
            )
        return pixels
