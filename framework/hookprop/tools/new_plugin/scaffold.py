"""Writes a new plugin package from the files in `template`."""

import keyword
import re
from importlib import resources
from pathlib import Path
from string import Template

import hookprop
from hookprop import HookpropError

FILES = {
    "pyproject.toml": "pyproject.txt",
    "README.md": "readme.txt",
    "src/hookprop_${function}/__init__.py": "${kind}/plugin.txt",
    "tests/test_${function}.py": "${kind}/tests.txt",
}
# For each kind that has a template, the commands to try the new component with.
COMMANDS = {
    "activation": ("hookprop inspect {} relu", "hookprop compare {} relu"),
    "layer": ("hookprop run spirals --set hidden=32,{}",),
}
_RESERVED = {"np", "hookprop", "x", "plugins", "scenarios"}  # By the template, or as packages.


def plugin_name(given: str) -> str:
    """The one name of the plugin and of its component."""
    name = given.lower().replace("-", "_").removeprefix("hookprop_")
    if not re.fullmatch(r"[a-z]([a-z0-9_]{0,48}[a-z0-9])?", name) or keyword.iskeyword(name):
        raise HookpropError(
            f"{given!r} cannot name a Python function. Use up to 50 letters, digits and "
            "underscores, starting with a letter, such as my_swish. Choose the folder with --out."
        )
    if name in hookprop.Registry().taken_names() | _RESERVED:
        raise HookpropError(f"The name {name!r} is taken. Choose another, such as my_{name}.")
    return name


def write_package(name: str, kind: str, folder: Path) -> Path:
    """Fill a new or empty folder."""
    if kind not in COMMANDS:
        hint = hookprop.arguments.suggest(kind, COMMANDS)
        raise HookpropError(f"There is no template for the kind {kind!r}. {hint}")
    words = {"function": name, "package": f"hookprop-{name.replace('_', '-')}"}
    words |= {"kind": kind, "commands": "\n".join(each.format(name) for each in COMMANDS[kind])}
    templates = resources.files(__package__) / "template"
    with hookprop.files.new_folder(folder, name) as made:
        for target, source in FILES.items():
            text = templates.joinpath(Template(source).substitute(words)).read_text("utf-8")
            path = made / Template(target).substitute(words)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(words), "utf-8")
    return made
