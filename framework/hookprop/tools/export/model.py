"""Trained networks, with their preprocessing, as an ONNX model."""

import json
from typing import Any

import numpy as np
from onnx import TensorProto, helper

import hookprop
from hookprop import Networks
from hookprop.tools.export.categories import one_hot
from hookprop.tools.export.graph import Graph
from hookprop.tools.export.network import mean_outputs

# Each is an opset and its version of the file format: as old as will do, to suit more runtimes.
VERSIONS, VERSIONS_WITH_CATEGORIES = (18, 8), (20, 9)


def _scaled_numbers(graph: Graph, x: str, fitted: hookprop.data.Preprocessing) -> str:
    if not fitted.scaler.changes_nothing:
        x = graph.node("Cast", x, to=TensorProto.DOUBLE)
        x = graph.node("Sub", x, graph.constant(fitted.scaler.mean, float))
        x = graph.node("Div", x, graph.constant(fitted.scaler.divisor, float))
        x = graph.node("Cast", x, to=TensorProto.FLOAT)
    if fitted.is_of_table:
        x = graph.node("Where", graph.node("IsNaN", x), graph.constant(0), x)
    return x


def _encoded_inputs(graph: Graph, x: str, fitted: hookprop.data.Preprocessing) -> str:
    """The raw columns, filled, scaled and one-hot as in training."""
    parts = [_scaled_numbers(graph, x, fitted)] if fitted.numbers else []
    for index, column in enumerate(fitted.categories):
        texts = graph.node("Gather", "categories", graph.constant([index], np.int64), axis=1)
        parts.append(one_hot(graph, texts, column, fitted))
    return graph.node("Concat", *parts, axis=1)


def build_model(network: Networks, fitted: hookprop.data.Preprocessing | None) -> Any:
    graph = Graph()
    notes: dict[str, Any] = {}
    row = (len(fitted.numbers),) if fitted and fitted.is_of_table else network.input_shape
    inputs = {"x": (TensorProto.FLOAT, row)}
    x = graph.node("Flatten", "x") if len(row) > 1 else "x"
    signal = mean_outputs(graph, network, _encoded_inputs(graph, x, fitted) if fitted else x)
    if fitted:
        inputs["categories"] = TensorProto.STRING, (len(fitted.categories),)
        notes = {"x": fitted.numbers, "categories": [each.name for each in fitted.categories]}
        if fitted.labels:
            notes["labels"] = fitted.labels
        if not fitted.target_scaler.changes_nothing:
            signal = graph.node("Mul", signal, graph.constant(fitted.target_scaler.spread))
            signal = graph.node("Add", signal, graph.constant(fitted.target_scaler.mean))
    if len(answer := network.shapes[-1]) > 1:
        signal = graph.node("Reshape", signal, graph.integers([-1, *answer]))
    graph.node("Identity", signal, name="outputs")
    opset, ir_version = VERSIONS_WITH_CATEGORIES if notes.get("categories") else VERSIONS

    def port(name: str, kind: int, shape: tuple[int, ...]) -> Any:
        return helper.make_tensor_value_info(name, kind, ["rows", *shape])

    model = helper.make_model(
        graph.finished(
            "network",
            [port(name, kind, shape) for name, (kind, shape) in inputs.items() if all(shape)],
            [port("outputs", TensorProto.FLOAT, answer)],
        ),
        opset_imports=[helper.make_opsetid("", opset)],
        ir_version=ir_version,
        producer_name="hookprop",
    )
    helper.set_model_props(model, {name: json.dumps(values) for name, values in notes.items()})
    return model
