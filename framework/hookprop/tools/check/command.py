"""hookprop check"""

from typing import Annotated

from typer import Argument, Exit, Option

from hookprop.cli import options, terminal


def check(
    plugin: Annotated[
        str, Argument(help="A .py file, an installed plugin, a component's name or a formula.")
    ],
    skip: Annotated[
        list[str] | None, Option(metavar="CHECK", help="Leave out a check. Repeatable.")
    ] = None,
    plugins: options.Plugins = None,
    as_json: options.Json = False,
) -> None:
    """Look for faults in a plugin, and say how to mend them.

    The exit status is 1 if there is a fault.
    """
    from hookprop.tools.check import suite

    with terminal.quiet_if(True):  # What a plugin prints in the trial runs is not the verdict.
        checkup = suite.check(plugin, skip=skip or (), plugins=plugins or ())
    print(checkup.to_json() if as_json else checkup)
    raise Exit(0 if checkup.passed else 1)
