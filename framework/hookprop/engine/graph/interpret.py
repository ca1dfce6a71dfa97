"""What each operation means, said in NumPy. Traces are checked with it; nothing trains on it."""

import string
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.graph.arrays import shape_of, terms_of
from hookprop.engine.graph.expression import Expr, walk
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.views import View


def _expit(x: Any) -> Any:
    return np.exp(-np.logaddexp(0, -x))


def _tanh_softplus(x: Any) -> Any:
    return np.tanh(np.logaddexp(0, x))


def _special(name: str) -> Callable[..., Any]:
    def function(x: Any) -> Any:
        import scipy.special

        return getattr(scipy.special, name)(x)

    return function


# The elementwise operations that NumPy lacks under the same name.
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{name: _special(name) for name in ("erf", "erfc", "ndtr")},
    "fma": lambda a, b, c: a * b + c,
    "gate": lambda a, b: np.where(a == 0, 0, a * b),
    "chain": lambda a, b: np.where((a == 0) | (b == 0), 0, a * b),
    "stop_gradient": lambda x: x,
    "with_slope": lambda value, slope, x: value,
    "bell": lambda x, rate: np.exp(-rate * x * x),
    "expit": _expit,
    "expit_slope": lambda x: _expit(x) * _expit(-x),
    "tanh_slope": lambda x: np.cosh(x) ** -2,
    "tanh_softplus": _tanh_softplus,
    "tanh_softplus_slope": lambda x: np.cosh(np.logaddexp(0, x)) ** -2 * _expit(x),
}


def interpret(
    roots: Sequence[Expr],
    variables: Mapping[str, Any],
    noise: Callable[[Expr], Array] = lambda node: np.full(shape_of(node), 0.5),
) -> list[Array]:
    """The roots' values in float64. `variables` must hold "rows" if the graph counts them."""
    nodes = all_nodes(*roots)
    carries = [node for node in nodes if node.op == "carry"]
    values: dict[str, Any] = {node.key: np.zeros(shape_of(node)) for node in carries}
    # Each pass gets at least one more turn of a loop right, so the values soon stand still.
    for _ in range(1 + sum(node.value.loop.turns + 1 for node in carries)):
        with np.errstate(all="ignore"):
            for node in nodes:
                if node.op == "random":
                    values[node.key] = noise(node)
                elif node.op != "carry":
                    values[node.key] = _value(node, values, variables)
        moved = {node.key: _carried(node, values) for node in carries}
        if all(np.array_equal(values[key], new, equal_nan=True) for key, new in moved.items()):
            break
        values |= moved
    return [values[root.key] for root in roots]


def _carried(node: Expr, values: Mapping[str, Any]) -> Array:
    is_backward = node.value.loop.is_backward
    stacked: Array = np.roll(values[node.value.following.key], -1 if is_backward else 1, axis=0)
    stacked[-1 if is_backward else 0] = values[node.args[0].key]
    return stacked


def _value(node: Expr, values: Mapping[str, Any], variables: Mapping[str, Any]) -> Any:
    args = [values[arg.key] for arg in node.args]
    match node.op:
        case "constant":
            result = node.value
        case "variable":
            result = variables[node.value]
        case "array":
            result = node.value.values
        case "read":
            # Axes that only repeat are broadcast last, since merging other axes may have to copy.
            axes = [p if any(each.axis is not None for each in p) else () for p in node.value.axes]
            result = node.value._replace(axes=tuple(axes)).of(args[0])
        case "product":
            return args  # Multiplied as they are added up.
        case "add_up":
            result = np.zeros(shape_of(node))
            for (term, view), value in zip(terms_of(node), args, strict=True):
                _add_into(result, view, value if term.op == "product" else [value])
        case "largest":
            result = np.full(shape_of(node), -np.inf)
            np.maximum.at(result.reshape(-1), _places(node.value[0]), args[0])
        case "call":
            result = node.value.function(args[0].copy())
        case "fused" | "saved":
            formula, names = node.value
            known = {**variables, **dict(zip(names, args, strict=False))}
            steps: dict[str, Any] = {}
            for step in walk(formula):
                result = steps[step.key] = _value(step, steps, known)
        case _:
            result = (_FUNCTIONS.get(node.op) or getattr(np, node.op))(*args)
    result = np.asarray(result, float)
    return result if node.shape in (None, result.shape) else np.broadcast_to(result, node.shape)


def _places(view: View) -> Array:
    return view.of(np.arange(np.prod(view.source, dtype=int)).reshape(view.source))


def _add_into(total: Array, view: View, factors: Sequence[Array]) -> None:
    letters = string.ascii_letters[: len(view.parts)]
    sizes = [part.size for part in view.parts]
    kept = [(part,) for part in view.parts if part.axis is not None]
    result = "".join(
        c for c, part in zip(letters, view.parts, strict=True) if part.axis is not None
    )
    operands = [np.broadcast_to(factor, view.shape).reshape(sizes) for factor in factors]
    sums = np.einsum(f"{','.join([letters] * len(operands))}->{result}", *operands)
    np.add.at(total.reshape(-1), _places(view._replace(axes=tuple(kept))), sums)
