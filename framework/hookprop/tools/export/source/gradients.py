"""Rewriting formulas so that another library's backpropagation gives Hookprop's gradients.

Hookprop takes the left slope at a kink, and lets a zero beat an overflow. Plain backpropagation
does neither. So each formula of one array is tried on many numbers, as those libraries would
differentiate it, and gets the mildest repair after which its gradients are right.
"""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

import hookprop
from hookprop import Array
from hookprop.tools.export.source.graphs import (
    COMPARISONS,
    Expr,
    Names,
    is_formula,
    is_mean,
    rebuilt,
)

formulas = hookprop.formulas
apply = formulas.apply

KINKS = frozenset({"maximum", "minimum", "absolute"})
# Operations whose slope can be infinite or NaN, and an operand at which it is not.
SAFE_OPERANDS = {
    **dict.fromkeys(("exp", "expm1", "log1p", "sinh", "cosh", "arcsin", "arccos", "arctanh"), 0),
    **dict.fromkeys(("log", "log2", "log10", "sqrt", "cbrt", "power", "divide"), 1),
    **dict.fromkeys(("hypot", "arctan2"), 1),
    "arccosh": 2,
}
LARGEST_EXPONENT = 80  # float32 holds its exponential, with room to spare.
_FLAT = COMPARISONS | {"floor", "rint", "stop_gradient"}
_IRREGULAR = KINKS | SAFE_OPERANDS.keys() | {"copysign", "gate"}
_ANY_SHARE = 0.37  # Libraries disagree at a tie, so a formula must be right whatever they do.

MASKED = "The branch that is not taken gets a harmless input, to keep NaN out of the gradient."
CAPPED = "The limit on the exponent changes no result, and keeps NaN out of the gradient."
SPELLED_OUT = "Backpropagation would go wrong at a kink or an overflow, so the slope is given."
CUT_AT_ZERO = "The slope at zero is infinite, so no gradient passes there."

Values = dict[str, Array]  # By the key of a node.


def repaired(
    roots: Sequence[Expr], numbers: Mapping[str, float], names: Names
) -> tuple[list[Expr], list[str]]:
    """The graphs, and comments on what was done. `numbers` has the settings and learned values."""
    sources: dict[str, Expr | None] = {}  # The one array from which a node follows elementwise.
    ends, comments = {root.key for root in roots}, dict[str, None]()
    for node in formulas.walk(*roots):
        found = {each.key: each for arg in node.args if (each := sources[arg.key]) is not None}
        if node.shape is None or node.key in numbers:
            sources[node.key] = None
        elif is_formula(node) and len(found) < 2 and not is_mean(node):
            sources[node.key] = next(iter(found.values()), None)
        else:
            sources[node.key] = node
        if sources[node.key] is node or not is_formula(node):
            ends.update(arg.key for arg in node.args)
    new_nodes: dict[str, Expr] = {}

    def rule(old: Expr, new: Expr) -> Expr:
        source, comment = sources[old.key], ""
        if source is old and new.op == "where":  # It is of several arrays, and cannot be tried.
            masked = _with_masked_branches(new, numbers, names)
            new, comment = masked, "" if masked.key == new.key else MASKED
        elif source is not None and source is not old and old.key in ends:
            curve = _Curve(new, new_nodes[source.key], numbers, names)
            new, comment = curve.repaired()
            if source.op != "variable" and curve.is_vertical_at_zero():
                new, comments[CUT_AT_ZERO] = curve.cut_at_zero(new), None
        comments[comment], new_nodes[old.key] = None, new
        return new

    return rebuilt(roots, rule, names), list(filter(None, comments))


def _carrying_gradient(root: Expr, is_leaf: Callable[[Expr], bool]) -> list[Expr]:
    """The elementwise operations that backpropagation passes through, operands first."""

    def passes(node: Expr) -> bool:
        return is_formula(node) and node.op not in _FLAT and not is_leaf(node)

    def operands(node: Expr) -> Sequence[Expr]:
        if not passes(node):
            return ()
        if node.op == "with_slope":
            return node.args[::2]
        return node.args[1:] if node.op == "where" else node.args

    return list(filter(passes, formulas.walk(root, operands=operands)))


def _with_masked_branches(
    where: Expr, numbers: Mapping[str, float], names: Names, source: str = ""
) -> Expr:
    """Each branch computes on harmless numbers wherever it is not taken."""
    condition, *branches = where.args

    def masked(is_first: bool, old: Expr, new: Expr) -> Expr:
        if new.op not in SAFE_OPERANDS:
            return new
        operands, safe = list(new.args), SAFE_OPERANDS[new.op]
        for place, each in enumerate(operands):
            is_numerator = new.op == "divide" and place == 0
            if each.shape is not None and each.key not in numbers and not is_numerator:
                choices = (each, safe) if is_first else (safe, each)
                operands[place] = apply("where", condition, *choices)
        return apply(new.op, *operands)

    for place, branch in enumerate(branches):
        nodes = _carrying_gradient(branch, lambda node: node.key == source)
        (branches[place],) = rebuilt([branch], functools.partial(masked, place == 0), names, nodes)
    return apply("where", condition, *branches)


@functools.cache
def _local_slopes(op: str, count: int) -> tuple[Expr, list[Expr]]:
    """One operation on the variables "0", "1" and so on, and its slope along each of them."""
    operands = [Expr("variable", value=str(place)) for place in range(count)]
    node = Expr(op, tuple(operands))
    return node, [formulas.derivative(node, each) for each in operands]


def _library_slopes(op: str, operands: Sequence[Array]) -> list[Any]:
    """Where an operation has no one slope, this is a value that no correct result may rest on."""
    given = {str(place): each for place, each in enumerate(operands)}
    slopes = formulas.interpret(_local_slopes(op, len(operands))[1], given)
    first, last = operands[0], operands[-1]
    if op in ("maximum", "minimum"):
        shares = _ANY_SHARE, 1 - _ANY_SHARE
        return [np.where(first == last, *pair) for pair in zip(shares, slopes, strict=True)]
    if op in ("absolute", "copysign"):
        return [np.where(first == 0, _ANY_SHARE, slopes[0]), *slopes[1:]]
    if op in ("hypot", "gate"):
        is_undefined = (first == 0) & ((last == 0) | (op == "gate"))
        return [np.where(is_undefined, np.nan, each) for each in slopes]
    return list(slopes)


class _Curve:
    """A formula of one array `x`, and of `numbers`."""

    def __init__(self, root: Expr, x: Expr, numbers: Mapping[str, float], names: Names) -> None:
        self._root, self._x, self._numbers, self._names = root, x, numbers, names

    def repaired(self) -> tuple[Expr, str]:
        """The formula to write, and a comment if it needs one."""
        root = self._root
        if not any(node.op in _IRREGULAR for node in self._nodes(root)) or self._is_right(root):
            return root, ""
        chosen = self._changed(root, self._kink_as_choice)
        masked = self._changed(chosen, self._masked)
        for formula, comment in (
            (chosen, ""),
            (masked, MASKED),
            (self._changed(chosen, self._capped), CAPPED),
            (self._changed(masked, self._capped), f"{MASKED} {CAPPED}"),
        ):
            if self._is_right(formula):
                return formula, comment
        formula = apply("stop_gradient", root)
        for each in (self._x, *self._learned):
            formula = apply("with_slope", formula, formulas.derivative(root, each), each)
        return formula, SPELLED_OUT

    def is_vertical_at_zero(self) -> bool:
        """As a square root is, whose operand may be a variance that is flat there."""
        slope = formulas.derivative(self._root, self._x)
        values, at_zero = self._values([self._root, slope], float), self._inputs == 0
        return bool((np.isfinite(values[self._root.key]) & np.isinf(values[slope.key]))[at_zero][0])

    def cut_at_zero(self, formula: Expr) -> Expr:
        """Wherever our own gradient is finite, nothing has passed through that point."""
        x = self._x
        cut = apply("where", apply("equal", x, 0), 0, x)

        def rule(old: Expr, new: Expr) -> Expr:
            return cut if old.key == x.key else new

        return rebuilt([formula], rule, self._names, self._nodes(formula))[0]

    def _is_leaf(self, node: Expr) -> bool:
        return node.key == self._x.key or node.key in self._numbers or not is_formula(node)

    def _nodes(self, *roots: Expr) -> list[Expr]:
        return list(formulas.walk(*roots, operands=lambda n: () if self._is_leaf(n) else n.args))

    def _steps(self, root: Expr) -> list[Expr]:
        return _carrying_gradient(root, self._is_leaf)

    @functools.cached_property
    def _learned(self) -> list[Expr]:
        nodes = self._nodes(self._root)
        return [node for node in nodes if node.key in self._numbers and node.shape is not None]

    def _changed(self, root: Expr, change: Callable[[Expr], Expr]) -> Expr:
        return rebuilt([root], lambda _, new: change(new), self._names, self._steps(root))[0]

    def _masked(self, node: Expr) -> Expr:
        if node.op != "where":
            return node
        return _with_masked_branches(node, self._numbers, self._names, self._x.key)

    def _capped(self, node: Expr) -> Expr:
        if node.op not in ("exp", "expm1"):
            return node
        if not (self._values(node.args, float)[node.args[0].key] > LARGEST_EXPONENT).any():
            return node
        is_large = apply("less", LARGEST_EXPONENT, node.args[0])
        return apply(node.op, apply("where", is_large, LARGEST_EXPONENT, node.args[0]))

    def _kink_as_choice(self, node: Expr) -> Expr:
        """A `where`, whose comparison takes the side at a tie that has the slope from the left."""
        if node.op not in KINKS:
            return node
        is_absolute, sign = node.op == "absolute", -1 if node.op == "minimum" else 1
        a, b = (node.args[0], formulas.constant(0)) if is_absolute else node.args
        a, b = (b, a) if a.shape is None or a.key in self._numbers else (a, b)
        gap = apply("subtract", a, b)
        slope = formulas.derivative(gap, self._x)
        values = self._values([gap, slope], float)
        at_ties = sign * np.where(values[gap.key] == 0, values[slope.key], 0)
        if not at_ties.any() and (is_absolute or b.shape is not None):
            return node
        comparison = "less" if (at_ties < 0).any() else "less_equal"
        takes_other = apply(comparison, *(a, b)[::sign])
        return apply("where", takes_other, apply("negative", a) if is_absolute else b, a)

    @functools.cached_property
    def _inputs(self) -> Array:
        """Round numbers and the formula's own, where kinks lie, and then far into the tails."""
        own = [node.value for node in self._nodes(self._root) if node.is_constant()]
        own = [each for each in (*own, *self._numbers.values()) if 1e-3 < abs(each) < 1e6]
        sizes = np.r_[
            np.arange(0, 8, 1 / 8), np.arange(1, 30) / 10, np.geomspace(1e-3, 1e5, 65), own
        ]
        return np.concatenate([sizes, -sizes, [np.nan]])

    def _values(self, roots: Sequence[Expr], dtype: Any) -> Values:
        """Those of every node, each rounded to `dtype`, so that it overflows where that would."""
        values: Values = {}
        for node in self._nodes(*roots):
            if node.key == self._x.key:
                value: Any = self._inputs
            elif self._is_leaf(node):  # Any other number, such as that of the rows, may be 2.
                value = node.value if node.is_constant() else self._numbers.get(node.key, 2)
            else:
                given = {str(place): values[each.key] for place, each in enumerate(node.args)}
                (value,) = formulas.interpret([_local_slopes(node.op, len(given))[0]], given)
            with np.errstate(all="ignore"):
                values[node.key] = np.broadcast_to(value, self._inputs.shape).astype(dtype)
        return values

    def _backpropagated(self, root: Expr, dtype: Any) -> list[Array]:
        """The value, and the gradients of `x` and each learned value, as a library finds them."""
        values, zeros = self._values([root], dtype), np.zeros(len(self._inputs), dtype)
        gradients = {root.key: zeros + 1}
        for node in reversed(self._steps(root)):
            gradient, operands = gradients.get(node.key), [values[arg.key] for arg in node.args]
            if gradient is None:
                continue
            if node.op == "where":
                is_first = operands[0] != 0
                passed = {1: np.where(is_first, gradient, 0), 2: np.where(is_first, 0, gradient)}
            elif node.op == "with_slope":
                passed = {0: gradient, 2: gradient * operands[1]}
            else:
                slopes = enumerate(_library_slopes(node.op, operands))
                passed = {place: gradient * slope.astype(dtype) for place, slope in slopes}
            for place, share in passed.items():
                key = node.args[place].key
                gradients[key] = gradients.get(key, zeros) + share
        wanted = self._x, *self._learned
        return [values[root.key], *(gradients.get(each.key, zeros) for each in wanted)]

    @functools.cached_property
    def _expected(self) -> dict[Any, list[Array]]:
        slopes = [formulas.derivative(self._root, each) for each in (self._x, *self._learned)]
        roots = self._root, *slopes
        by_dtype = {dtype: self._values(roots, dtype) for dtype in (np.float64, np.float32)}
        return {dtype: [values[each.key] for each in roots] for dtype, values in by_dtype.items()}

    def _is_right(self, formula: Expr) -> bool:
        """It is close to ours in float64, and in float32 it is finite wherever ours is."""
        for dtype, expected in self._expected.items():
            with np.errstate(all="ignore"):
                found = self._backpropagated(formula, dtype)
            if (np.isnan(expected[0]) & ~np.isnan(found[0])).any():
                return False
            for place, (ours, theirs) in enumerate(zip(expected, found, strict=True)):
                agrees = np.isfinite(theirs)
                if dtype is np.float64 and place < 2:  # No one side of a kink suits every variable.
                    agrees = np.isclose(theirs, ours, rtol=1e-6, atol=1e-7)
                if not agrees[np.isfinite(expected[0]) & np.isfinite(ours)].all():
                    return False
        return True
