"""hookprop predict"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from hookprop.cli import options, terminal
from hookprop.errors import HookpropError


def predict(
    run: options.Run,
    file: Annotated[Path, Argument(help="New rows. Their columns are matched by name.")],
    seed: Annotated[
        int | None, Option(metavar="S", help="Ask one network. [default: the mean of all]")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add a column for each class.")
    ] = False,
    settings: options.Settings = None,
    plugins: options.Plugins = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write to a new file.")] = None,
    as_json: options.Json = False,
) -> None:
    """Answer for new rows, as CSV.

    --set takes the reading options of `hookprop train`.
    """
    from hookprop.data import as_csv, reading_options
    from hookprop.runs.store.files import write_bytes
    from hookprop.runs.store.runs import open_run
    from hookprop.tools.saved.answers import answer_columns, as_json_object

    if out and out.exists():
        raise HookpropError(f"{out} exists. Choose a new name for the answers.")
    with terminal.quiet_if(True):
        saved = open_run(run, plugins or ())
        outputs = saved.predictor.outputs(
            file, seed, **reading_options(options.assignments(settings))
        )
        columns = answer_columns(saved, outputs, probabilities)
    if out:
        write_bytes(out, as_csv(columns).encode())
    if as_json:
        print(json.dumps(as_json_object(saved, outputs, columns if probabilities else None)))
    else:
        print(f"The answers are in {out}\n" if out else as_csv(columns), end="")
