"""hookprop new-plugin"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

import hookprop


def new_plugin(
    name: Annotated[
        str, hookprop.commands.Argument(help="The name of the plugin and of its activation.")
    ],
    out: Annotated[
        Path | None,
        hookprop.commands.Option(metavar="DIR", help="A new or empty folder. [default: NAME]"),
    ] = None,
) -> None:
    """Write an installable plugin package, with tests."""
    from hookprop.tools.new_plugin.scaffold import plugin_name, write_package

    function, folder = plugin_name(name), out or Path(name)
    write_package(function, folder)
    module = folder / "src" / f"hookprop_{function}" / "__init__.py"
    enter = "pushd" if sys.platform == "win32" else "cd"  # There, cd stays on its drive.
    print(
        f"Write your formula in {module}, then:\n\n"
        f"  {hookprop.commands.command_line(enter, folder)}\n"
        '  pip install -e ".[test]"\n'
        "  pytest\n"
        f"  hookprop inspect {function} relu"
    )
