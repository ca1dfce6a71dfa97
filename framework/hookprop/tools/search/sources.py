"""The formulas to search among: from a file, a grammar or a list."""

import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import hookprop
from hookprop import Activation, Grammar, HookpropError, Registry

MOST_FORMULAS, MOST_BYTES = 100_000, 20_000_000


class Field(NamedTuple):
    name: str
    formulas: list[str]


def read_field(registry: Registry, source: Any, samples: int | None, seed: int) -> Field:
    """Each formula is readable, and stands once."""
    name, places = _formulas_by_place(registry, source)
    if not 1 <= len(places) <= MOST_FORMULAS:
        raise HookpropError(
            f"A search takes from 1 to {MOST_FORMULAS:,} formulas, and {name} has {len(places):,}."
        )
    for place, text in places.items():
        try:
            if not isinstance(text, str):
                raise HookpropError("Give each as text. A function needs a name, from a plugin.")
            registry.find(Activation, text)
        except HookpropError as error:
            raise HookpropError(f"In {name}, {place}: {error}") from None
    formulas = list(dict.fromkeys(" ".join(text.split()) for text in places.values()))
    if samples is not None:
        count = hookprop.arguments.whole_number("samples", samples, 1, MOST_FORMULAS)
        chosen = np.random.default_rng(seed).permutation(len(formulas))[:count]
        formulas = [formulas[index] for index in sorted(chosen)]
    return Field(name, formulas)


def _formulas_by_place(registry: Registry, source: Any) -> tuple[str, dict[str, Any]]:
    texts: Iterable[Any]
    if _names_a_file(registry, source):
        path = hookprop.files.user_path(source)
        return path.name, _read_file(path)
    if isinstance(source, str) or callable(source):
        grammar = registry.find(Grammar, source)
        name, texts = f"the grammar {grammar.label}", grammar.formulas()
    elif np.iterable(source):
        name, texts = "the list", source
    else:
        raise HookpropError(f"Search in a file, a grammar or a list of formulas, not {source!r}.")
    return name, {f"formula {number}": text for number, text in enumerate(texts, 1)}


def _names_a_file(registry: Registry, source: Any) -> bool:
    if not isinstance(source, str):
        return isinstance(source, os.PathLike)
    name = source.partition("(")[0].strip()
    is_like_a_path = bool(re.search(r"[./\\]", name)) or os.access(source, os.F_OK)
    return is_like_a_path and name not in registry.names(Grammar)


def _read_file(path: Path) -> dict[str, str]:
    try:
        text, _ = hookprop.files.read_text(path, MOST_BYTES)
    except HookpropError as error:
        raise HookpropError(f"Cannot read {path}. {error}") from None
    # A spreadsheet, or a list copied from a program, leaves quotes and separators at the ends.
    lines = (line.partition("#")[0].strip(" \t\xa0,;\"'") for line in text.splitlines())
    return {f"line {number}": line for number, line in enumerate(lines, 1) if line}
