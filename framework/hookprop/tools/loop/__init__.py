"""`hookprop loop`: the training loop, written out with its listeners and their times."""

from __future__ import annotations

import json

import attrs

import hookprop


def loop(
    scenario: hookprop.commands.Scenario,
    seeds: hookprop.commands.Seeds = None,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    threads: hookprop.commands.Threads = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Print a scenario's loop, with each listener and its time.

    The scenario is run, and nothing is saved.
    """
    from hookprop.tools.loop.timing import time_scenario

    with hookprop.commands.quiet(as_json):
        values = hookprop.commands.assignments(settings)
        loops = time_scenario(scenario, values, seeds=seeds, plugins=plugins or (), threads=threads)
    if as_json:
        print(json.dumps({"scenario": scenario, "loops": [attrs.asdict(each) for each in loops]}))
    else:
        print("\n\n".join(map(str, loops)) or f"The scenario {scenario} trains no network.")


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(loop)]
