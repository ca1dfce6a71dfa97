"""An ONNX graph, written node by node or from a traced formula."""

import collections
import hashlib
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

import hookprop

OPERATORS = {
    "add": "Add", "subtract": "Sub", "multiply": "Mul", "divide": "Div", "negative": "Neg",
    "absolute": "Abs", "sqrt": "Sqrt", "power": "Pow", "floor": "Floor", "rint": "Round",
    "maximum": "Max", "minimum": "Min", "exp": "Exp", "log": "Log", "sin": "Sin", "cos": "Cos",
    "tan": "Tan", "arcsin": "Asin", "arccos": "Acos", "arctan": "Atan", "sinh": "Sinh",
    "cosh": "Cosh", "arcsinh": "Asinh", "arccosh": "Acosh", "arctanh": "Atanh",
    "stop_gradient": "Identity", "copy": "Identity",
}  # fmt: skip
COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}


class Graph:
    """Collects nodes and constants, and writes nothing twice. Methods return their result's name.

    The body of a loop is a graph with an `outer` one, whose names it can use.
    """

    def __init__(self, outer: "Graph | None" = None) -> None:
        self.nodes: list[Any] = []
        self.constants: dict[object, Any] = outer.constants if outer else {}
        self._numbers: itertools.count[int] = outer._numbers if outer else itertools.count()
        self._written: collections.ChainMap[str, str] = (
            outer._written.new_child() if outer else collections.ChainMap()
        )
        self._truths: dict[str, str] = {}  # The booleans that some floats were cast from.

    def new_name(self, kind: str) -> str:
        return f"{kind.lower()}_{next(self._numbers)}"

    def constant(self, values: Any, dtype: Any = np.float32, name: str = "") -> str:
        with np.errstate(over="ignore"):
            array = np.array(values, dtype, order="C")
        key = name or (array.dtype, array.shape, hashlib.blake2b(array.data).digest())
        if key not in self.constants:
            self.constants[key] = numpy_helper.from_array(array, name or self.new_name("constant"))
        return str(self.constants[key].name)

    def integers(self, values: Iterable[int] | int) -> str:
        return self.constant(values, np.int64)

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        key = repr((operator, inputs, name, attributes))
        if key not in self._written:
            self._written[key] = name = name or self.new_name(operator)
            self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return self._written[key]

    def distinct(self, values: str) -> tuple[str, str]:
        """The distinct values, and the place among them of each one given."""
        names = [self.new_name(part) for part in ("distinct", "firsts", "places")]
        self.nodes.append(helper.make_node("Unique", [values], names))
        return names[0], names[2]

    def formula(self, formula: hookprop.formulas.Expr, variables: Mapping[str, str]) -> str:
        """An elementwise formula. Each variable is given as the name of a node."""
        formula = hookprop.formulas.in_basic_operations(formula)
        names: dict[str, str] = {}
        for step in hookprop.formulas.walk(formula):
            if step.op == "constant":
                names[step.key] = self.constant(step.value)
            elif step.op == "variable":
                names[step.key] = variables[step.value]
            else:
                names[step.key] = self._operation(step.op, [names[arg.key] for arg in step.args])
        return names[formula.key]

    def _operation(self, operation: str, args: list[str]) -> str:
        if operation == "where":
            truths = self._truths.get(args[0]) or self.node("Cast", args[0], to=TensorProto.BOOL)
            return self.node("Where", truths, *args[1:])
        if operation == "fma":  # A double holds the product of two floats exactly.
            a, b, c = (self.node("Cast", arg, to=TensorProto.DOUBLE) for arg in args)
            total = self.node("Add", self.node("Mul", a, b), c)
            return self.node("Cast", total, to=TensorProto.FLOAT)
        if operation in COMPARISONS:
            truths = self.node(COMPARISONS[operation], *args)
            numbers = self.node("Cast", truths, to=TensorProto.FLOAT)
            self._truths[numbers] = truths
            return numbers
        return self.node(OPERATORS[operation], *args)

    def finished(self, name: str, inputs: list[Any], outputs: list[Any]) -> Any:
        """As ONNX's own record, without the nodes that no output needs."""
        needed, kept = {port.name for port in outputs}, []
        for node in reversed(self.nodes):
            if not needed.isdisjoint(node.output):
                kept.append(node)
                inner = [each for attribute in node.attribute for each in attribute.g.node]
                needed.update(*(each.input for each in (node, *inner)))
        is_outermost = len(self._written.maps) == 1
        constants = [c for c in self.constants.values() if is_outermost and c.name in needed]
        return helper.make_graph(kept[::-1], name, inputs, outputs, constants)
