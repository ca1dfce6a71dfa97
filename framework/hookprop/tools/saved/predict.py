"""hookprop predict"""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

import hookprop


def predict(
    run: hookprop.commands.Run,
    file: Annotated[
        Path, hookprop.commands.Argument(help="New rows. Their columns are matched by name.")
    ],
    seed: Annotated[
        int | None,
        hookprop.commands.Option(metavar="S", help="Ask one network. [default: the mean of all]"),
    ] = None,
    probabilities: Annotated[
        bool, hookprop.commands.Option("--probabilities", help="Add a column for each class.")
    ] = False,
    settings: hookprop.commands.Settings = None,
    plugins: hookprop.commands.Plugins = None,
    out: Annotated[
        Path | None, hookprop.commands.Option(metavar="FILE", help="Write to a new file.")
    ] = None,
    as_json: hookprop.commands.Json = False,
) -> None:
    """Answer for new rows, as CSV.

    --set takes the reading options of `hookprop train`.
    """
    from hookprop.tools.saved.answers import answer_columns, as_json_object

    if out and out.exists():
        raise hookprop.HookpropError(f"{out} exists. Choose a new name for the answers.")
    with hookprop.commands.quiet():
        saved = hookprop.open_run(run, plugins or ())
        reading = hookprop.data.reading_options(hookprop.commands.assignments(settings))
        outputs = saved.predictor.outputs(file, seed, **reading)
        columns = answer_columns(saved, outputs, probabilities)
    if out:
        hookprop.files.write_bytes(out, hookprop.data.as_csv(columns).encode())
    if as_json:
        print(json.dumps(as_json_object(saved, outputs, columns if probabilities else None)))
    else:
        print(f"The answers are in {out}\n" if out else hookprop.data.as_csv(columns), end="")
