"""Reads text such as `sgd(momentum=0.9)`. It is parsed, and nothing in it is executed."""

import ast
import re
import sys
from typing import Any

from hookprop.errors import HookpropError

LONGEST_CHOICE, LONGEST_TEXT = 2000, 100_000
NAME = r"[\w.-]+"
_CHOICE = re.compile(rf"\s*({NAME})\s*(\(.*\))?\s*", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "inf": float("inf")}


def _literal(node: ast.expr) -> Any:
    if isinstance(node, ast.Name):  # A bare word spares the user quotes inside shell quotes.
        return _WORDS.get(node.id.lower(), node.id)
    if isinstance(node, ast.List | ast.Tuple):
        return [_literal(item) for item in node.elts]
    value = ast.literal_eval(node)
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise HookpropError(f"A number may be at most {sys.float_info.max:.3g} in size.")
    return value


def parse_choice(text: str) -> tuple[str, dict[str, Any]]:
    """A component's name, and the values given for its keyword arguments."""
    if len(text) > LONGEST_CHOICE:
        raise HookpropError(f"A component's name and values may take {LONGEST_CHOICE} characters.")
    try:
        if match := _CHOICE.fullmatch(text):
            call = ast.parse("f" + (match[2] or "()"), mode="eval").body
            if isinstance(call, ast.Call) and isinstance(call.func, ast.Name) and not call.args:
                values = {keyword.arg: _literal(keyword.value) for keyword in call.keywords}
                if None not in values and len(values) == len(call.keywords):
                    return match[1], {str(name): value for name, value in values.items()}
    except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
        pass
    raise HookpropError(
        f"Cannot read {text!r}. Write a name, or a name with named values, "
        "such as 'sgd(momentum=0.9)'."
    )


def require_short(text: str) -> None:
    if len(text) > LONGEST_TEXT:
        raise HookpropError(
            f"A list or a setting may take {LONGEST_TEXT:,} characters, not {len(text):,}."
        )


def split_list(text: str) -> list[str]:
    """Split at the commas that are outside brackets."""
    require_short(text)
    parts, start, depth = [], 0, 0
    for place, character in enumerate(text):
        depth += (character in "([") - (character in ")]")
        if character == "," and depth == 0:
            parts.append(text[start:place])
            start = place + 1
    return [part.strip() for part in (*parts, text[start:])] if text.strip() else []
