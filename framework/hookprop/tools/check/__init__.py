"""`hookprop check`: the checks that every component and hook should pass."""

from __future__ import annotations

from typing import Annotated

import hookprop


def check(
    plugin: Annotated[
        str,
        hookprop.commands.Argument(
            help="A .py file, an installed plugin, a component's name or a formula."
        ),
    ],
    skip: Annotated[
        list[str] | None,
        hookprop.commands.Option(metavar="CHECK", help="Leave out a check. Repeatable."),
    ] = None,
    plugins: hookprop.commands.Plugins = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Look for faults in a plugin, and say how to mend them.

    The exit status is 1 if there is a fault.
    """
    from hookprop.tools.check import suite

    with hookprop.commands.quiet():  # What a plugin prints in the trial runs is not the verdict.
        checkup = suite.check(plugin, skip=skip or (), plugins=plugins or ())
    print(checkup.to_json() if as_json else checkup)
    raise SystemExit(0 if checkup.passed else 1)


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(check)]
