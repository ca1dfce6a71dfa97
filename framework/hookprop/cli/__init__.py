"""The `hookprop` command. Each subcommand is a module that imports its work only when called."""

import gc
import sys
from collections.abc import Callable

import typer

from hookprop.cli import failures, listing, run, streams

BUILT_IN: dict[str, Callable[..., None]] = {"list": listing.list_components, "run": run.run}


def _from_plugins() -> dict[str, Callable[..., None]]:
    """A command that cannot be offered is reported, and takes no other down with it."""
    from hookprop.components.records import Command
    from hookprop.components.registry import Registry

    registry, commands = Registry(), {}
    for entry in registry.entries(Command):
        name, function = entry.component.name, entry.component.function
        try:
            if name in BUILT_IN:
                raise ValueError("Hookprop has a command of that name. Rename the plugin's.")
            registry.find(Command, name)
            (trial := typer.Typer(add_completion=False)).command(name)(function)
            typer.main.get_command(trial)
            commands[name] = function
        except Exception as error:
            where = f"The command {name!r} of the plugin {entry.plugin.name}"
            print(f"{where} is left out: {error}", file=sys.stderr)
    return commands


def build_app(wanted: str | None = None) -> typer.Typer:
    """With all commands, or the wanted one alone if it is built in, which starts sooner."""
    app = typer.Typer(
        help="A laboratory for small neural networks. Start with: hookprop list scenarios",
        callback=lambda: None,  # Else typer would drop the name of a lone command.
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # Plain help appears in half the time, and keeps [brackets].
    )
    commands = {wanted: BUILT_IN[wanted]} if wanted in BUILT_IN else BUILT_IN | _from_plugins()
    for name, function in commands.items():
        app.command(name)(function)
    return app


def main() -> None:
    try:
        with streams.forgiving(), failures.plain_warnings():
            _run_command()
    except Exception as error:
        with streams.forgiving():
            sys.exit(failures.explain(error))


def _run_command() -> None:
    # Imports make many objects and no garbage. Looking for some, now and again at exit, would
    # take a fifth of a short command.
    gc.disable()
    app = build_app(*sys.argv[1:2])
    gc.freeze()
    gc.enable()
    # On Windows, typer would take the formula x*x for a pattern of file names.
    app(prog_name="hookprop", windows_expand_args=False)
