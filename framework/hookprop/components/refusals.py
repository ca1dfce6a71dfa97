"""What to tell an author whose function has no formula, and what to write instead."""

from hookprop.components.blame import place_of
from hookprop.components.records import Component, Loss
from hookprop.engine.graph.expression import Untraceable
from hookprop.errors import HookpropError

# By the words in which the tracer names an operation.
_INSTEAD = {
    ("`interp`", "`empty_like`", "`nan_to_num`"): "use np.where or np.select",
    ("`.shape`", "`.size`", "len()"): "use np.zeros_like, or np.mean to divide by the width",
    ("`.dtype`",): "write float, which stands for the run's precision",
    ("conversion to an array",): "the input is an array already, and of SciPy only the "
    "elementwise functions of scipy.special can be used",
    ("an array of",): "a formula treats every unit alike",
}
_INSTEAD_IN_A_LOSS = {
    ("`norm`",): "write np.sqrt(np.sum(u**2, axis=-1))",
    ("`dot`", "`matmul`", "`inner`", "`einsum`"): "write np.sum(a * b, axis=-1)",
    ("`var`", "`std`", "`average`"): "spell it with np.mean",
}


def cannot_compile(component: Component, error: Untraceable, other_way: str = "") -> HookpropError:
    known = _INSTEAD | (_INSTEAD_IN_A_LOSS if isinstance(component, Loss) else {})
    hints = (f" ({hint})" for words, hint in known.items() if any(w in str(error) for w in words))
    where = f"{place}," if (place := place_of(error)) else ""
    return HookpropError(
        f"The {component.kind} {component.name!r} cannot be compiled:{where} it uses {error}"
        f"{next(hints, '')}. Write it with elementwise NumPy functions{other_way}."
    )
