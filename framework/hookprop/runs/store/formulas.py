"""An activation apart from any network, as a saved graph that figures and tools can call."""

import inspect
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.components.checking import FEW_ROWS
from hookprop.components.nonlinearity import Nonlinearity
from hookprop.components.records import Activation
from hookprop.components.tracing import activate, shape_for
from hookprop.engine.graph.arrays import graft
from hookprop.engine.graph.expression import ROW_COUNT, Expr, substitute, variable
from hookprop.engine.graph.interpret import interpret
from hookprop.engine.graph.views import RowCount, Shape
from hookprop.engine.trace.array import Traced, as_traced, combine
from hookprop.engine.trace.session import tracing
from hookprop.errors import HookpropError
from hookprop.runs.store.graph_checks import require, whole
from hookprop.runs.store.graphs import LARGEST_SIZE, GraphReader, write_graph

ROWS = 4


def _variables(learn: Iterable[str], per: str, rows: int, width: int | None) -> dict[str, Any]:
    """Their shapes. Without a `width`, the formula is of single numbers."""
    shapes: dict[str, Shape] = {"x": (RowCount(rows), width or 1)}
    shapes |= {f"learned {name}": (width or 1 if per == "unit" else 1,) for name in learn}
    return shapes if width else dict.fromkeys(shapes)


def _on_rows(activation: Activation, rows: int, width: int) -> Expr:
    with tracing(rows, float):
        shapes = _variables(activation.learn, activation.per, rows, width)
        x, *learned = (Traced(variable(name, shape)) for name, shape in shapes.items())
        return activate(activation, x, dict(zip(activation.learn, learned, strict=True))).array


def write_formula(
    activation: Activation, traced: Nonlinearity, constants: dict[str, Array], width: int | None
) -> dict[str, Any]:
    """One that mixes units is saved for one `width`. Its `rows` are null if any number will do."""
    roots, rows = [traced.value, *([traced.slope] if activation.derivative else [])], None
    if not traced.mixes_units:
        width = None
    else:
        width = width or shape_for(activation)[-1]
        try:
            roots = [_on_rows(activation, ROWS, width)]
            rows = ROWS if _on_rows(activation, ROWS + 1, width).key != roots[0].key else None
        except (HookpropError, ValueError, IndexError):  # In its layer it had more axes.
            roots, rows, width = [traced.value], FEW_ROWS, shape_for(activation)[-1]
    learn = {each.name: each.initial for each in traced.learned}
    graph = write_graph(roots, constants)
    return {"graph": graph, "learn": learn, "per": activation.per, "rows": rows, "width": width}


class SavedFormula:
    """A function of `x` and of the learned values, on real arrays and on stand-ins alike."""

    def __init__(
        self, saved: Mapping[str, Any], constants: Mapping[str, Array], root: int = 0
    ) -> None:
        self._saved, self._constants, self._root = saved, constants, root
        self._defaults = {name: float(value) for name, value in saved["learn"].items()}
        self._rows, self._width = (
            saved[name] and whole(saved[name], 1, LARGEST_SIZE) for name in ("rows", "width")
        )
        require(saved["per"] in ("layer", "unit"), "learns neither per layer nor per unit")
        kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
        learned = (inspect.Parameter(name, kind, default=v) for name, v in self._defaults.items())
        self.__signature__ = inspect.Signature([inspect.Parameter("x", kind), *learned])
        self._graph(self._rows or ROWS)  # A damaged one fails here, while its file is being read.

    def _graph(self, rows: int) -> tuple[Expr, dict[str, Any]]:
        shapes = _variables(self._defaults, self._saved["per"], rows, self._width)
        roots = GraphReader(rows, shapes, self._constants).read(self._saved["graph"])
        root = roots[self._root]
        require((root.shape is None) == (not self._width), "has a formula of the wrong shape")
        return root, shapes

    def __call__(self, x: Any, **learned: Any) -> Any:
        values = [x, *(learned.get(name, default) for name, default in self._defaults.items())]
        return self._of_rows(x, values) if self._width else self._of_numbers(x, values)

    def _of_numbers(self, x: Any, values: list[Any]) -> Any:
        root, names = self._graph(ROWS)
        if isinstance(x, Traced):
            return combine(lambda *xs: substitute(root, dict(zip(names, xs, strict=True))), *values)
        (result,) = interpret([root], dict(zip(names, values, strict=True)))
        return result + np.zeros(np.shape(x))

    def _of_rows(self, x: Any, values: list[Any]) -> Any:
        shape = x.sizes if isinstance(x, Traced) else np.shape(x)
        if len(shape) != 2 or shape != (self._rows or shape[0], self._width):
            rows = self._rows or "rows"
            raise ValueError(f"It was saved for arrays of the shape ({rows}, {self._width}).")
        root, shapes = self._graph(int(shape[0]))
        arrays = {
            name: value if name == "x" else value + np.zeros(shapes[name])
            for name, value in zip(shapes, values, strict=True)
        }
        if isinstance(x, Traced):
            return Traced(graft(root, {name: as_traced(a).array for name, a in arrays.items()}))
        return interpret([root], arrays | {ROW_COUNT.value: shape[0]})[0].copy()
