"""The subcommands: `list`, `run`, and whatever tools and plugins offer."""

import gc
import sys
from collections.abc import Callable
from typing import Any

import typer

from hookprop.cli import failures, listing, run, streams
from hookprop.components.records import Command
from hookprop.components.registry import Registry

BUILT_IN: dict[str, Callable[..., None]] = {"list": listing.list_components, "run": run.run}
# The help lists these first, as a user comes to need them, and then any others by name.
ORDER = (
    "list", "run", "train", "predict", "resume", "report", "export", "inspect", "check",
    "new-plugin", "loop", "compare", "sweep",
)  # fmt: skip


def _typer(**options: Any) -> typer.Typer:
    # Plain help appears in half the time, and keeps [brackets].
    return typer.Typer(add_completion=False, rich_markup_mode=None, **options)


def _build(name: str, function: Callable[..., None]) -> Any:
    (app := _typer()).command(name)(function)
    return typer.main.get_command(app)


def _commands(wanted: str | None) -> dict[str, Any]:
    """The wanted command alone, which starts sooner, or else all. A broken one is left out."""
    if wanted in BUILT_IN:
        return {wanted: _build(wanted, BUILT_IN[wanted])}
    registry = Registry()
    entries = registry.entries(Command)
    chosen = [entry for entry in entries if entry.component.name == wanted]
    commands = {} if chosen else {name: _build(name, each) for name, each in BUILT_IN.items()}
    for entry in chosen or entries:
        name = entry.component.name
        try:
            if name in BUILT_IN:
                raise ValueError("Hookprop has a command of that name. Rename the plugin's.")
            commands[name] = _build(name, registry.find(Command, name).function)
        except Exception as error:
            where = f"The command {name!r} of the plugin {entry.plugin.name}"
            print(f"{where} is left out: {error}", file=sys.stderr)
    return {name: commands[name] for name in ORDER if name in commands} | commands


def build_app(wanted: str | None = None) -> Any:
    app = _typer(
        help="A laboratory for small neural networks. Start with: hookprop list scenarios",
        callback=lambda: None,  # This makes it a group of commands.
        no_args_is_help=True,
    )
    group: Any = typer.main.get_command(app)
    group.commands = _commands(wanted)
    return group


def run_command() -> None:
    try:
        with streams.forgiving(), failures.plain_warnings():
            _dispatch()
    except Exception as error:
        with streams.forgiving():
            sys.exit(failures.explain(error))


def _dispatch() -> None:
    app = build_app(*sys.argv[1:2])
    gc.freeze()  # The imports are over, for which `main` turned the collector off.
    gc.enable()
    # On Windows, typer would take the formula x*x for a pattern of file names.
    app(prog_name="hookprop", windows_expand_args=False)
