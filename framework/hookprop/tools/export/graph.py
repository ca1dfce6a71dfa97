"""An ONNX graph, written node by node or from a traced formula."""

from collections.abc import Mapping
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
    "stop_gradient": "Identity",
}  # fmt: skip
COMPARISONS = {"less": "Less", "less_equal": "LessOrEqual", "equal": "Equal"}
REDUCTIONS = {"sum": "ReduceSum", "max": "ReduceMax"}


class Graph:
    """Collects nodes and constants. Every method returns the name of its result."""

    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        name = f"constant_{len(self.constants)}"
        with np.errstate(over="ignore"):
            self.constants.append(numpy_helper.from_array(np.array(values, dtype), name))
        return name

    def node(self, operator: str, *inputs: str, name: str = "", **attributes: Any) -> str:
        name = name or f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [name], **attributes))
        return name

    def distinct(self, values: str) -> tuple[str, str]:
        """The distinct values, and the place among them of each one given."""
        names = [f"{part}_{len(self.nodes)}" for part in ("distinct", "firsts", "places")]
        self.nodes.append(helper.make_node("Unique", [values], names))
        return names[0], names[2]

    def formula(self, formula: Any, variables: Mapping[str, Any]) -> str:
        """Each variable is given as a node's name or as numbers."""
        formula = hookprop.formulas.in_basic_operations(formula)
        names: list[str] = []
        for operation, *operands in hookprop.formulas.steps(formula):
            if operation in ("constant", "variable"):
                value = variables[operands[0]] if operation == "variable" else operands[0]
                names.append(value if isinstance(value, str) else self.constant(value))
            else:
                names.append(self._operation(operation, [names[place] for place in operands]))
        return names[-1]

    def _operation(self, operation: str, args: list[str]) -> str:
        if operation == "where":
            return self.node("Where", self.node("Cast", args[0], to=TensorProto.BOOL), *args[1:])
        if operation == "fma":  # A double holds the product of two floats exactly.
            a, b, c = (self.node("Cast", arg, to=TensorProto.DOUBLE) for arg in args)
            total = self.node("Add", self.node("Mul", a, b), c)
            return self.node("Cast", total, to=TensorProto.FLOAT)
        if operation in COMPARISONS:
            return self.node("Cast", self.node(COMPARISONS[operation], *args), to=TensorProto.FLOAT)
        if operation in REDUCTIONS:
            return self.node(REDUCTIONS[operation], *args, self.constant([-1], np.int64))
        return self.node(OPERATORS[operation], *args)
