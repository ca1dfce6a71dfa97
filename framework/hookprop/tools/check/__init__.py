"""The checks that every component and hook should pass."""

import hookprop
from hookprop.tools.check import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.check)]
