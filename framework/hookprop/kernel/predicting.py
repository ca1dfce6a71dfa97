"""Forward passes with given weights: for a few rows with little delay, for many on every core."""

import math
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import numpy as np

from hookprop.arrays import Array
from hookprop.engine.codegen.structs import FORWARD, FORWARD_ONLY, LOAD
from hookprop.engine.runtime.engine import Engine, Pass, Setup
from hookprop.engine.runtime.in_place import MOST_ROWS
from hookprop.engine.runtime.rows import Rows
from hookprop.kernel.design import Design
from hookprop.kernel.views import LiveArray

PLAIN = (np.ndarray, LiveArray)  # Other kinds of array, such as masked ones, need reading.
MOST_KEPT = 8
WORTH_SHARING = 20_000_000  # Multiply-adds of one seed that repay cutting its rows into parts.


def forward(
    design: Design, arrays: Mapping[str, Array], seeds: Array, how: Pass, rows: Rows,
    pauses: bool = False,
) -> Engine:  # fmt: skip
    setup = Setup(how, design.model.dtype, seeds, design.threads)
    with closing(Engine(setup, rows, given=arrays)) as engine:
        engine.perform(LOAD | FORWARD if pauses else FORWARD_ONLY, engine.steps_per_epoch)
    return engine


class Predictor:
    """Setting up an engine takes far longer than a few rows do, so those for few rows are kept.

    They read the weights where they lie, and so follow any change to them.
    """

    def __init__(self) -> None:
        self._kept: dict[tuple[Any, tuple[int, ...]], tuple[Engine, Array, Array]] = {}

    def __reduce__(self) -> Any:
        return Predictor, ()

    def again(self, x: Any) -> Array | None:
        """The outputs, if these are plain rows of a shape that it has seen."""
        # While an engine is in use it is out of the dictionary, so no other thread can have it.
        if type(x) not in PLAIN or (kept := self._kept.pop((x.dtype, x.shape), None)) is None:
            return None
        engine, inputs, outputs = kept
        inputs[...] = x
        engine.repeat()
        answer = outputs.copy()
        self._kept[x.dtype, x.shape] = kept
        return answer

    def predict(
        self, design: Design, arrays: Mapping[str, Array], seeds: Array, given: Any
    ) -> Array:
        x = design.inputs("x", given, len(seeds))
        count, shape = x.shape[-2], design.model.output_shape
        how = design.tasks(are_scored=False).predicting(count)
        task = how.task_for(min(count, how.batch_size or count))
        if count <= MOST_ROWS:
            x = x.copy()
        rows = Rows(x)
        outputs = rows.keep("outputs", len(seeds), math.prod(shape))
        repays_parts = len(seeds) < design.threads and task.work_per_row * count > WORTH_SHARING
        if repays_parts and how.batch_size and not task.uses("random"):
            _in_parts(design, arrays, how, x, outputs)
            return outputs.reshape(len(seeds), count, *shape)
        engine = forward(design, arrays, seeds, how, rows)
        outputs = outputs.reshape(len(seeds), count, *shape)
        is_plain = type(given) in PLAIN and not given.dtype.hasobject
        is_plain &= design.model.token_limits is None  # Tokens have to be checked each time,
        is_plain &= not design.model.predicting.may_fail  # and so have these outputs.
        if not (is_plain and engine.can_repeat):
            return outputs
        if len(self._kept) >= MOST_KEPT:
            self._kept.clear()
        self._kept[given.dtype, given.shape] = engine, x.reshape(given.shape), outputs
        return outputs.copy()


def _in_parts(
    design: Design, arrays: Mapping[str, Array], how: Pass, x: Array, outputs: Array
) -> None:
    """A seed at a time, as if each thread had a seed with the same weights and rows of its own."""
    count, parts = x.shape[-2], design.threads
    whole = count - count % parts
    for seed, own_outputs in enumerate(outputs):
        own_x = x[seed] if x.ndim == 3 else x
        for some, copies in ((slice(whole), parts), (slice(whole, count), 1)):
            if len(own_x[some]):
                rows = Rows(own_x[some].reshape(copies, -1, x.shape[-1]))
                rows.keep_in("outputs", own_outputs[some])
                same = {name: each[[seed] * copies] for name, each in arrays.items()}
                forward(design, same, np.arange(copies), how, rows)
