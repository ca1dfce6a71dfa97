"""A data frame's columns are known by their names, and an array's by their places."""

from typing import Any

from hookprop.errors import HookpropError

Names = tuple[str, ...]
MOST_LISTED = 5


def column_names(rows: Any) -> Names:
    """Those of a data frame with several columns, each with a text of its own. Otherwise none."""
    names = tuple(getattr(rows, "columns", ()))
    are_texts = all(isinstance(name, str) for name in names)
    return names if are_texts and 1 < len(names) == len(set(names)) else ()


def in_order(name: str, rows: Any, wanted: Names) -> Any:
    """A frame with its columns in the order that training had. Anything else is left as it is."""
    given = column_names(rows)
    if not (given and wanted) or given == wanted:
        return rows
    if set(given) == set(wanted):
        return rows[list(wanted)]
    differences = {"lacks": set(wanted) - set(given), "has": set(given) - set(wanted)}
    found = [
        f"{verb} {', '.join(map(repr, sorted(names)[:MOST_LISTED]))}"
        for verb, names in differences.items()
        if names
    ]
    raise HookpropError(
        f"{name} has other columns than the frame in training: it {' and '.join(found)}. Give it "
        "the same, or use its to_numpy() to take them by position."
    )


def refuse_raw_rows(name: str, rows: Any, preprocessing: Any) -> None:
    """A frame with the columns of the table that was trained on has not been scaled or encoded."""
    if preprocessing and (given := column_names(rows)) and set(given) >= set(preprocessing.kinds):
        raise HookpropError(
            f"{name} has the columns of the raw data, but these networks take rows that are scaled "
            "and encoded. Use the predict of the report or the saved run, or give "
            f"networks.preprocessing.inputs({name})."
        )
