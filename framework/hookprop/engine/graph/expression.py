"""Tracing: call a NumPy function with an `Expr` and it returns its own formula."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

COMPARISONS = frozenset({"less", "less_equal", "equal", "not_equal"})
REDUCTIONS = frozenset({"sum", "max"})


class Untraceable(TypeError):
    """The function did something that has no formula. The message names the operation."""


class Expr(NDArrayOperatorsMixin):
    """One operation and its operands. It stands for a row of numbers, or for one number.

    `key` is a digest of the whole formula, so equal formulas share work and cache entries.
    Truth values are the numbers 0 and 1.
    """

    __slots__ = ("args", "key", "op", "value")
    vocabulary: ClassVar[Any]  # What each NumPy function stands for. `engine` fills it in.

    def __init__(self, op: str, args: tuple["Expr", ...] = (), value: Any = None) -> None:
        self.op, self.args, self.value = op, args, value
        text = " ".join([op, repr(value), *(arg.key for arg in args)])
        self.key: str = hashlib.blake2b(text.encode(), digest_size=16).hexdigest()

    def __repr__(self) -> str:
        return f"Expr({self.op} {self.key})"

    def is_constant(self, value: float | None = None) -> bool:
        return self.op == "constant" and (value is None or self.value == value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return self.vocabulary.trace_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self.vocabulary.trace_function(function.__name__, args, options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in {"sum", "mean", "max", "min", "clip", "astype", "copy"}:
            raise Untraceable(f"`.{name}`")
        return lambda *args, **given: self.vocabulary.trace_function(name, (self, *args), given)

    def __bool__(self) -> NoReturn:
        raise Untraceable("a Python `if`, `and`, `max` or `min` on the input (use np.where)")

    def __float__(self) -> NoReturn:
        raise Untraceable("float() or a function of the `math` module (use its NumPy twin)")

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise Untraceable("conversion to an array, such as np.asarray or np.vectorize")

    def __getitem__(self, *index: Any) -> NoReturn:
        raise Untraceable("indexing, such as x[x > 0] (use np.where)")

    __setitem__ = __getitem__


def constant(value: float) -> Expr:
    return Expr("constant", value=float(value))


def variable(name: str) -> Expr:
    return Expr("variable", value=name)


def as_expr(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    array = np.asarray(value)
    if array.dtype.kind not in "biuf":
        raise Untraceable(f"a value that is not a real number ({value!r})")
    if array.size != 1:
        raise Untraceable(f"an array of {array.size} numbers where one number is expected")
    return constant(array.item())


_FOLDABLE = COMPARISONS | {
    "add", "subtract", "multiply", "divide", "negative", "absolute", "maximum", "minimum",
}  # fmt: skip


def apply(op: str, *operands: Any) -> Expr:
    """Build one operation, dropping work that changes no bit of a non-zero result."""
    args = tuple(as_expr(operand) for operand in operands)
    if op in _FOLDABLE and all(arg.is_constant() for arg in args):
        with np.errstate(all="ignore"):
            return constant(getattr(np, op)(*(arg.value for arg in args)))
    match op, args:
        case "add" | "subtract", (a, b) if b.is_constant(0):
            return a
        case "add", (a, b) if a.is_constant(0):
            return b
        case "multiply" | "divide", (a, b) if b.is_constant(1):
            return a
        case "multiply", (a, b) if a.is_constant(1):
            return b
        case "negative", (a,) if a.op == "negative":
            return a.args[0]
        case "where", (condition, a, b) if condition.is_constant() or a.key == b.key:
            return b if condition.is_constant(0) else a
    return Expr(op, args)


def walk(*roots: Expr, stop_at: frozenset[str] = frozenset()) -> Iterator[Expr]:
    """Every distinct node, operands first. Operands of the operations in `stop_at` are skipped."""
    seen: set[str] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            yield node
        elif node.key not in seen:
            seen.add(node.key)
            stack.append((node, True))
            if node.op not in stop_at:
                stack.extend((arg, False) for arg in reversed(node.args))


def rewrite(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Rebuild a formula from its leaves up, passing each rebuilt node through `rule`."""
    done: dict[str, Expr] = {}
    for node in walk(root):
        args = [done[arg.key] for arg in node.args]
        unchanged = all(new is old for new, old in zip(args, node.args, strict=True))
        done[node.key] = rule(node if unchanged else apply(node.op, *args))
    return done[root.key]


def substitute(root: Expr, values: Mapping[str, Expr]) -> Expr:
    return rewrite(root, lambda n: values.get(n.value, n) if n.op == "variable" else n)


def variables(*roots: Expr) -> set[str]:
    return {node.value for node in walk(*roots) if node.op == "variable"}


def mixes_units(root: Expr) -> bool:
    """Whether the formula looks along the row, as softmax does."""
    return any(node.op in REDUCTIONS for node in walk(root))


def is_per_row(root: Expr) -> bool:
    """Whether the formula is one number for a row, rather than one for each unit."""
    nodes = walk(root, stop_at=REDUCTIONS)
    return all(node.op != "variable" or node.value == "width" for node in nodes)


def stop_gradient(x: Any) -> Any:
    """`x` unchanged, but treated as a constant when the formula is differentiated."""
    return apply("stop_gradient", x) if isinstance(x, Expr) else x
