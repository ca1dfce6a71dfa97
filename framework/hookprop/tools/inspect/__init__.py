"""What can be known about an activation before any training."""

import hookprop
from hookprop.tools.inspect import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.inspect)]
