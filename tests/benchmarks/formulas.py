"""One new activation after another, in a network that is already compiled."""

import itertools
import os
import random
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from contenders import dense_options
from timing import print_header, print_row
from workloads import MAIN

import hookprop

WORK = MAIN["digits-32"]._replace(rows=64, seeds=8)
FUNCTIONS = ("tanh", "sin", "cos", "erf", "abs", "softplus", "sigmoid", "relu", "square", "atan")
MANY = int(os.environ.get("FORMULAS", 10_000))


def milliseconds(formula):
    (x, y), options = WORK.problem(), dense_options(WORK) | {"activation": formula}
    began = time.perf_counter()
    hookprop.start(x, y, **options).step()
    return 1000 * (time.perf_counter() - began)


def main():
    pairs = [f"x * {f}({g}(x))" for f, g in itertools.product(FUNCTIONS, repeat=2)]
    parts = itertools.product(FUNCTIONS, "+*", FUNCTIONS, FUNCTIONS, "+*", FUNCTIONS)
    longer = ["{}(x) {} {}({}(x) {} {}(x))".format(*each) for each in parts]
    for formulas in (pairs, longer):
        random.Random(0).shuffle(formulas)
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HOOKPROP_CACHE_DIR"] = cache
        for formula in ("x * tanh(1.5 * x)", "tanh"):
            milliseconds(formula)
        print_header("From `start` to the first step", "Activation", "Median milliseconds")
        with ThreadPoolExecutor(1) as thread:
            cases = {
                "the same again": map(milliseconds, ["tanh"] * 20),
                "a new constant": (milliseconds(f"x * tanh({n}.7 * x)") for n in range(20)),
                "a new formula such as x * tanh(sin(x))": map(milliseconds, pairs[:20]),
                "the same on another thread": (
                    thread.submit(milliseconds, each).result() for each in pairs[20:40]
                ),
            }
            for name, times in cases.items():
                print_row(name, f"{statistics.median(times):.0f}")
        print_header("Formulas in one process", "So far", "Memory (MiB)", "Cache folder (MiB)")
        for count, formula in enumerate(longer[:MANY], 1):
            milliseconds(formula)
            if count % (MANY // 5) == 0:
                on_disk = sum(path.stat().st_size for path in Path(cache).iterdir())
                print_row(f"{count:,}", psutil.Process().memory_info().rss >> 20, on_disk >> 20)
