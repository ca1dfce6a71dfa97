"""The settings that a sweep visits: a grid, or a random sample."""

import itertools
import math
import random
import re
import tomllib
import typing
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import attrs
import numpy as np

import hookprop
from hookprop import HookpropError

MOST_CELLS, LARGEST_PLAN, USUAL_POINTS = 100_000, 1_000_000, 5
_NUMBER = r"([-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?)"
_RANGE = re.compile(rf"{_NUMBER}\s*\.\.\s*{_NUMBER}(?::(\d{{1,9}}))?(:log)?")
_PLAN = {"scenario": str, "seeds": int, "seed": int, "samples": int, "over": dict, "set": dict}


@attrs.frozen
class Range:
    low: float
    high: float
    is_log: bool
    is_whole: bool

    def at(self, share: float) -> float | int:
        if self.is_log:
            value = self.low * (self.high / self.low) ** share
        else:
            value = self.low + (self.high - self.low) * share
        return round(value) if self.is_whole else float(f"{value:.6g}")

    def points(self, count: int) -> list[Any]:
        return list(dict.fromkeys(map(self.at, np.linspace(0, 1, count).tolist())))


def _holds_integers(annotation: Any) -> bool:
    return annotation is int or any(map(_holds_integers, typing.get_args(annotation)))


def _read_axis(name: str, values: Any, annotation: Any) -> Range | list[Any]:
    if isinstance(values, str) and (match := _RANGE.fullmatch(values.strip())):
        span = Range(float(match[1]), float(match[2]), bool(match[4]), _holds_integers(annotation))
        if not span.low < span.high < math.inf or (span.is_log and span.low <= 0):
            raise HookpropError(
                f"The range of {name} must rise, and a log range start above 0: not {values!r}."
            )
        if not match[3]:
            return span
        size = hookprop.arguments.whole_number(f"The count of {name}", int(match[3]), 2, MOST_CELLS)
        return span.points(size)
    if isinstance(values, str):
        values = hookprop.arguments.split_list(values)
    listed = (
        list(itertools.islice(values, MOST_CELLS + 1)) if isinstance(values, Iterable) else [values]
    )
    if not listed:
        raise HookpropError(f"{name} has no values to sweep. Write {name}=A,B or {name}=LOW..HIGH.")
    return listed


def read_points(
    declared: type, over: Mapping[str, Any], samples: int | None, seed: int
) -> list[dict[str, Any]]:
    """The values of the swept settings in each cell, not yet checked by the scenario."""
    if not over:
        raise HookpropError(
            "Say what to vary, such as --over lr=0.1,0.5 or over={'lr': [0.1, 0.5]}."
        )
    fields = attrs.fields_dict(attrs.resolve_types(declared))
    axes = {}
    for name, values in over.items():
        if name not in fields:
            hint = hookprop.arguments.suggest(name, fields)
            hint = "Use --seeds N." if name in ("seed", "seeds") else hint
            raise HookpropError(f"The scenario has no setting {name!r} to sweep. {hint}")
        axes[name] = _read_axis(name, values, fields[name].type)
    if samples is None:
        lists = [a.points(USUAL_POINTS) if isinstance(a, Range) else a for a in axes.values()]
        if (count := math.prod(map(len, lists))) > MOST_CELLS:
            raise HookpropError(
                f"The grid has {count:,} cells, and the limit is {MOST_CELLS:,}. Use --samples N."
            )
        points: Iterable[Sequence[Any]] = itertools.product(*lists)
    else:
        count = hookprop.arguments.whole_number("samples", samples, 1, MOST_CELLS)
        points = _sample(list(axes.values()), count, seed)
    return [dict(zip(axes, point, strict=True)) for point in points]


def _sample(axes: Sequence[Range | list[Any]], count: int, seed: int) -> list[list[Any]]:
    """Distinct points, or all there are. A larger count keeps the points of a smaller one."""
    generator, repeats = random.Random(seed), 0
    points: dict[str, list[Any]] = {}
    while len(points) < count and repeats < 100 + 20 * len(points):
        point = [
            axis.at(generator.random()) if isinstance(axis, Range) else generator.choice(axis)
            for axis in axes
        ]
        repeats = repeats + 1 if repr(point) in points else 0
        points[repr(point)] = point
    return list(points.values())


def read_plan(path: Path) -> dict[str, Any]:
    """A sweep's TOML file. It cannot name plugins, so that reading one executes nothing."""
    try:
        if path.stat().st_size > LARGEST_PLAN:
            raise HookpropError(f"it may take {LARGEST_PLAN:,} bytes")
        plan = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise HookpropError(f"Cannot read {path}: {error.strerror}.") from None
    except (ValueError, RecursionError) as error:
        raise HookpropError(f"Cannot read {path} as TOML in UTF-8: {error}.") from None
    for key, value in plan.items():
        if key not in _PLAN:
            hint = hookprop.arguments.suggest(key, _PLAN)
            hint = "Attach plugins with --plugin." if "plugin" in key else hint
            raise HookpropError(f"{path} has an unknown key {key!r}. {hint}")
        if type(value) is not _PLAN[key]:
            kind = {str: "text", int: "a whole number", dict: "a table"}[_PLAN[key]]
            raise HookpropError(f"In {path}, {key} must be {kind}, not {value!r}.")
    if not plan.get("scenario"):
        raise HookpropError(f'{path} must name its scenario, such as scenario = "xor".')
    return plan
