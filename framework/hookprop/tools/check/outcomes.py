"""Running one check, and saying what came of it."""

import json
import textwrap
import warnings
from collections.abc import Callable
from typing import Any, Literal

import attrs
import numpy as np

import hookprop
from hookprop import Array, DivergenceWarning, HookpropError

SKIPPABLE = ("repeatability", "values", "slope", "tails", "descent", "seeds", "resume", "run")
Checks = dict[str, Callable[[], object]]  # If the first one fails, the others are not tried.


class Fault(Exception):
    """A broken promise. The message gives the evidence and the way to mend it."""


class NotApplicable(Exception):
    """The check cannot be made. The message says why."""


@attrs.frozen
class Outcome:
    subject: str
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str = ""


def attempt(subject: str, name: str, check: Callable[[], object]) -> Outcome:
    try:
        # Trial runs meet extremes on purpose, and the checks say what diverged.
        with (
            np.errstate(all="ignore"),
            warnings.catch_warnings(action="ignore", category=DivergenceWarning),
        ):
            check()
    except NotApplicable as reason:
        return Outcome(subject, name, "skipped", str(reason))
    except Fault as fault:
        return Outcome(subject, name, "failed", str(fault))
    except (Exception, SystemExit) as error:
        if isinstance(error, HookpropError):
            # A component may decline in words of its own, as one that lacks an extra does.
            declines = hookprop.arguments.is_from_plugin(error) and name != "hooks"
            return Outcome(subject, name, "skipped" if declines else "failed", str(error))
        has_place = isinstance(error, SyntaxError)  # In its message.
        place = "" if has_place else hookprop.arguments.place_of(error)
        message = f"{type(error).__name__}{place}: {error}"
        if notes := getattr(error, "__notes__", None):
            message = " ".join([f"{message.rstrip('.')}.", *notes])
        return Outcome(subject, name, "failed", message)
    return Outcome(subject, name, "passed")


def worst_difference(found: Array, expected: Array, tolerance: float) -> Any:
    """The index of the worst disagreement, or None. Where `expected` is not finite, none counts."""
    error = np.nan_to_num(abs(found - expected) / (1 + abs(expected)), nan=np.inf)
    error = np.where(np.isfinite(expected), error, 0)
    return np.unravel_index(error.argmax(), error.shape) if error.max() > tolerance else None


def nearest_difference(function: Callable[[float], Array], claimed: Array) -> Array:
    """Of the left, right and central differences, the nearest to `claimed`: a kink has two slopes.

    `function(shift)` gives the values with the input moved by that much.
    """
    step = 1e-6
    left, middle, right = function(-step), function(0.0), function(step)
    slopes = np.array([middle - left, right - middle, (right - left) / 2]) / step
    nearest = np.nan_to_num(abs(slopes - claimed), nan=np.inf).argmin(axis=0)
    return np.asarray(np.choose(nearest, slopes))


@attrs.frozen(repr=False)
class Checkup:
    """The outcome of each check on each component of a plugin."""

    outcomes: list[Outcome]

    @property
    def faults(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if outcome.status == "failed"]

    @property
    def passed(self) -> bool:
        """No check failed, and at least one could be made."""
        return not self.faults and any(outcome.status == "passed" for outcome in self.outcomes)

    def to_json(self) -> str:
        outcomes = [attrs.asdict(outcome) for outcome in self.outcomes]
        return json.dumps({"passed": self.passed, "outcomes": outcomes})

    def __repr__(self) -> str:
        lines = []
        for subject in dict.fromkeys(outcome.subject for outcome in self.outcomes):
            own = [outcome for outcome in self.outcomes if outcome.subject == subject]
            passed = ", ".join(outcome.check for outcome in own if outcome.status == "passed")
            lines += [subject, f"  passed   {passed}"] if passed else [subject]
            for outcome in own:
                if outcome.status != "passed":
                    start = "  FAILED   " if outcome.status == "failed" else "  skipped  "
                    text = f"{outcome.check}: {outcome.message}"
                    lines.append(
                        textwrap.fill(text, 100, initial_indent=start, subsequent_indent=" " * 11)
                    )
        statuses = [outcome.status for outcome in self.outcomes]
        counts = (f"{statuses.count(each)} {each}" for each in ("passed", "failed", "skipped"))
        return "\n".join([*lines, "", ", ".join(counts)])
