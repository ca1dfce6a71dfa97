"""A compiled hook as a graph: new values for some arrays of a step, and nests that store them."""

import functools

import attrs

from hookprop.engine.graph.arrays import own_copy, shape_of
from hookprop.engine.graph.expression import Expr, variable
from hookprop.engine.graph.fusion import Fusion
from hookprop.engine.graph.loops import all_nodes
from hookprop.engine.graph.nests import Nest, Operand
from hookprop.engine.graph.network import Key
from hookprop.engine.graph.rows import is_regular
from hookprop.engine.graph.step import copying
from hookprop.engine.graph.views import RowCount, with_rows

NEW_RATE = variable("new lr", ())  # What is written here becomes the seed's learning rate.
STORED, REMEMBERED = "stored ", "remembered "  # How the names of two kinds of variable begin.


def stored(array: Expr, rows: int) -> Expr:
    """The variable for an array that the step has computed, such as a gradient."""
    return variable(STORED + array.key, with_rows(shape_of(array), RowCount(rows)))


@attrs.frozen(eq=False, repr=False)
class Edit(Key):
    """Each of `changes` is a variable and its new value, for one seed's batch of `rows`.

    The variables are parameters, memories, `NEW_RATE`, and those that are `STORED` by the step or
    `REMEMBERED` by the hook. All new values are computed from the old ones.
    """

    changes: tuple[tuple[Expr, Expr], ...]
    rows: int = attrs.field(repr=False)

    @functools.cached_property
    def nodes(self) -> list[Expr]:
        return all_nodes(*(node for change in self.changes for node in change))

    @property
    def is_regular(self) -> bool:
        return is_regular(self.nodes)

    def nests(self) -> tuple[list[Nest], dict[str, Nest]]:
        """Those that change no variable, and then by its key the one that changes each."""
        results = [own_copy(old.value, new, old.shape) for old, new in self.changes]
        fusion = Fusion(results)
        lasts = [fusion.nests_of(result)[0] for result in results]
        first = fusion.compute([read.array for nest in lasts for read in nest.reads])
        changing = {old.key for old, _ in self.changes}
        storing = {}
        for (old, _), result, nest in zip(self.changes, results, lasts, strict=True):
            target = Operand(old, nest.writes[0].view)
            reads = {(each.array.key, each.view) for each in nest.reads}
            if any(key in changing for key, _ in reads - {(old.key, target.view)}):
                first.append(nest)  # It needs other old values, so it runs before any is changed.
                storing[old.key] = copying(result, old)
            else:
                storing[old.key] = attrs.evolve(nest, writes=(target,))
        return first, storing
