"""Commands that are printed for the user to run."""

import re
import shlex
import sys


def command_line(*words: object) -> str:
    """The words, quoted so that this system's shell hands each on unchanged."""
    quote = _quote_for_cmd if sys.platform == "win32" else shlex.quote
    return " ".join(quote(str(word)) for word in words)


def _quote_for_cmd(word: str) -> str:
    """For two readers in turn: cmd.exe, and the C runtime that splits a program's arguments.

    `subprocess.list2cmdline` serves only the second, and leaves & | < > ^ % to the first.
    """
    if re.fullmatch(r"[\w./\\:=+-]+", word):
        return word
    # cmd.exe expands %NAME% even between quotes, but no variable has quotes in its name.
    return "%".join(_in_quotes(part) if part else "" for part in word.split("%")) or '""'


def _in_quotes(text: str) -> str:
    text = re.sub(r'(\\+)(?="|\Z)', r"\1\1", text)  # A backslash would escape the quote after it.
    return '"' + text.replace('"', '""') + '"'
