"""Trained networks, with their preprocessing, as an ONNX model."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper

import hookprop
from hookprop import HookpropError, Networks
from hookprop.tools.export.categories import one_hot
from hookprop.tools.export.graph import Graph

# Each is an opset and its version of the file format: as old as will do, to suit more runtimes.
VERSIONS, VERSIONS_WITH_CATEGORIES = (18, 8), (20, 9)


def _scaled_numbers(graph: Graph, fitted: hookprop.data.Preprocessing) -> str:
    x = "x"
    if not fitted.scaler.changes_nothing:
        x = graph.node("Cast", x, to=TensorProto.DOUBLE)
        x = graph.node("Sub", x, graph.constant(fitted.scaler.mean, float))
        x = graph.node("Div", x, graph.constant(fitted.scaler.divisor, float))
        x = graph.node("Cast", x, to=TensorProto.FLOAT)
    if fitted.is_of_table:
        x = graph.node("Where", graph.node("IsNaN", x), graph.constant(0), x)
    return x


def _encoded_inputs(graph: Graph, fitted: hookprop.data.Preprocessing) -> str:
    """The raw columns, filled, scaled and one-hot as in training."""
    parts = [_scaled_numbers(graph, fitted)] if fitted.numbers else []
    for index, column in enumerate(fitted.categories):
        texts = graph.node("Gather", "categories", graph.constant([index], np.int64), axis=1)
        parts.append(one_hot(graph, texts, column, fitted))
    return graph.node("Concat", *parts, axis=1)


def _layers(graph: Graph, network: Networks, signal: str) -> str:
    """All the networks side by side, as (seeds, rows, units), and then their mean."""
    for index, activation in enumerate(network.activations):
        traced = hookprop.formulas.trace(activation)
        if traced.in_python:
            raise HookpropError(
                f"The activation {activation.name!r} runs in Python, so ONNX cannot hold it. "
                "Write it with elementwise NumPy functions."
            )
        product = graph.node("MatMul", signal, graph.constant(network.weights[index]))
        sums = graph.node("Add", product, graph.constant(network.biases[index][:, None]))
        learned = {p.variable: network.learned[index][p.name][:, None] for p in traced.learned}
        value = graph.formula(
            traced.value, {"x": sums, "width": network.sizes[index + 1], **learned}
        )
        signal = graph.node("Expand", value, graph.node("Shape", sums))
    return graph.node("ReduceMean", signal, graph.constant([0], np.int64), keepdims=0)


def build_model(network: Networks, fitted: hookprop.data.Preprocessing | None) -> Any:
    graph = Graph()
    notes: dict[str, Any] = {}
    inputs = {"x": (TensorProto.FLOAT, len(fitted.numbers) if fitted else network.sizes[0])}
    signal = _layers(graph, network, _encoded_inputs(graph, fitted) if fitted else "x")
    if fitted:
        inputs["categories"] = TensorProto.STRING, len(fitted.categories)
        notes = {"x": fitted.numbers, "categories": [each.name for each in fitted.categories]}
        if fitted.labels:
            notes["labels"] = fitted.labels
        if not fitted.target_scaler.changes_nothing:
            signal = graph.node("Mul", signal, graph.constant(fitted.target_scaler.spread))
            signal = graph.node("Add", signal, graph.constant(fitted.target_scaler.mean))
    graph.node("Identity", signal, name="outputs")
    opset, ir_version = VERSIONS_WITH_CATEGORIES if notes.get("categories") else VERSIONS

    def port(name: str, kind: int, columns: int) -> Any:
        return helper.make_tensor_value_info(name, kind, ["rows", columns])

    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "network",
            [port(name, kind, columns) for name, (kind, columns) in inputs.items() if columns],
            [port("outputs", TensorProto.FLOAT, network.sizes[-1])],
            graph.constants,
        ),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=ir_version,
        producer_name="hookprop",
    )
    helper.set_model_props(model, {name: json.dumps(values) for name, values in notes.items()})
    return model
