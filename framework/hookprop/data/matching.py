"""Finding, in new data, the columns that a network was trained on."""

from collections.abc import Collection, Iterator, Sequence

import attrs
import numpy as np

from hookprop.data.options import ReadOptions, checked
from hookprop.data.reading import errors_naming, read_grid, source_name
from hookprop.data.scaling import Scaler
from hookprop.data.spelling import counted, is_currency, listed, name_key, quoted
from hookprop.data.table import Column, Table, offer
from hookprop.errors import HookpropError

_FAR = 10  # Standard deviations.


def read_matching(
    source: object,
    kinds: dict[str, str],
    layouts: list[list[str]],
    categories: Collection[str],
    options: ReadOptions,
) -> Table:
    """The columns named in `kinds`, in that order and of those kinds. Others are not read.

    A file without a header must have as many columns as one of `layouts`, which then names them.
    Every row is kept, so that each gets its answer. `categories` are those of training.
    """
    from hookprop.data.readers.kinds import typed_table
    from hookprop.data.readers.totals import with_totals_unlabelled

    options = checked(options)
    options |= {"kinds": kinds, "ignore": (), "keep": (), "merge_spellings": False}
    options["every_row"] = True
    with errors_naming(source):
        grid = with_totals_unlabelled(read_grid(source, options), categories)
        if any(grid.names):
            found = _match_names(grid.trimmed().full_names(), list(kinds))
        else:
            widths = {len(grid.names), len(grid.trimmed().names)}
            found = _match_positions(widths, layouts, list(kinds))
        columns = [grid.columns[index] for index in found]
        grid = attrs.evolve(grid, names=list(kinds), columns=columns, text_of=None)
        return typed_table(source_name(source), grid, options, known=categories)


def match_columns(table: Table, kinds: dict[str, str]) -> list[Column]:
    """The columns named in `kinds`, which must be of those kinds."""
    columns = [table.columns[index] for index in _match_names(table.names, list(kinds))]
    for column, kind in zip(columns, kinds.values(), strict=True):
        if column.kind != kind:
            raise HookpropError(
                f"Column {quoted(column.name)} was read as {column.kind}, but trained on as "
                f"{kind}. Read the table with Preprocessing.read."
            )
    return columns


def require_unit(column: Column, unit: str, size: float) -> None:
    """Refuse numbers in another `unit` than training's, whose root mean square was `size`.

    A workbook stores $5 as 5 and 5% as 0.05, so either may meet plain numbers.
    """
    name, trained = quoted(column.name), quoted(unit) if unit else "plain numbers"
    if {column.unit, unit} == {"%", ""}:
        own = np.sqrt(np.nansum(column.values**2) / max(1, np.sum(~column.missing)))
        # Ten times is halfway between the two readings, which differ by a hundred.
        smaller, larger = (size, own) if unit else (own, size)
        if 0 < 10 * smaller < larger:
            raise HookpropError(
                f"Column {name} has {'plain numbers' if unit else 'percentages'}, but was trained "
                f"on {trained} of another size: 5% is read as 0.05. Write it as in training."
            )
    elif column.unit not in ("", unit) and (unit or not is_currency(column.unit)):
        raise HookpropError(
            f"Column {name} is in {quoted(column.unit)}, but was trained on {trained}. Convert it."
        )


def doubts_about(table: Table, scaler: Scaler) -> Iterator[str]:
    """Notes on new rows that get an answer all the same. The `scaler`'s columns come first."""
    if empty := int(np.all([column.missing for column in table.columns], axis=0).sum()):
        yield f"Every input is missing in {counted(empty, 'row')}, whose answer says little."
    for column, mean, spread in zip(table.columns, scaler.mean, scaler.spread, strict=False):
        values = column.values[~column.missing]
        if spread and 2 * np.sum(np.abs(values - mean) > _FAR * spread) > len(values):
            yield (
                f"Column {quoted(column.name)} lies around {np.median(values):.4g}, far from "
                f"training's {mean:.4g} ± {spread:.2g}. Check its unit."
            )


def _match_names(names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    exact = {name: index for index, name in enumerate(names)}
    alike: dict[str, list[int]] = {}
    for name in exact.keys() - set(wanted):
        alike.setdefault(name_key(name), []).append(exact[name])
    found = {name: [exact[name]] if name in exact else alike.get(name_key(name)) for name in wanted}
    if absent := [name for name, indices in found.items() if len(indices or ()) != 1]:
        spare = [name for name in names if name not in found] or names
        raise HookpropError(
            f"The network was trained on {listed([quoted(name) for name in absent])}, which this "
            f"table lacks. {offer(absent[0], spare)}"
        )
    return [indices[0] for indices in found.values() if indices]


def _match_positions(widths: set[int], layouts: list[list[str]], wanted: list[str]) -> list[int]:
    fits = {tuple(_match_names(names, wanted)) for names in layouts if len(names) in widths}
    if len(fits) != 1:
        raise HookpropError(
            f"It has no header, and its {max(widths)} columns cannot be matched with the "
            f"{len(layouts[0])} of the training table. Add a header, or give the same columns in "
            "the same order, with or without the target."
        )
    return list(fits.pop())
