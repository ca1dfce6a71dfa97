"""hookprop loop"""

import json
from typing import Annotated

import attrs
from typer import Argument

from hookprop.cli import options, terminal


def loop(
    scenario: Annotated[str, Argument(help="Its name, from `hookprop list scenarios`.")],
    seeds: options.Seeds = None,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    threads: options.Threads = None,
    as_json: options.Json = False,
) -> None:
    """Print a scenario's loop, with each listener and its time.

    The scenario is run, and nothing is saved.
    """
    from hookprop.tools.loop.timing import time_scenario

    with terminal.quiet_if(as_json):
        values = options.assignments(settings)
        loops = time_scenario(scenario, values, seeds=seeds, plugins=plugins or (), threads=threads)
    if as_json:
        print(json.dumps({"scenario": scenario, "loops": [attrs.asdict(each) for each in loops]}))
    else:
        print("\n\n".join(map(str, loops)) or f"The scenario {scenario} trains no network.")
