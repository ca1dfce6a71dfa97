"""The training loop, written out with its listeners and their times."""

import hookprop
from hookprop.tools.loop import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.loop)]
