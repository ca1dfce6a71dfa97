"""The texts that stand for a missing cell."""

from collections.abc import Collection, Sequence

MISSING = frozenset(["", "?", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"])
# Among words these could be categories; among numbers they cannot.
MISSING_NUMBER = MISSING | {"na", "NAN", "Null", "None", "none", "-", "--", "–", "."}
# A spreadsheet's failed formulas. They are missing too, but the user is told.
ERRORS = frozenset(["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"])


def missing_marks(added: Sequence[str] | None, usual: frozenset[str]) -> frozenset[str]:
    """`added` is the option `missing`, in which an empty list leaves only empty cells."""
    if added is None:
        return usual
    return usual.union(added) if added else frozenset([""])


def marks_in_text(added: Sequence[str] | None, categories: Collection[str]) -> frozenset[str]:
    """The marks in a column of text. A usual one is no mark if it is among the `categories`."""
    return missing_marks(added, (MISSING | ERRORS).difference(categories))
