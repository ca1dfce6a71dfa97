"""Each way in, in a new process, at a usual size and at ten times that. The data are synthetic."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from timing import print_header, print_row

PRELUDE = "import numpy as np, hookprop; n = {n}; rng = np.random.default_rng(0)\n"
CLASSES = "np.arange(len(x)) % 7, loss='cross_entropy'"

# What grows, its usual size, and a command or a program in which `{n}` or `n` is that size.
COMMANDS = {
    "`run ocr`: seeds": (32, "run ocr --seeds {n} --out {out}"),
    "`train`: rows of a CSV": (20_000, "train {n}.csv --target price --out {out}"),
    "`predict`: rows": (20_000, "predict first/train-{n} {n}.csv --out {out}.csv"),
    "`report`: seeds": (32, "report first/run-{n} --format svg"),
    "`sweep xor`: values": (10, "sweep xor --over lr=0.1..2:{n} --out {out}"),
    "`compare` on one task: seeds": (20, "compare mish relu --on wine --seeds {n} --out {out}"),
}
PROGRAMS = {
    "`train`, convolutions: pictures": (
        2000,
        "x = rng.random((n, 24, 24, 3), 'f4'); hidden = ['conv(channels=12, size=3)', "
        f"'max_pool(size=2)'] * 2; hookprop.train(x, {CLASSES}, hidden=hidden, "
        "input_shape=x.shape[1:], epochs=3, seeds=4)",
    ),
    "`train`, LSTM: steps in a row": (
        60,
        f"x = rng.random((500, n, 3), 'f4'); hookprop.train(x, {CLASSES}, "
        "hidden=['lstm(units=40)'], input_shape=x.shape[1:], epochs=3, seeds=4)",
    ),
    "`train`, embedding: vocabulary": (
        3000,
        f"x = rng.integers(n, size=(2000, 40)); hookprop.train(x, {CLASSES}, "
        "hidden=[f'embedding(tokens={n}, width=24)', 'mean_pool'], epochs=3, seeds=4)",
    ),
    "`train`: layers, each of another width": (
        5,
        f"x = rng.random((1000, 9)); hookprop.train(x, {CLASSES}, hidden=range(30, 30 + n))",
    ),
    "the classifier, `fit` and `predict`: rows": (
        20_000,
        "x = rng.random((n, 30)); "
        "hookprop.HookpropClassifier().fit(x, x[:, 0] > x[:, 1]).predict(x)",
    ),
    "a result shown in a notebook: seeds": (
        300,
        "x = rng.random((60, 3)); hookprop.train(x, x, epochs=300, seeds=n)._repr_html_()",
    ),
}


def _write_table(path, rows):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(rows, 12)).round(3)).add_prefix("measure ")
    table["town"] = rng.choice([f"town {number}" for number in range(30)], rows)
    table["price"] = (100 + 9 * np.sin(table["measure 0"]) + table["measure 1"]).round(2)
    table.to_csv(path, index=False)


def _measure(arguments, folder):
    """The seconds, and the peak of memory in MiB, which Linux starts at that of this process."""
    environment, began = os.environ | {"HOOKPROP_CACHE_DIR": f"{folder}/cache"}, time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, *arguments], cwd=folder, env=environment, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"This failed: {arguments}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def _arguments(title, size, attempt):
    if title in PROGRAMS:
        return ["-c", PRELUDE.format(n=size) + PROGRAMS[title][1]]
    command = COMMANDS[title][1]
    out = f"{attempt}/{command.split()[0]}-{size}"
    return ["-m", "hookprop", *shlex.split(command.format(n=size, out=out))]


def main():
    seconds = "Seconds: first, again", "At ten times that"
    print_header("Ten times the size", "What grows", "From", *seconds, "Peak MiB then")
    with tempfile.TemporaryDirectory() as folder:
        for rows in (20_000, 200_000):
            _write_table(Path(folder, f"{rows}.csv"), rows)
        for title, (usual, _) in (COMMANDS | PROGRAMS).items():
            cells = []
            for size in (usual, 10 * usual):
                (first, _), (again, memory) = (
                    _measure(_arguments(title, size, attempt), folder)
                    for attempt in ("first", "again")
                )
                cells.append(f"{first:.1f}, {again:.1f}")
            print_row(title, f"{usual:,}", *cells, f"{memory:.0f}")
