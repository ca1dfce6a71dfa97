"""Joining nests that run over the same elements, so that one pass through memory does both."""

from collections.abc import Container, Iterable, Sequence

import attrs

from hookprop.engine.graph.expression import Expr, substitute, variable
from hookprop.engine.graph.nests import Nest, Operand
from hookprop.engine.graph.regions import is_cheap
from hookprop.engine.graph.views import Part, View, inner_axis

LOOK_BACK = 6  # How many nests may lie between two that are joined.
MOST_ARRAYS = 24  # Each takes a register for its address.


def merged(nests: Iterable[Nest]) -> list[Nest]:
    done: list[Nest] = []
    for nest in nests:
        if not _join_with_earlier(done, nest):
            done.append(nest)
    return done


def _join_with_earlier(done: list[Nest], nest: Nest) -> bool:
    for place in reversed(range(max(0, len(done) - LOOK_BACK - 1), len(done))):
        first, between = done[place], done[place + 1 :]
        if first.loop is not nest.loop:
            break
        can_go_up = not any(_must_follow(each, nest) for each in between)
        can_go_down = not any(_must_follow(first, each) for each in between)
        if (can_go_up or can_go_down) and (both := _joined(first, nest)):
            done[place:] = [both, *between] if can_go_up else [*between, both]
            return True
    return False


def storing_only(wanted: Container[str], nest: Nest) -> Nest:
    """After joining, an array may have no reader left but the nest that computes it."""
    pairs = zip(nest.writes, nest.formulas, strict=True)
    kept = [(write, formula) for write, formula in pairs if write.array.key in wanted]
    if len(kept) in (0, len(nest.writes)):
        return nest
    writes, formulas = zip(*kept, strict=True)
    return attrs.evolve(nest, writes=writes, formulas=formulas)


def _keys(operands: Iterable[Operand]) -> set[str]:
    return {each.array.key for each in operands}


def _must_follow(earlier: Nest, later: Nest) -> bool:
    written = _keys(earlier.writes)
    return bool(
        written & _keys(later.reads) or _keys(later.writes) & (written | _keys(earlier.reads))
    )


def _kept_loops(nest: Nest) -> list[int]:
    return [loop for loop, part in enumerate(nest.writes[0].view.parts) if part.axis is not None]


def _is_elementwise(nest: Nest) -> bool:
    return nest.combine not in ("product", "lookup") and len(_kept_loops(nest)) == len(nest.sizes)


def _formulas(nest: Nest) -> Sequence[Expr]:
    """With nothing to combine, the total is its one term."""
    if not nest.terms or not _is_elementwise(nest):
        return nest.formulas
    return [substitute(each, {"total": nest.terms[0]}) for each in nest.formulas]


def _can_join(first: Nest, second: Nest) -> bool:
    is_special = any(
        nest.in_python or nest.skips_first_turn or nest.writes[0].view.overlaps
        for nest in (first, second)
    )
    count = sum(len(nest.reads) + len(nest.writes) for nest in (first, second))
    return (
        _is_elementwise(second)
        and (_is_elementwise(first) or first.combine == "product")
        and not (is_special or count > MOST_ARRAYS or _keys(second.writes) & _keys(first.reads))
    )


def _matching_loops(first: Nest, second: Nest) -> list[int] | None:
    """For each loop of the second, the one of the first that it would become."""
    kept, loops = _kept_loops(first), _kept_loops(first)
    for read in second.reads:
        for parts in (w.view.parts for w in first.writes if w.array.key == read.array.key):
            loops = [parts.index(part) if part in parts else -1 for part in read.view.parts]
    if sorted(loops) != kept or (first.loop and loops[:1] != [0]):
        return None
    return loops if repr(tuple(first.sizes[loop] for loop in loops)) == repr(second.sizes) else None


def _unit_loop(view: View) -> int | None:
    """The loop that goes from a number to its neighbour in memory."""
    inner = inner_axis(view.source)
    steps = [(part.axis, part.step) for part in view.parts]
    return steps.index((inner, 1)) if (inner, 1) in steps else None


def _joined(first: Nest, second: Nest) -> Nest | None:
    if not _can_join(first, second) or (loops := _matching_loops(first, second)) is None:
        return None

    def in_first_loops(operand: Operand) -> Operand:
        by_loop = dict(zip(loops, operand.view.parts, strict=True))
        axes = tuple((by_loop.get(loop, Part(size)),) for loop, size in enumerate(first.sizes))
        return Operand(operand.array, operand.view._replace(axes=axes))

    writes, units = tuple(map(in_first_loops, second.writes)), _unit_loop(first.writes[0].view)
    if _unit_loop(writes[0].view) != units:
        return None
    reads = list(first.reads)
    known = {(each.array.key, each.view): variable(str(n)) for n, each in enumerate(reads)}
    for write, formula in zip(first.writes, _formulas(first), strict=True):
        known[write.array.key, write.view] = formula
    renamed = {}
    for place, read in enumerate(map(in_first_loops, second.reads)):
        if (read.array.key, read.view) not in known:
            moves = units is not None and read.view.parts[units].axis is not None
            if read.array.key in _keys(first.writes) or (moves and _unit_loop(read.view) != units):
                return None
            known[read.array.key, read.view] = variable(str(len(reads)))
            reads.append(read)
        renamed[str(place)] = known[read.array.key, read.view]
    formulas = (*_formulas(first), *(substitute(each, renamed) for each in _formulas(second)))
    both = attrs.evolve(first, reads=tuple(reads), writes=first.writes + writes, formulas=formulas)
    if _is_elementwise(first):
        return attrs.evolve(both, combine=None, terms=())
    # A product's finish is written out for each sum of a tile, so it has to be short.
    return both if all(map(is_cheap, formulas)) else None
