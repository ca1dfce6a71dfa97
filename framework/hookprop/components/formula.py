"""Reads a formula such as `x*tanh(softplus(x))`. It is parsed, and nothing in it is executed.

Each node of the syntax tree becomes a number, or a function of `x` that calls NumPy.
"""

import ast
import functools
import math
import re
import warnings
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from hookprop.components.choice import parse_choice
from hookprop.components.records import Activation
from hookprop.components.slopes import with_given_slope
from hookprop.errors import HookpropError, suggest

LONGEST, DEEPEST, LARGEST_EXPONENT = 500, 40, 100
Term = float | Callable[[Any], Any]


def _special(name: str, x: Any) -> Any:
    import scipy.special

    return getattr(scipy.special, name)(x)


_OF_ONE = (
    "abs sign floor ceil round sqrt cbrt square exp exp2 expm1 log log2 log10 log1p sin cos tan "
    "sinc sinh cosh tanh asin acos atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh "
    "arctanh"
)
_OF_TWO = "maximum minimum power hypot logaddexp copysign heaviside atan2 arctan2"
# Each function, and how many arguments it takes.
FUNCTIONS: dict[str, tuple[Callable[..., Any], int]] = {
    **{name: (getattr(np, name), 1) for name in _OF_ONE.split()},
    **{name: (getattr(np, name), 2) for name in _OF_TWO.split()},
    **{name: (functools.partial(_special, name), 1) for name in ("erf", "erfc", "ndtr", "expit")},
    "ln": (np.log, 1),
    "max": (np.maximum, 2),
    "min": (np.minimum, 2),
    "pow": (np.power, 2),
    "clip": (np.clip, 3),
    "where": (np.where, 3),
}
CONSTANTS = {"pi": math.pi, "e": math.e}
_TYPESET = str.maketrans("\N{MINUS SIGN}\N{EN DASH}×·\N{DOT OPERATOR}÷", "--***/")  # From papers.
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add, ast.Sub: np.subtract, ast.Mult: np.multiply, ast.Div: np.divide,
    ast.Pow: np.power, ast.Mod: np.remainder, ast.USub: np.negative, ast.UAdd: np.positive,
    ast.Lt: np.less, ast.LtE: np.less_equal, ast.Gt: np.greater, ast.GtE: np.greater_equal,
    ast.Eq: np.equal, ast.NotEq: np.not_equal,
}  # fmt: skip


def is_formula(text: str, names: Collection[str]) -> bool:
    """Whether to read text as a formula, rather than as a name that may be misspelt."""
    try:
        name, _ = parse_choice(text)
    except HookpropError:
        return True
    return name not in names and bool(re.search(r"(?<![A-Za-z_])x\b", name))


def read_formula(
    text: str, names: Collection[str], find: Callable[[str], Activation]
) -> Activation:
    """The activation that a formula describes. It may call those that `find` knows by `names`."""
    if len(text) > LONGEST:
        raise HookpropError(f"A formula may take {LONGEST} characters. Write it as a plugin.")
    reader = _Reader(" ".join(text.split()), names, find)
    term = reader.read()

    def formula(x: Any) -> Any:
        return term(x)

    formula.__doc__ = reader.text
    return Activation(formula, name=reader.text)


class _Reader:
    def __init__(self, text: str, names: Collection[str], find: Callable[[str], Activation]):
        self.text, self._names, self._find = text, names, find

    def _refusal(self, cause: str) -> HookpropError:
        return HookpropError(f"Cannot read the activation {self.text!r}. {cause}")

    def read(self) -> Callable[[Any], Any]:
        # Python's ^ binds too loosely to be a power, so it is replaced before parsing.
        source = (
            re.sub(r"\b(np|numpy|math)\.", "", self.text).translate(_TYPESET).replace("^", "**")
        )
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(source.replace("#", "?"), mode="eval")  # No comments.
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            raise self._refusal(
                "Write a name, such as 'leaky_relu(slope=0.2)', or a formula with each * and "
                "bracket in place, such as '2*x*tanh(x)'."
            ) from None
        if _depth(tree.body) > DEEPEST:
            raise self._refusal(f"Operations may be nested {DEEPEST} deep. Write it as a plugin.")
        term = self._term(tree.body)
        if isinstance(term, float):
            raise self._refusal(
                "A formula must use x. Name any values, as in 'leaky_relu(slope=0.2)'."
            )
        return term

    def _term(self, node: ast.expr) -> Term:
        inner = self._term
        match node:
            case ast.Name("x"):
                return lambda x: x
            case ast.Name(name) if name in CONSTANTS:
                return CONSTANTS[name]
            case ast.Name(name) if name in FUNCTIONS or name in self._names:
                raise self._refusal(f"Give {name} its argument, as in {name}(x).")
            case ast.Name(name):
                raise self._refusal(f"{name!r} has no value. A formula knows x, pi, e and numbers.")
            case ast.Constant(number) if type(number) in (int, float):
                return self._apply(node, lambda: number)
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return self._apply(node, _OPERATORS[type(op)], inner(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                return self._apply(node, _OPERATORS[type(op)], inner(left), inner(right))
            case ast.Compare(left, ops, others) if all(type(op) in _OPERATORS for op in ops):
                tests = [_OPERATORS[type(op)] for op in ops]
                sides = map(inner, [left, *others])
                return self._apply(node, functools.partial(_compare, tests), *sides)
            case ast.IfExp(condition, then, otherwise):
                return self._apply(node, np.where, *map(inner, (condition, then, otherwise)))
            case ast.Call(ast.Name(name), arguments, keywords):
                function = self._function(name, len(arguments), keywords)
                return self._apply(node, function, *map(inner, arguments))
        raise self._refusal(
            f"{ast.unparse(node)!r} is not allowed. Use x, numbers, + - * / % **, comparisons "
            "and functions by name."
        )

    def _function(self, name: str, count: int, keywords: list[ast.keyword]) -> Callable[..., Any]:
        if name in FUNCTIONS:
            function, expected = FUNCTIONS[name]
            if keywords or count != expected:
                raise self._refusal(
                    f"{name} takes {expected} unnamed argument{'s' * (expected > 1)}."
                )
            return function
        if name not in self._names:
            hint = suggest(name, sorted({*FUNCTIONS, *self._names}))
            raise self._refusal(f"There is no function {name!r}. {hint}")
        if count != 1:
            raise self._refusal(
                f"{name} takes one argument, and other values by name: {name}(x, KEY=1)."
            )
        activation = self._find(f"{name}({', '.join(map(ast.unparse, keywords))})")
        if activation.learn:
            raise self._refusal(
                f"{name} learns {', '.join(activation.learn)}, and a formula learns nothing. "
                f"Write {name}(x, learn=[]) to hold it still, or write a plugin."
            )
        return with_given_slope(activation)

    def _apply(self, node: ast.expr, function: Callable[..., Any], *terms: Term) -> Term:
        exponent = terms[1] if function is np.power else None
        if isinstance(exponent, float) and abs(exponent) > LARGEST_EXPONENT:
            raise self._refusal(f"An exponent may be at most {LARGEST_EXPONENT} in size.")
        if not all(isinstance(term, float) for term in terms):
            return lambda x: function(*(t if isinstance(t, float) else t(x) for t in terms))
        try:
            with np.errstate(all="ignore"):
                number = float(function(*terms))
        except OverflowError:
            number = math.inf
        if not math.isfinite(number):
            raise self._refusal(f"{ast.unparse(node)} is not a finite number.")
        return number


def _depth(root: ast.AST) -> int:
    """Found level by level, since recursion is what a deep tree would exhaust."""
    depth, level = 0, [root]
    while level:
        children = (child for node in level for child in ast.iter_child_nodes(node))
        depth, level = depth + 1, [c for c in children if isinstance(c, ast.expr | ast.keyword)]
    return depth


def _compare(tests: list[Callable[..., Any]], *sides: Any) -> Any:
    """1 where each test of a chain such as `0 < x < 1` holds, and 0 elsewhere."""
    holds = (test(a, b) for test, a, b in zip(tests, sides, sides[1:], strict=False))
    return np.where(functools.reduce(np.logical_and, holds), 1.0, 0.0)
