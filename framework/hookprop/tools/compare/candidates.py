"""What is compared: several components of one kind, each perhaps with settings of its own."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

import hookprop
from hookprop import (
    Activation,
    Component,
    HookpropError,
    Initializer,
    Layer,
    Loss,
    Optimizer,
    Registry,
)

MOST_CANDIDATES = 50
# Those that are options of `train`. A layer goes into `hidden`.
OPTIONS: dict[str, type[Component]] = {
    kind.kind: kind for kind in (Activation, Initializer, Loss, Optimizer)
}
KINDS = OPTIONS | {Layer.kind: Layer}
BASELINES = {
    "activation": ("relu", "gelu", "tanh"),
    "initializer": ("auto", "he_normal", "glorot_uniform"),
    "loss": ("mse", "mae"),
    "optimizer": ("adam", "sgd(momentum=0.9)", "rmsprop"),
    "layer": ("residual", "dense"),
}
BASELINES_FOR_PROBABILITIES = ("cross_entropy", "mse")
WEIGHT_SCALE, INPUT_SCALE = SCALES = "weight_scale", "input_scale"

Values = Mapping[str, float]  # For the `SCALES` and for a component's own constants, by name.
Range = tuple[float, float]


@attrs.frozen(eq=False)
class Candidate:
    """`choice` is as the user gave it, so that a worker can look it up again.

    `options` are its own other components, such as an initializer. `ranges` say where to tune a
    value. Each seed tries all `variants`, of which the first is the candidate as written.
    """

    name: str
    kind: str
    choice: Any
    options: Mapping[str, Any] = attrs.Factory(dict)
    ranges: Mapping[str, Range] = attrs.Factory(dict)
    variants: Sequence[Values] = attrs.Factory(lambda: [{}])

    def component(self, registry: Registry, values: Values | None = None) -> Any:
        found = registry.find(KINDS[self.kind], self.choice)
        constants = {name: value for name, value in (values or {}).items() if name not in SCALES}
        return found.using(**constants) if constants else found

    def fingerprint(self, registry: Registry) -> str:
        """Of its traced formulas. One that cannot train is refused here, before any work."""
        others = [registry.find(KINDS[kind], choice) for kind, choice in self.options.items()]
        own = self.component(registry, self.variants[0])
        traced = [repr(hookprop.formulas.trace(c)) for c in (own, *others)]
        return hookprop.files.fingerprint(self.kind, self.choice, self.options, traced)


def assignments(values: Values) -> list[str]:
    return [f"{name}={value:g}" for name, value in values.items()]


def _split(given: Any) -> tuple[Any, dict[str, Any]]:
    """A candidate's choice and its own settings, from "sine; initializer=siren" or a mapping."""
    if isinstance(given, Mapping):
        if "candidate" not in (own := dict(given)):
            raise HookpropError(
                'A candidate with settings is written {"candidate": "sine", "name": "Sine"}.'
            )
        return own.pop("candidate"), own
    if not isinstance(given, str):
        return given, {}
    choice, *assignments = (part.strip() for part in given.split(";"))
    own = hookprop.commands.assignments([each for each in assignments if each])
    return choice, {name.replace("-", "_"): value for name, value in own.items()}


def _guess_kind(registry: Registry, choices: Sequence[Any]) -> str:
    def count_known(kind: str) -> int:
        known = 0
        for choice in choices:
            with contextlib.suppress(HookpropError):
                registry.find(KINDS[kind], choice)
                known += 1
        return known

    return max(KINDS, key=count_known)


def _read_numbers(name: str, given: Any) -> list[float]:
    """One number, or the two ends of a range."""
    parts = given.split("..") if isinstance(given, str) else given
    try:
        numbers = [float(each) for each in (parts if isinstance(parts, list | tuple) else [parts])]
    except (TypeError, ValueError):
        numbers = []
    least = 0 if name in SCALES else -math.inf
    is_valid = len(numbers) in (1, 2) and all(least < each < math.inf for each in numbers)
    if not (is_valid and numbers == sorted(numbers)):
        raise HookpropError(
            f"{name} must be a number{' above 0' * (name in SCALES)}, or a range to tune it in, "
            f"such as 0.5..2. It is {given!r}."
        )
    return numbers


def _without_registry(choice: Any) -> Any:
    return attrs.evolve(choice, registry=None) if isinstance(choice, Component) else choice


def _read_candidate(registry: Registry, kind: str, given: Any) -> Candidate:
    choice, own = _split(given)
    as_text, name = hookprop.arguments.as_text, own.pop("name", None)
    written = [as_text(choice), *(f"{key}={as_text(value)}" for key, value in own.items())]
    name = " ".join(str(name or "; ".join(written)).split())
    parameters = registry.find(KINDS[kind], choice).parameters
    constants = [key for key, value in parameters.items() if type(value) in (int, float)]
    numeric = [*(SCALES if kind == Activation.kind else [WEIGHT_SCALE]), *constants]
    others = [each for each in OPTIONS if each != kind]
    options, ranges, values = {}, {}, {}
    for key, value in own.items():
        if key in others:
            options[key] = _without_registry(value)
        elif key not in numeric:
            hint = hookprop.arguments.suggest(key, ["name", *others, *numeric])
            raise HookpropError(f"The candidate {as_text(choice)} cannot set {key!r}. {hint}")
        elif len(numbers := _read_numbers(key, value)) == 2:
            if kind == Layer.kind and type(parameters.get(key)) is int:
                raise HookpropError(f"{key} is a whole number, which cannot be tuned. Give one.")
            ranges[key] = numbers[0], numbers[1]
        else:
            is_count = type(parameters.get(key)) is int and numbers[0].is_integer()
            values[key] = int(numbers[0]) if is_count else numbers[0]
    return Candidate(name, kind, _without_registry(choice), options, ranges, [values])


def usual_baselines(registry: Registry, candidate: Candidate) -> Sequence[str]:
    found = candidate.component(registry)
    is_for_probabilities = isinstance(found, Loss) and found.from_logits
    usual = BASELINES_FOR_PROBABILITIES if is_for_probabilities else BASELINES[candidate.kind]
    is_plain = not (candidate.options or candidate.ranges or candidate.variants[0])
    return [name for name in usual if not (is_plain and name == found.label)]


def read_candidates(
    registry: Registry, given: Sequence[Any], kind: str | None, may_repeat: bool
) -> list[Candidate]:
    """The candidates in the order given."""
    if not 1 <= len(given) <= MOST_CANDIDATES:
        raise HookpropError(f"Give from 1 to {MOST_CANDIDATES} candidates, not {len(given)}.")
    kind = kind or _guess_kind(registry, [_split(each)[0] for each in given])
    if kind not in KINDS:
        raise HookpropError(
            f"There is no kind {kind!r} to compare. {hookprop.arguments.suggest(kind, KINDS)}"
        )
    candidates: list[Candidate] = []
    for index, each in enumerate(given):
        candidate = _read_candidate(registry, kind, each)
        if each in given[:index] and not may_repeat:
            raise HookpropError(
                f"{candidate.name} is given twice. To compare it with itself, add --independent."
            )
        while any(candidate.name == other.name for other in candidates):
            candidate = attrs.evolve(candidate, name=f"{candidate.name} #{index + 1}")
        candidates.append(candidate)
    return candidates
