"""The migration from format 1, which version 0.1.0 wrote. All its networks are dense stacks.

Each function takes what was read, and gives the same in today's form. No file is changed.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hookprop.arrays import Array

Arrays = dict[str, Array]
Facts = dict[str, Any]
MOVED_MODULES = {"hookprop.tabular.figures": "hookprop.tools.tables.figures"}


def weights(arrays: Arrays, facts: Facts) -> tuple[Arrays, Facts]:
    """A weights file named only the activations. The layers follow from the matrices."""
    if "layers" in facts:
        return arrays, facts
    places = range(len(facts["activations"]))
    matrices = [arrays[f"{place}.weights"] for place in places]
    sizes = [matrices[0].shape[1], *(matrix.shape[2] for matrix in matrices)]
    renamed = {f"{place}.probe": f"{place}.probe-values" for place in places}
    described = {
        "layers": [{"units": size} for size in sizes[1:-1]],
        "activations": [
            {"label": label, "is_registered": True, "formula": None}
            for label in facts["activations"]
        ],
        "shapes": [[size] for size in sizes],
        "bias": True,
        "batch_size": 32,  # No dense layer depends on it.
        "parameters": [name for name in arrays if name[0].isdigit() and name not in renamed],
        "memories": [],
        "graph": None,
        "takes_labels": False,
        "class_weights": None,
        "is_weighted": False,
    }
    return {renamed.get(name, name): a for name, a in arrays.items()}, facts | described


def options(saved: Mapping[str, Any], inputs: int) -> Facts:
    """A training's options had no `input_shape` and no `bias`."""
    return {**saved, "input_shape": [inputs], "bias": True} | dict(saved)


def checkpoint(arrays: Arrays, facts: Facts, inputs: int) -> tuple[Arrays, Facts]:
    """It held a film's moments beside the snapshot."""
    moments = {
        "state/Camera#0/" + name.removeprefix("moments/").replace("/", " "): array
        for name, array in arrays.items()
        if name.startswith("moments/")
    }
    in_force = options(facts["options"], inputs)
    added = {"options": in_force, "order": [*facts["order"], *moments], "inputs": {}}
    return arrays | moments, facts | added


def snapshot(saved: Mapping[str, Array], learned: Sequence[Mapping[str, Array]]) -> Arrays:
    """The optimizer's state was one matrix a layer, such as "optimizer/0.mean".

    It had the weights' rows, then one for the biases, then one for each of the layer's `learned`
    values. A value that the whole layer shares was in the first column.
    """
    arrays = dict(saved)
    for place, values in enumerate(learned):
        prefix = f"optimizer/{place}."
        for name, matrix in saved.items():
            memory = name.removeprefix(prefix)
            if "." in memory or memory == name or np.ndim(matrix) != 3:
                continue
            inputs = matrix.shape[1] - 1 - len(values)
            if inputs > 0:
                arrays[f"{prefix}weights.{memory}"] = matrix[:, :inputs]
                arrays[f"{prefix}biases.{memory}"] = matrix[:, inputs]
                for row, (each, value) in enumerate(values.items(), inputs + 1):
                    arrays[f"{prefix}learned.{each}.{memory}"] = matrix[:, row, : value.shape[1]]
    return arrays
