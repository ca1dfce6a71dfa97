"""What networks have apart from their numbers, and the checks that rows pass to fit them."""

import math
from typing import Any

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.engine.runtime.rows import Rows
from hookprop.engine.runtime.threads import thread_count
from hookprop.errors import HookpropError
from hookprop.kernel.columns import Names, in_order, refuse_raw_rows
from hookprop.kernel.data import Data, as_rows, paired, require_finite
from hookprop.kernel.objective import Scores, is_named
from hookprop.kernel.targets import one_hot, weights_of_rows
from hookprop.kernel.tasks import Tasks


@attrs.define(eq=False, slots=False)
class Design:
    """All seeds share it. With `takes_labels`, targets may be given as integer class labels."""

    model: Model
    scores: Scores = attrs.Factory(Scores)
    threads: int = attrs.Factory(lambda: thread_count(None))
    preprocessing: Any = None
    takes_labels: bool = False
    class_weights: Array | None = None
    is_weighted: bool = False
    input_names: Names = ()  # If training was given data frames.
    target_names: Names = ()
    _tasks: dict[bool, tuple[Scores, Tasks]] = attrs.Factory(dict)

    def tasks(self, are_scored: bool = True) -> Tasks:
        """They are kept, since a loss may read values that change after the training."""
        scores, tasks = self._tasks.get(are_scored, (None, None))
        if tasks is None or scores is not self.scores:
            given = self.scores if are_scored else {}
            tasks = Tasks(self.model, given, self.is_weighted and are_scored)
            self._tasks = self._tasks | {are_scored: (self.scores, tasks)}
        return tasks

    def inputs(self, name: str, x: Any, seeds: int) -> Array:
        refuse_raw_rows(name, x, self.preprocessing)
        x = in_order(name, x, self.input_names)
        rows = as_rows(name, x, self.model.dtype, seeds, self.model.input_shape)
        self.check_tokens(name, rows)
        return rows

    def check_tokens(self, name: str, x: Array) -> None:
        if (limits := self.model.token_limits) is None:
            return
        is_wrong = np.isfinite(limits) & ~((x >= 0) & (x < limits) & (x == np.rint(x)))
        if is_wrong.any():
            place = [int(index) for index in np.argwhere(is_wrong)[0]]
            raise HookpropError(
                f"{name}{place} is {x[tuple(place)]:g}, but it is a token of an embedding, which "
                f"has the whole numbers from 0 to {limits[place[-1]] - 1:,.0f}. Number the tokens "
                "from 0, or give the embedding more of them."
            )

    def targets(self, name: str, y: Any, seeds: int) -> Array:
        *tokens, classes = shape = self.model.output_shape
        y = in_order(name, y, self.target_names)
        rows = as_rows(name, y, self.model.dtype, seeds, shape, or_width=math.prod(tokens))
        if rows.shape[-1] == math.prod(shape):
            return rows
        if self.takes_labels or tokens or is_named(self.model.activations[-1], "softmax"):
            require_finite(name, rows)
            return one_hot(name, rows, classes)
        return as_rows(name, y, self.model.dtype, seeds, shape)

    def data(self, x: Any, y: Any, seeds: int, prefix: str = "") -> Data:
        """In messages the two are called x and y, after the `prefix`."""
        x, y = self.inputs(f"{prefix}x", x, seeds), self.targets(f"{prefix}y", y, seeds)
        return paired(x, y, self.model.input_shape, prefix)

    def rows(self, data: Data) -> Rows:
        """The same in the form that the engine reads."""
        weights = [weights_of_rows(data, self.class_weights)] if self.is_weighted else []
        return Rows(data.x, data.y, *weights)
