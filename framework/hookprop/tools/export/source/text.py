"""Names, docstrings and comments. A user's words reach the file through these alone, as text."""

import builtins
import keyword
import re
import textwrap
import unicodedata
from collections.abc import Iterable

WIDTH = 100
INDENT = "    "
_IN_THE_FILE = (
    "torch nn F jax jnp functools self x units super len range WithSlope with_slope "
    "hidden_activations"
)
# A module's own attributes, which a parameter of the same name would hide.
OF_A_MODULE = (
    "add_module apply bfloat16 buffers call_super_init children compile cpu cuda double "
    "dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter "
    "get_submodule half ipu load_state_dict modules mtia named_buffers named_children "
    "named_modules named_parameters parameters register_buffer register_module register_parameter "
    "requires_grad_ set_extra_state set_submodule share_memory state_dict to to_empty train "
    "training type xpu zero_grad"
)


class Namespace:
    """Gives out identifiers, each only once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_IN_THE_FILE.split(), *keyword.kwlist, *taken}

    def new(self, wish: str) -> str:
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", wish)).strip("_")
        stem = stem if stem.isidentifier() else "value"
        name, number = stem, 1
        while name in self._taken:
            number += 1
            name = f"{stem}{'_' * stem[-1].isdigit()}{number}"
        self._taken.add(name)
        return name

    def new_local(self, wish: str) -> str:
        """One that hides none of Python's own."""
        return self.new(f"{wish}_value" if wish in vars(builtins) else wish)


def words_of(name: str) -> list[str]:
    """Those of a component's name. A formula has none."""
    return re.split(r"[-_ ]+", name) if re.fullmatch(r"[^\W\d_][-\w ]{0,60}", name) else []


def _printable(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def _wrapped(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)


def comment(text: str) -> list[str]:
    return [f"# {line}" for line in _wrapped(_printable(text), WIDTH - 2 * len(INDENT) - 2)]


def docstring(*paragraphs: str) -> list[str]:
    lines: list[str] = []
    for paragraph in filter(None, map(_printable, paragraphs)):
        escaped = paragraph.replace("\\", "\\\\").replace('"', '\\"')
        lines += ["", *_wrapped(escaped, WIDTH - len(INDENT) - 6)]
    first, *others = lines[1:] or [""]
    return [f'"""{first}', *others, '"""'] if others else [f'"""{first}"""']


def indented(lines: Iterable[str]) -> list[str]:
    return [INDENT + line if line else "" for line in lines]


def bracketed(before: str, items: str, after: str) -> list[str]:
    """A statement whose brackets hold these items, on as many lines as they need."""
    if len(line := f"{before}{items}{after}") <= WIDTH - 2 * len(INDENT):
        return [line]
    return [before, *indented(_wrapped(items, WIDTH - 3 * len(INDENT))), after]
