"""Is one activation, initializer, loss or optimizer better than others?"""

import hookprop
from hookprop.tools.compare import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.compare)]
