"""`hookprop.commands`: what a plugin's command can share with the built-in ones."""

from typer import Argument, Option

from hookprop.cli.options import Plugins, Settings, assignments
from hookprop.components.settings import as_text
from hookprop.runs.display.shell import command_line

__all__ = ["Argument", "Option", "Plugins", "Settings", "as_text", "assignments", "command_line"]
