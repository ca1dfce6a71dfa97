"""The operations on whole arrays. Together with the elementwise ones, they are all there are.

    variable, array, random   sources: data and parameters, constants, and noise from 0 to 1
    read                      a view of its operand
    add_up                    the reverse of `read`: adds each element into its place in a view
    largest                   the same, keeping the maximum
    product                   two operands multiplied, as a term of `add_up`
    carry                     a loop's state before each turn (see `loops`)
    call                      an elementwise function that runs in Python

A sum is `add_up` through a broadcast. Padding and joining are `add_up` through slices, and a matrix
product or a convolution is `add_up` of a `product` of two reads.
"""

import hashlib
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph import views
from hookprop.engine.graph.expression import Expr, apply, substitute, variables, walk
from hookprop.engine.graph.views import Shape, View, merge_shapes

SOURCES = frozenset({"variable", "array", "random"})
REDUCTIONS = frozenset({"add_up", "largest"})
_ON_ARRAYS = SOURCES | REDUCTIONS | {"read", "product", "carry", "call", "saved"}


class Term(NamedTuple):
    """An array with the shape of a view, to be added into the view's source."""

    value: Expr
    view: View


class Numbers:
    """A constant array, which a key knows by its digest."""

    def __init__(self, values: Array) -> None:
        self.values = np.array(values, float, order="C")
        self._digest = hashlib.blake2b(self.values.tobytes(), digest_size=16).hexdigest()

    def __repr__(self) -> str:
        return self._digest


class PythonFunction:
    """A function of an array, which a key knows by its address."""

    def __init__(self, function: Callable[[Array], Array]) -> None:
        self.function = function


def is_elementwise(node: Expr) -> bool:
    """Whether it is an array whose every element follows from those of its operands."""
    return node.shape is not None and node.op not in _ON_ARRAYS


def shape_of(node: Expr) -> Shape:
    if node.shape is None:
        raise AssertionError(f"{node} is one number, where an array is needed.")
    return node.shape


def array(values: Array) -> Expr:
    return Expr("array", value=Numbers(values), shape=values.shape)


def random(number: int, shape: Shape) -> Expr:
    """Uniform numbers, fresh at each step. Each `number` of a graph has a stream of its own."""
    return Expr("random", value=number, shape=shape)


def call(function: PythonFunction, x: Expr) -> Expr:
    """It has no slope, unless `with_slope` gives it one."""
    return Expr("call", (x,), function, shape_of(x))


def with_slope(value: Expr, slope: Expr, x: Expr) -> Expr:
    """`value`, which must treat `x` as a constant, with a given slope along `x`."""
    return apply("with_slope", value, slope, x)


def filled(x: Expr, shape: Shape) -> Expr:
    """An array of this shape, even if `x` is one number."""
    return x if x.shape is not None else Expr("copy", (x,), shape=shape)


def own_copy(name: str, x: Expr, shape: Shape | None = None) -> Expr:
    """A copy that nothing else in the graph uses."""
    return Expr("copy", (x,), name, x.shape if shape is None else shape)


def read(x: Expr, view: View) -> Expr:
    if x.shape is None:
        return x
    if x.op == "read" and (composed := views.compose(view, x.value)) is not None:
        x, view = x.args[0], composed
    if repr(view.source) != repr(x.shape):  # They may disagree on which axis is of rows.
        view = view._replace(source=shape_of(x))
    return x if view.is_identity else Expr("read", (x,), view, view.shape)


def reshape(x: Expr, shape: Shape) -> Expr:
    if x.shape is None or x.shape == shape:
        return x
    merge, split = views.reshaping(x.shape, shape)
    return read(read(x, merge), split)


def add_up(*terms: Term) -> Expr:
    """An array that is zero, but for what the terms add."""
    (value, view), *others = terms
    if not others and view.is_identity and value.op != "product":
        return value
    values, places = zip(*terms, strict=True)
    return Expr("add_up", values, places, view.source)


def largest(term: Term) -> Expr:
    """The term's view must be a broadcast."""
    if term.value.shape is None or term.view.is_identity:
        return term.value
    return Expr("largest", (term.value,), (term.view,), term.view.source)


def terms_of(node: Expr) -> list[Term]:
    return list(map(Term, node.args, node.value))


def reducing(shape: Shape, axes: Collection[int], keepdims: bool = False) -> View:
    """The view through which an array of this shape is summed over some axes."""
    kept = [axis for axis in range(len(shape)) if keepdims or axis not in axes]
    return views.spread(tuple(1 if axis in axes else shape[axis] for axis in kept), shape, kept)


def product(a: Expr, b: Expr) -> Expr:
    """`a * b`, for `add_up` alone, which then needs no room for the single products."""
    if a.shape is None or b.shape is None:
        return apply("multiply", a, b)
    return Expr("product", (a, b), shape=merge_shapes([a.shape, b.shape]))


def graft(root: Expr, arrays: Mapping[str, Expr]) -> Expr:
    """A graph without loops, with these arrays in place of the variables of their names."""
    done: dict[str, Expr] = {}
    for node in walk(root):
        args = tuple(done[arg.key] for arg in node.args)
        if node.op == "variable":
            done[node.key] = arrays.get(node.value, node)
        elif node.op == "read":
            done[node.key] = read(args[0], node.value)
        else:
            done[node.key] = Expr(node.op, args, node.value, node.shape) if args else node
    return done[root.key]


def rearranged(root: Expr, rearrange: Callable[[Expr], Expr]) -> Expr:
    """A view of an elementwise formula as the formula of views, so that nothing need be stored."""
    done: dict[str, Expr] = {}
    for node in walk(root, operands=lambda node: node.args if is_elementwise(node) else ()):
        if node.op == "copy":
            done[node.key] = done[node.args[0].key]
        elif is_elementwise(node):
            done[node.key] = apply(node.op, *(done[arg.key] for arg in node.args))
        else:
            done[node.key] = rearrange(node)
    return done[root.key]


def fused(formula: Expr, operands: Mapping[str, Expr]) -> Expr:
    """A formula of named operands as one node, so that its steps are never stored on their own."""
    formula = substitute(formula, {name: x for name, x in operands.items() if x.shape is None})
    names = tuple(sorted(variables(formula) & operands.keys()))
    if not names:
        return formula
    if formula.op == "variable":
        return operands[formula.value]
    args = tuple(operands[name] for name in names)
    return Expr("fused", args, (formula, names), merge_shapes(arg.shape for arg in args))


def saved(node: Expr, beside: Expr) -> Expr:
    """A `fused` node that is computed and stored along with another, whose work it shares."""
    return Expr("saved", (*node.args, beside), node.value, node.shape)
