"""The nodes of a graph, and the elementwise formulas that are made of them."""

import functools
import hashlib
import operator
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, ClassVar, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from hookprop.engine.graph.views import Shape, merge_shapes

COMPARISONS = frozenset({"less", "less_equal", "equal", "not_equal"})
CONSTANT = "#"  # In a kernel, the variables "#0", "#1" and so on hold finite constants.


class Untraceable(TypeError):
    """The function did something that has no formula. The message names the operation."""


class Expr(NDArrayOperatorsMixin):
    """One operation and its operands. NumPy's elementwise functions build further ones from it.

    With a `shape` it stands for an array. Without, it stands for one number, which an elementwise
    operation repeats as needed; all its other operands have one shape. Truth values are 0 and 1.
    `key` is a digest of all that the node depends on, so equal nodes share work and cache entries.
    """

    __slots__ = ("args", "key", "op", "shape", "value")
    vocabulary: ClassVar[Any]  # What each NumPy function stands for. `engine` fills it in.

    def __init__(
        self, op: str, args: tuple["Expr", ...] = (), value: Any = None, shape: Shape | None = None
    ) -> None:
        self.op, self.args, self.value, self.shape = op, args, value, shape
        text = " ".join([op, repr(value), repr(shape), *[arg.key for arg in args]])
        self.key: str = hashlib.blake2b(text.encode(), digest_size=16).hexdigest()

    def __repr__(self) -> str:
        return f"Expr({self.op} {self.key})"

    def is_constant(self, value: float | None = None) -> bool:
        return self.op == "constant" and (value is None or self.value == value)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *args: Any, **options: Any) -> Any:
        return self.vocabulary.trace_ufunc(ufunc, method, args, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return self.vocabulary.trace_function(function.__name__, args, options)

    def __array__(self, *args: Any, **options: Any) -> NoReturn:
        raise TypeError("A formula has no numbers until it is compiled or interpreted.")

    def __bool__(self) -> NoReturn:
        raise TypeError("A formula is neither true nor false. Compare it with None, or by key.")


def constant(value: float) -> Expr:
    return Expr("constant", value=float(value))


def variable(name: str, shape: Shape | None = None) -> Expr:
    return _number(name) if shape is None else Expr("variable", value=name, shape=shape)


@functools.lru_cache(1024)
def _number(name: str) -> Expr:
    return Expr("variable", value=name)


ZERO, ONE = constant(0), constant(1)
ROW_COUNT = variable("rows")  # Of the batch at hand, so that a short batch needs no other code.


def as_expr(value: Any) -> Expr:
    if isinstance(value, Expr):
        return value
    if type(value) in (float, int):
        return constant(value)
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
    args = tuple(map(as_expr, operands))
    if op in _FOLDABLE and all(map(Expr.is_constant, args)):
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
    return Expr(op, args, shape=merge_shapes([arg.shape for arg in args]))


def walk(
    *roots: Expr, operands: Callable[[Expr], Iterable[Expr]] = operator.attrgetter("args")
) -> Iterator[Expr]:
    """Every distinct node, after its `operands`."""
    seen: set[str] = set()
    path: list[Expr] = []
    waiting = [iter(roots)]  # The roots, then the operands of each node on the path.
    while waiting:
        for node in waiting[-1]:
            if node.key not in seen:
                seen.add(node.key)
                path.append(node)
                waiting.append(iter(operands(node)))
                break
        else:
            waiting.pop()
            if path:
                yield path.pop()


def rewrite(root: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Rebuild an elementwise formula from its leaves up, passing each node through `rule`."""
    done: dict[str, Expr] = {}
    for node in walk(root):
        args = [done[arg.key] for arg in node.args]
        unchanged = all(map(operator.is_, args, node.args))
        done[node.key] = rule(node if unchanged else apply(node.op, *args))
    return done[root.key]


def substitute(root: Expr, values: Mapping[str, Expr]) -> Expr:
    return rewrite(root, lambda n: values.get(n.value, n) if n.op == "variable" else n)


def variables(*roots: Expr) -> set[str]:
    return {node.value for node in walk(*roots) if node.op == "variable"}
