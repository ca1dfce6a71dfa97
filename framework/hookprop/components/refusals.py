"""What to tell an author whose function cannot be followed, and what to write instead."""

from hookprop.components.blame import place_of
from hookprop.components.records import Component
from hookprop.errors import HookpropError

# By the words in which the tracer names an operation.
_INSTEAD: dict[tuple[str, ...], str] = {
    ("conversion to a real array",): "other libraries cannot be followed; to index an array by the "
    "data write np.take(array, places), and to write into one make it with np.zeros",
    ("as a Python number",): "keep it an array, and write only into arrays made with np.zeros",
    ("an array of constants",): "write y = y + x, or make the array with np.zeros",
    ("`unique`", "`bincount`", "`histogram`"): "compare with np.arange, and sum",
    ("`ufunc.at`",): "compare the places with np.arange, and sum",
    ("a size or a list's index",): "index an array, and keep every shape fixed",
    ("in a set or as a key",): "compare it with each value, or index an array with it",
    ("`kron`",): "use np.repeat or np.einsum",
    ("`insert`",): "use np.concatenate",
    ("a mask as a whole array",): "compute for all rows, and choose with np.where",
    ("the type float16",): "round with np.round",
}
_INSTEAD_IN_A_HOOK = {
    ("an array of constants",): "give it the seed axis, and an entry of its own in run.state",
    ("conversion to a real array",): "shifts, sizes and indices into other arrays cannot depend on "
    "the step or the data; use np.take or np.where",
}


class CannotCompile(HookpropError):
    """The tracer cannot follow a function, which may still work on real arrays."""


def cannot_compile(component: Component, error: Exception, other_way: str = "") -> CannotCompile:
    instead = _INSTEAD | (_INSTEAD_IN_A_HOOK if component.kind == "hook" else {})
    hints = (f" ({hint})" for words, hint in instead.items() if any(w in str(error) for w in words))
    where = f"{place}," if (place := place_of(error)) else ""
    return CannotCompile(
        f"The {component.kind} {component.name!r} cannot be compiled:{where} it uses {error}"
        f"{next(hints, '')}. Write it with the NumPy functions in docs/numpy.md{other_way}."
    )


def does_not_fit(component: Component, error: Exception) -> HookpropError:
    return HookpropError(f"In the {component.kind} {component.name!r}{place_of(error)}, {error}.")
