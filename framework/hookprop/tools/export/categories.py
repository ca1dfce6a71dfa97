"""A column of text as one-hot inputs in ONNX, under every spelling that `predict` accepts.

ONNX cannot trim or normalise text, so each category becomes a regular expression (RE2).
"""

import functools
import unicodedata
from collections.abc import Sequence

import numpy as np
from onnx import TensorProto

import hookprop
from hookprop.tools.export.graph import Graph

_SPACE = r"[\s\pZ\x0b\x1c-\x1f\x85\x00]*"


@functools.cache
def _unfoldings() -> dict[str, list[str]]:
    """The other characters that fold to a piece of text: `A` for `a`, and `ß` for `ss`."""
    found: dict[str, list[str]] = {}
    for character in map(chr, range(0x10000)):
        if (folded := hookprop.data.folded(character)) != character:
            found.setdefault(folded, []).append(character)
    return found


def _literal(text: str) -> str:
    return "".join(c if c.isascii() and c.isalnum() else rf"\x{{{ord(c):x}}}" for c in text)


def _any_of(texts: Sequence[str]) -> str:
    """An accent may be part of its letter, or follow it."""
    forms = {unicodedata.normalize(form, text) for text in texts for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(_literal, sorted(forms | set(texts))))})"


def _in_any_case(key: str) -> str:
    unfoldings, pattern = _unfoldings(), ""
    while key:
        piece = next((key[:size] for size in (3, 2) if key[:size] in unfoldings), key[0])
        letters = "".join(_any_of([c, *unfoldings.get(c, ())]) for c in piece)
        pattern += f"(?:{letters}|{_any_of(unfoldings[piece])})" if piece[1:] else letters
        key = key[len(piece) :]
    return pattern


def _patterns(
    column: hookprop.data.OneHot, fitted: hookprop.data.Preprocessing
) -> list[tuple[str, int]]:
    """Patterns and the inputs that they turn on, or -1 for none. The first that matches counts."""
    texts = {text: index for index, text in enumerate(column.categories) if text is not None}
    category_key, alike = hookprop.data.category_key, column.alike
    # The key of a code such as `Aa` is the code itself, and has no other letter cases.
    words = {key: i for key, i in alike.items() if category_key(f"{key.upper()}.") == key}
    exact = {key: i for key, i in alike.items() if key not in words and key not in texts}
    floats = (key + end for key in alike for end in (".0", ",0"))
    exact |= {text: alike[text[:-2]] for text in floats if category_key(text) == text[:-2]}
    exact |= {
        text: i for text, i in texts.items() if text in exact or words.get(category_key(text)) != i
    }
    of_missing = column.categories.index(None) if None in column.categories else -1
    return [
        (_any_of(sorted(fitted.missing_marks)), of_missing),
        *((_any_of([text]), index) for text, index in exact.items()),
        *((f"{_in_any_case(key)}{_in_any_case('.')}?", index) for key, index in words.items()),
        ("(?s:.*)", -1),
    ]


def one_hot(
    graph: Graph, texts: str, column: hookprop.data.OneHot, fitted: hookprop.data.Preprocessing
) -> str:
    """From `texts`, of shape (rows, 1), to (rows, categories). Equal texts are matched once."""
    patterns, positions = zip(*_patterns(column, fitted), strict=True)
    distinct, places = graph.distinct(texts)
    distinct = graph.node("Unsqueeze", distinct, graph.constant([1], np.int64))
    hits = [graph.node("RegexFullMatch", distinct, pattern=_SPACE + p + _SPACE) for p in patterns]
    flags = graph.node("Cast", graph.node("Concat", *hits, axis=1), to=TensorProto.FLOAT)
    first = graph.node("Gather", graph.node("ArgMax", flags, axis=1), places)
    position = graph.node("Gather", graph.constant(positions, np.int64), first)
    inputs = graph.constant(range(len(column.categories)), np.int64)
    return graph.node("Cast", graph.node("Equal", position, inputs), to=TensorProto.FLOAT)
