"""`hookprop new-plugin`: a new plugin package, ready to install."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import hookprop


def new_plugin(
    name: Annotated[
        str, hookprop.commands.Argument(help="The name of the plugin and of its component.")
    ],
    out: Annotated[
        Path | None,
        hookprop.commands.Option(metavar="DIR", help="A new or empty folder. [default: NAME]"),
    ] = None,
    kind: Annotated[
        str, hookprop.commands.Option(metavar="activation|layer", help="What it offers.")
    ] = "activation",
) -> None:
    """Write an installable plugin package, with tests."""
    from hookprop.tools.new_plugin.scaffold import COMMANDS, plugin_name, write_package

    function = plugin_name(name)
    folder = write_package(function, kind, out or Path(name))
    module = folder / "src" / f"hookprop_{function}" / "__init__.py"
    enter = "pushd" if sys.platform == "win32" else "cd"  # There, cd stays on its drive.
    print(
        f"Write your {kind} in {module}, then:\n\n"
        f"  {hookprop.commands.command_line(enter, folder)}\n"
        '  pip install -e ".[test]"\n'
        "  pytest\n"
        f"  {COMMANDS[kind][0].format(function)}"
    )


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(new_plugin, name="new-plugin")]
