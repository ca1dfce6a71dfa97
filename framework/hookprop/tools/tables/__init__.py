"""Training on a table of the user's own, with good defaults."""

import hookprop
from hookprop.tools.tables import command, figures

__all__ = ["figures"]  # A saved run finds its figures' functions only in modules that are loaded.


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(command.train)]
