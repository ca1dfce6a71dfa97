"""Python's `if` on the data: the function runs once for each path, and `where` joins them."""

import math
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, cast

import attrs
import numpy as np

from hookprop.engine.graph.expression import Untraceable
from hookprop.engine.graph.loops import Scan
from hookprop.engine.trace.array import Traced, as_traced, plain
from hookprop.engine.trace.dispatch import ShapeError, implements
from hookprop.engine.trace.elementwise import choose
from hookprop.engine.trace.namespaces import is_deliberate
from hookprop.engine.trace.session import current

MOST_PATHS = 64
_TOO_MANY = (
    f"more than {MOST_PATHS} paths through `if` or `while` on the data (use np.where, and loops of "
    "a fixed length)"
)


@attrs.define
class _Path:
    answers: dict[str, bool]  # By each condition's key. A new one is answered with True.
    is_scalar_code: bool
    new_conditions: list[Traced] = attrs.Factory(list)


_path: ContextVar[_Path] = ContextVar("path")


@implements("decide")
def _decide(x: Traced) -> bool:
    path, condition = _path.get(None), x.astype(bool)
    if path is None or not (path.is_scalar_code or math.prod(x.sizes) == 1):
        raise Untraceable("`if`, `and` or `or` on a whole array (use np.where, & or |)")
    if condition.node.key not in path.answers:
        if len(path.answers) == MOST_PATHS:
            raise Untraceable(_TOO_MANY)
        path.answers[condition.node.key] = True
        path.new_conditions.append(condition)
    return path.answers[condition.node.key]


def is_under_an_if() -> bool:
    path = _path.get(None)
    return path is not None and bool(path.answers or path.is_scalar_code)


def on_each_path(run: Callable[[], Any], is_scalar_code: bool) -> Any:
    """What `run` returns, or NaN where it raises an error of its own for the data.

    In scalar code each element takes its own path, as in `np.vectorize`.
    """
    paths = 0

    def explore(answers: dict[str, bool]) -> Any:
        nonlocal paths
        if (paths := paths + 1) > MOST_PATHS:
            raise Untraceable(_TOO_MANY)
        token = _path.set(path := _Path(answers, is_scalar_code))
        try:
            result = run()
        except Exception as error:
            if not answers or not is_deliberate(error):
                raise
            current().raised.append(result := error)
        finally:
            _path.reset(token)
        for condition in reversed(path.new_conditions):
            key, _ = answers.popitem()
            result = _join(condition, result, explore(answers | {key: False}))
        return result

    if isinstance(result := explore({}), Exception):
        raise result
    return result


def _join(condition: Traced, a: Any, b: Any) -> Any:
    # Only NaN gets past both `if x > 0` and `elif x <= 0`, to a path that returns nothing.
    answers = [each for each in (a, b) if not isinstance(each, Exception | None)]
    if not answers:
        return a
    if len(answers) == 1:
        nan = (math.nan,) * len(answers[0]) if isinstance(answers[0], tuple) else math.nan
        a, b = (a, nan) if a is answers[0] else (nan, b)
    if isinstance(a, tuple) and isinstance(b, tuple) and len(a) == len(b):
        return tuple(_join(condition, *pair) for pair in zip(a, b, strict=True))
    a, b = as_traced(a), as_traced(b)
    if a.ndim and b.ndim and a.sizes != b.sizes and math.prod(condition.sizes) == 1:
        raise ShapeError(f"one path gives the shape {plain(a.sizes)}, and another {plain(b.sizes)}")
    return choose(condition, a, b)


@implements("apply_along_axis")
def _apply_along_axis(func1d: Any, axis: int, arr: Any, *args: Any, **options: Any) -> Any:
    """The function is traced on one line, and then stacked for all, as a loop's body is."""

    def each_line(x: Traced) -> Traced:
        if x.ndim == 1:
            return as_traced(on_each_path(lambda: func1d(x.copy(), *args, **options), False))
        stacker, lookups = Scan(f"lines of {x.array.key}", x.sizes[0]), current().token_limits[:]
        result = each_line(Traced(stacker.each(x.array), kind=x.kind))
        current().token_limits[:] = lookups  # The new ones are of one line, and not of the input.
        return Traced(stacker.stack(result.node), (x.sizes[0], *result.sizes), result.kind)

    lines: Any = np.moveaxis(cast(Any, as_traced(arr)), axis, -1)
    result: Any = each_line(lines)
    first, new = axis % lines.ndim, range(lines.ndim - 1, result.ndim)
    return np.moveaxis(result, new, range(first, first + len(new)))
