"""Code for elementwise operations, in the words that a user of the library would choose."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

import hookprop
from hookprop.tools.export.source.arrays import Arrays
from hookprop.tools.export.source.code import Code
from hookprop.tools.export.source.gradients import SAFE_OPERANDS
from hookprop.tools.export.source.graphs import COMPARISONS, Expr

apply = hookprop.formulas.apply

_ARITHMETIC = frozenset({"add", "subtract", "multiply", "divide", "negative"})
_STEPS = frozenset({"sign", "floor", "ceil", "trunc", "rint"})
_MIRRORED = {"less": "greater", "less_equal": "greater_equal"}
_ROLES = {
    "add": "total", "subtract": "difference", "multiply": "product", "divide": "ratio",
    "negative": "opposite", "where": "chosen", "expit": "gate", "exp": "exponential",
    "absolute": "size", "stop_gradient": "fixed", "with_slope": "value",
}  # fmt: skip


def _tanh_slope(x: Any) -> Any:
    return 4 * apply("expit_slope", 2 * x)


def _softplus(x: Any) -> Expr:
    return apply("logaddexp", 0, x)


# Operations of the engine's own, in terms of those that every library has.
_EXPANSIONS: dict[str, Callable[..., Any]] = {
    "fma": lambda a, b, c: a * b + c,
    "gate": lambda a, b: np.where(a == 0, 0, a * b),
    "chain": lambda a, b: np.where((a == 0) | (b == 0), 0, a * b),
    "bell": lambda x, rate: np.exp(-rate * (x * x)),
    "expit_slope": lambda x: apply("multiply", apply("expit", x), apply("expit", -x)),
    "tanh_slope": _tanh_slope,
    "tanh_softplus": lambda x: apply("tanh", _softplus(x)),
    "tanh_softplus_slope": lambda x: _tanh_slope(_softplus(x)) * apply("expit", x),
}


def first_operands(node: Expr, depth: int) -> list[Expr]:
    """Its operands, those of the first of them, and so on."""
    found: list[Expr] = []
    while node.args and depth:
        found += node.args
        node, depth = node.args[0], depth - 1
    return found


def operand_of(function: Callable[[Any], Any], node: Expr) -> Expr | None:
    """The `u` for which the node is how the engine spells `function(u)`."""
    return next((u for u in first_operands(node, 3) if function(u).key == node.key), None)


def _as_power(node: Expr) -> tuple[Expr, int]:
    """The engine spells whole powers as products."""
    if node.op == "multiply":
        a, b = node.args
        if a.key == b.key:
            base, exponent = _as_power(a)
            return base, 2 * exponent
        if a.op == "multiply" and a.args[0].key == a.args[1].key:
            base, exponent = _as_power(a)
            if base.key == b.key:
                return base, exponent + 1
    return node, 1


def _may_have_infinite_slope(root: Expr) -> bool:
    def is_risky(node: Expr) -> bool:
        divides_by_number = node.op == "divide" and node.args[1].shape is None
        return node.op in SAFE_OPERANDS and node.shape is not None and not divides_by_number

    return any(map(is_risky, hookprop.formulas.walk(root)))


class Elementwise:
    """`code_of` gives the code for any node."""

    def __init__(self, arrays: Arrays, code_of: Callable[[Expr], Code]) -> None:
        self._arrays, self._code_of = arrays, code_of

    def code(self, node: Expr) -> Code:
        if node.op in _EXPANSIONS:
            return self._code_of(_EXPANSIONS[node.op](*node.args))
        if node.op in COMPARISONS:
            return self._comparison(node)
        if (idiom := self._idiom(node)) is not None:
            return idiom
        return self._choice(*node.args) if node.op == "where" else self._call(node.op, *node.args)

    def _call(self, form: str, *nodes: Expr) -> Code:
        if form in _STEPS and _may_have_infinite_slope(nodes[0]):
            # PyTorch passes zeros back through a step, and zero times infinity is NaN.
            nodes = (apply("stop_gradient", nodes[0]),)
        arrays, operands = self._arrays, list(map(self._code_of, nodes))
        call = functools.partial(arrays.call, form, role=_ROLES.get(form, ""))
        holds = [each.holds for each in operands]
        if form in _ARITHMETIC and set(holds) == {"number"}:
            return call(*operands, holds="number")
        if form == "multiply" and "floats" in holds:  # Truths count as 0 and 1 there.
            return call(*operands)
        if form == "stop_gradient" and holds != ["floats"]:
            return operands[0]
        if form in _ARITHMETIC or form in ("power", "remainder", "at_least", "at_most"):
            return call(*self._with_an_array(*operands))
        return call(*map(arrays.floats, operands))

    def _with_an_array(self, *operands: Code) -> list[Code]:
        """Python's numbers stay as they are, if an array is there to give the dtype."""
        first, *others = (x if x.holds == "number" else self._arrays.floats(x) for x in operands)
        has_array = any(each.holds == "floats" for each in (first, *others))
        return [first if has_array else self._arrays.floats(first), *others]

    def _idiom(self, node: Expr) -> Code | None:
        match node.op, node.args:
            case "logaddexp", (zero, u) if zero.is_constant(0):
                return self._call("softplus", u)
            case "logaddexp", (u, zero) if zero.is_constant(0):
                return self._call("softplus", u)
            case "divide", (one, root) if one.is_constant(1) and root.op == "sqrt":
                return self._call("rsqrt", root.args[0])
            case "maximum" | "minimum", (a, b) if (a.shape is None) != (b.shape is None):
                array, limit = (b, a) if a.shape is None else (a, b)
                if node.op == "maximum" and limit.is_constant(0):
                    return self._call("relu", array)
                return self._call("at_least" if node.op == "maximum" else "at_most", array, limit)
            case "multiply", _ if (power := _as_power(node))[1] > 1 and node.shape is not None:
                return self._call("power", power[0], hookprop.formulas.constant(power[1]))
            case "where" | "copysign" | "negative", _:
                for function in (np.sign, np.trunc, np.ceil):
                    if (operand := operand_of(function, node)) is not None:
                        return self._call(function.__name__, operand)
                return self._remainder(node)
        return None

    def _remainder(self, node: Expr) -> Code | None:
        if node.op == "where" and node.args[2].op == "where" and node.args[2].args[2].op == "fma":
            _, divisor, dividend = node.args[2].args[2].args
            # A library's gradient for the divisor is NaN at zero, or is missing.
            if divisor.shape is None and (dividend % divisor).key == node.key:
                return self._call("remainder", dividend, divisor)
        return None

    def _truths(self, node: Expr) -> Code:
        code = self._code_of(node)
        return code if code.holds == "truths" else self._compared("not_equal", code, _ZERO)

    def _compared(self, form: str, *operands: Code) -> Code:
        return self._logic(form, *self._with_an_array(*operands))

    def _logic(self, form: str, *operands: Code) -> Code:
        return self._arrays.call(form, *operands, holds="truths", role="condition")

    def _comparison(self, node: Expr) -> Code:
        a, b = node.args
        left, right = self._code_of(a), self._code_of(b)
        if node.op == "not_equal" and a.key == b.key:
            return self._logic("isnan", self._arrays.floats(left))
        if node.op == "not_equal" and b.is_constant(0) and a.op == "where":
            condition, then, otherwise = a.args
            if otherwise.is_constant(0) and not then.is_constant():
                return self._logic("and", self._truths(condition), self._truths(then))
            if then.is_constant(1) and not otherwise.is_constant():
                return self._logic("or", self._truths(condition), self._truths(otherwise))
        if left.holds == "truths" and b.is_constant(0) and node.op in ("equal", "not_equal"):
            return self._logic("not", left) if node.op == "equal" else left
        if left.holds == "number" and node.op in _MIRRORED:
            return self._compared(_MIRRORED[node.op], right, left)
        return self._compared(node.op, left, right)

    def _choice(self, condition: Expr, a: Expr, b: Expr) -> Code:
        if a.is_constant(1) and b.is_constant(0):
            return self._truths(condition)
        if a.shape is None and b.shape is not None:
            sides = [each.key for each in condition.args]
            if condition.op == "less_equal" and sides == [b.key, a.key] and a.is_constant(0):
                return self._call("relu", b)
            if condition.op == "less" and sides in ([b.key, a.key], [a.key, b.key]):
                return self._call("at_least" if sides[0] == b.key else "at_most", b, a)
        choices = self._with_an_array(self._code_of(a), self._code_of(b))
        return self._arrays.call("where", self._truths(condition), *choices, role="chosen")


_ZERO = Code("0", holds="number")
