"""A model and its scores put together, as the tasks that the engine compiles."""

import functools
import math
from collections.abc import Mapping

import attrs
import numpy as np

from hookprop.arrays import Array
from hookprop.components.model import Model
from hookprop.components.probing import call
from hookprop.components.records import Loss
from hookprop.components.refusals import CannotCompile
from hookprop.components.row_counts import ForEachRowCount
from hookprop.components.score_trace import trace_score
from hookprop.engine.graph import views
from hookprop.engine.graph.arrays import filled, graft, read, reshape, shape_of
from hookprop.engine.graph.expression import Expr, variable, walk
from hookprop.engine.graph.network import Network, Task, UpdateRule
from hookprop.engine.graph.rows import counts_rows, for_each_row, is_regular
from hookprop.engine.runtime.engine import PREDICTION_BATCH, Pass
from hookprop.errors import HookpropError


@attrs.frozen
class ScoreGraph:
    """A loss or a metric. A mean over the batch is taken apart into one number for each row."""

    node: Expr
    key: str
    is_regular: bool
    counts_rows: bool

    @classmethod
    def of(cls, score: Loss, model: Model, rows: int) -> "ScoreGraph":
        count = views.RowCount(rows)
        node = trace_score(score, (count, *model.output_shape), model.dtype)
        if not node.shape and (by_row := for_each_row(node, count)) is not None:
            node = filled(by_row, (count,))
        nodes = list(walk(node))
        return cls(node, node.key, is_regular(nodes), counts_rows(nodes))


def _is_by_row(graphs: ForEachRowCount[ScoreGraph]) -> bool:
    general = graphs.general
    return general is not None and bool(general.node.shape) and not general.counts_rows


class Tasks:
    """NumPy computes `whole_set`: the metrics that couple rows, as R² does, or cannot be traced."""

    def __init__(self, model: Model, scores: Mapping[str, Loss], is_weighted: bool = False) -> None:
        self._model, self._is_weighted = model, is_weighted
        self._has_targets = bool(scores)
        self._scores: dict[str, ForEachRowCount[ScoreGraph]] = {}
        for name, score in scores.items():
            trace = functools.partial(ScoreGraph.of, score, model)
            try:
                graphs = ForEachRowCount(trace, model.rows, model.dtype)
            except CannotCompile:
                if name == "loss":
                    raise
                continue
            if name == "loss" or _is_by_row(graphs):
                self._scores[name] = graphs
        self.whole_set = {name: each for name, each in scores.items() if name not in self._scores}
        self.loss = self._scores.get("loss")
        if is_weighted and self.loss and not self.loss.first.node.shape:
            raise HookpropError(
                f"The loss {scores['loss'].name!r} is one number for the whole batch, so its rows "
                "cannot be weighted. Have it return one number for each row, with axis=-1."
            )
        general = model.predicting.general
        is_loss_by_row = self.loss is None or _is_by_row(self.loss)
        self._is_by_row = general is not None and not general.couples_rows and is_loss_by_row
        self._usual: dict[bool, Task] = {}

    def learning(self, batch_size: int | None, rule: UpdateRule) -> Pass:
        return Pass(functools.partial(self._task, learns=True), batch_size, rule)

    def predicting(self, rows: int, in_pieces: bool = True) -> Pass:
        """If rows or their number affect one another, all go through at once, as in NumPy."""
        if not (self._is_by_row and self._serves(self._model.predicting, rows)):
            return Pass(functools.partial(self._task, learns=False), None)
        task = self._task(self._model.rows, learns=False)
        return Pass(lambda rows: task, PREDICTION_BATCH if in_pieces else None)

    def _serves(self, networks: ForEachRowCount[Network], rows: int) -> bool:
        return networks.serves(rows) and all(each.serves(rows) for each in self._scores.values())

    def _task(self, rows: int, learns: bool) -> Task:
        networks = self._model.training if learns else self._model.predicting
        if rows == self._model.rows or self._serves(networks, rows):
            if learns not in self._usual:
                scores = [each.first.node for each in self._scores.values()]
                self._usual[learns] = self._joined(networks.first, scores, learns)
            return self._usual[learns]
        scores = [each.exactly(rows).node for each in self._scores.values()]
        return self._joined(networks.exactly(rows), scores, learns)

    def _joined(self, network: Network, graphs: list[Expr], learns: bool) -> Task:
        rows, shape = shape_of(network.inputs)[0], self._model.output_shape
        targets, weights = (
            variable("y", (rows, math.prod(shape))),
            variable("row weights", (rows, 1)),
        )
        data = (network.inputs, targets, weights)[: 1 + self._has_targets + self._is_weighted]
        arrays = {"outputs": network.outputs, "logits": network.logits}
        arrays["targets"] = reshape(targets, (rows, *shape))
        scores = {
            name: graft(each, arrays) for name, each in zip(self._scores, graphs, strict=True)
        }
        if self._is_weighted:
            scores["loss"] = scores["loss"] * reshape(weights, (rows,))
        loss = scores.get("loss")
        if loss is not None and not loss.shape:  # Each row is given the batch's loss.
            scores["loss"] = read(loss, views.broadcast((), (rows,)))
        return Task(network, data, scores, loss if learns else None)

    def needs(self) -> set[str]:
        """What has to be kept of each row, for the metrics of the whole set."""
        return {"logits" if each.from_logits else "outputs" for each in self.whole_set.values()}

    def measure(self, kept: Mapping[str, Array], y: Array, seeds: Array) -> dict[str, Array]:
        """The metrics of the whole set, for the seeds where a mask is true."""
        found = {name: np.full(len(seeds), np.nan) for name in self.whole_set}
        for name, metric in self.whole_set.items():
            for seed in np.flatnonzero(seeds):
                outputs = kept["logits" if metric.from_logits else "outputs"][seed]
                if not np.isfinite(outputs).all():  # It has diverged, and a library would object.
                    continue
                pair = outputs, y[seed] if y.ndim == 3 else y
                arrays = (
                    each.reshape(-1, *self._model.output_shape).astype(float) for each in pair
                )
                found[name][seed] = call(metric, *arrays).mean()
        return found
