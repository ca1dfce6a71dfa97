"""Whether a target holds classes or a quantity, and what each class is called."""

import re
from collections.abc import Callable
from typing import Literal

import numpy as np

from hookprop.arrays import Array
from hookprop.data.limits import MAX_CLASSES, MAX_EXACT_INTEGER
from hookprop.data.spelling import is_currency, name_words, names_quantity, number_text, quoted
from hookprop.data.table import Column
from hookprop.data.targets import Label
from hookprop.errors import HookpropError, suggest

Goal = Literal["classification", "regression"]
Answers = tuple[Array, tuple[Label, ...]]

MOST_NUMBERED_CLASSES = 20
_CLASS_WORDS = {
    "class", "label", "category", "species", "type", "kind", "letter", "code", "id", "cluster",
}  # fmt: skip
# Spellings that say more than their value does: 007, 1.10, and more digits than a float holds.
_CODE = re.compile(r"0\d+|\d+\.\d*[1-9]0+|-?\d{16,}")
_SCIENTIFIC = re.compile(r"-?\d[.,]\d+[eE][-+]\d+")  # as numpy.savetxt writes any number


def read_answers(target: Column, task: Goal | None, spelling: Callable[[], Column]) -> Answers:
    """Indices into the labels, or else quantities (rows, 1) and no labels.

    `spelling` gives a target of numbers as text. It is called only if they may be classes.
    """
    name, tasks = quoted(target.name), ("classification", "regression")
    if task not in (None, *tasks):
        raise HookpropError(f"There is no task {task!r}. {suggest(str(task), tasks)}")
    if target.kind == "category":
        answers, labels = _named_classes(target)
        if task == "regression" and labels:
            raise HookpropError(
                f"Regression needs numbers, but the target {name} holds categories such as "
                f"{quoted(str(labels[0]))}. Choose another target, or classification."
            )
    else:
        answers, labels = _numbers(target, task, spelling)
    if not len(answers) or np.ptp(answers) == 0:
        has = "only one value" if len(answers) else "no values"
        raise HookpropError(f"The target {name} has {has}. Choose a column that varies.")
    if len(labels) > MAX_CLASSES:
        raise HookpropError(
            f"The target {name} has {len(labels):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Choose another target or, for a quantity, regression."
        )
    return answers, labels


def _named_classes(target: Column) -> Answers:
    present, codes = np.unique(target.values, return_inverse=True)
    texts = tuple(target.categories[code] for code in present)
    if texts == ("False", "True"):
        return codes, (False, True)
    return codes, tuple(map(int, texts)) if target.long_integers else texts


def _numbers(target: Column, task: Goal | None, spelling: Callable[[], Column]) -> Answers:
    quantities = target.values[:, None], ()
    if task == "regression" or not len(target.values):
        return quantities
    most = min(MAX_CLASSES, max(2, len(target.values) // 2))
    distinct = np.unique(target.values)
    is_amount = target.unit == "%" or is_currency(target.unit)
    if task is None and (len(distinct) > most or is_amount):
        return quantities
    codes, labels = _numbered_classes(target, spelling())
    is_classes = task == "classification" or _holds_classes(target.name, distinct, codes, labels)
    return (codes, labels) if is_classes else quantities


def _numbered_classes(target: Column, spelt: Column) -> Answers:
    """In the order of their values. 1 and 1.0 are one class, while 007 and 7 are two."""
    present, first, codes = np.unique(spelt.values, return_index=True, return_inverse=True)
    keys: list[tuple[float, str]] = []
    shortest: dict[tuple[float, str], str] = {}
    for code, value in zip(present, target.values[first].tolist(), strict=True):
        text = spelt.categories[code]
        text = number_text(value) if _SCIENTIFIC.fullmatch(text) else text
        keys.append(key := (value, text if _CODE.fullmatch(text) else ""))
        shortest[key] = min(shortest.get(key, text), text, key=len)
    position = {key: index for index, key in enumerate(sorted(shortest))}
    codes = np.array([position[key] for key in keys])[codes]

    values, texts = [value for value, _ in position], [shortest[key] for key in position]
    pairs = list(zip(values, texts, strict=True))
    if target.long_integers:
        return codes, tuple(map(int, texts))
    if max(map(abs, values)) < MAX_EXACT_INTEGER:
        if all(text == str(int(value)) for value, text in pairs):
            return codes, tuple(map(int, values))
        if all(text in (repr(value), number_text(value)) for value, text in pairs):
            return codes, tuple(values)
    return codes, tuple(texts)


def _holds_classes(name: str, distinct: Array, codes: Array, labels: tuple[Label, ...]) -> bool:
    few = len(labels) <= MOST_NUMBERED_CLASSES
    named = bool(_CLASS_WORDS.intersection(name_words(name)[-1:]))
    spelt_apart = len(labels) > len(distinct)
    if np.any(distinct % 1 != 0):
        has_unit = isinstance(labels[0], str) and labels[0][-1].isalpha()  # A few doses, say.
        return (few and has_unit) or (spelt_apart and (named or (few and not names_quantity(name))))
    if few or spelt_apart:
        return True
    if names_quantity(name) and not named:
        return False
    counts_up = distinct[0] in (0, 1) and len(distinct) > 0.9 * np.ptp(distinct)
    none_is_rare = np.bincount(codes).min() >= 3  # A quantity thins out toward its extremes.
    is_padded = any(re.fullmatch(r"0\d+", str(label)) for label in labels)
    like_codes = counts_up or none_is_rare or is_padded
    if like_codes != named:
        raise HookpropError(
            f"The target {quoted(name)} holds {len(labels):,} whole numbers, from {labels[0]} to "
            f"{labels[-1]}, which could be classes or a quantity. Set `task` to classification or "
            "to regression."
        )
    return named
