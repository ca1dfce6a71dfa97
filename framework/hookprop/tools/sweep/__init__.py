"""A scenario over a grid or a sample of its settings."""

import hookprop
from hookprop.tools.sweep import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.sweep)]
