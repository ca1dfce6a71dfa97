"""Training on a table of the user's own, with good defaults."""

import hookprop
from hookprop.tools.tables import command


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.train)]
