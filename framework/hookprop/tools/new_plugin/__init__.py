"""A new plugin package, ready to install."""

import hookprop
from hookprop.tools.new_plugin import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.new_plugin, name="new-plugin")]
