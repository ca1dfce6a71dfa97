"""How long a user waits for a new process, and how much memory a run takes."""

import functools
import itertools
import os
import signal
import subprocess
import sys
import tempfile
import time

from timing import least_seconds, print_header, print_row

OURS = """
import numpy as np, hookprop
x = np.random.default_rng(0).random((256, 64)); y = np.eye(10)[x[:, :10].argmax(1)]
def mine(x): return x * np.tanh({edit} * x)
print(hookprop.train(x, y, hidden=[32, 32], activation=mine, epochs=5, seeds=8).history["loss"])
"""
THEIRS = """
import sys; sys.path.insert(0, {folder!r})
import jax, contenders, workloads
jax.nn.mine = lambda x: x * jax.numpy.tanh({edit} * x)
work = workloads.Workload((64, 32, 32, 10), "mine", "softmax", "adam", 32, 256, 8, 5)
print(contenders.jax_contender(work)(5)())
"""
FIRST_RESULT = """
import sys; sys.path.insert(0, {folder!r})
from contenders import CONTENDERS
from layer_workloads import LAYERS
work = LAYERS[{name!r}]
print(CONTENDERS[{side!r}](work._replace(rows=2 * work.batch))(1)())
"""
LENET = """
import re, sys; sys.path.insert(0, {folder!r})
from layer_contenders import hookprop_with_layers
from layer_workloads import LAYERS
def peak(seeds):
    hookprop_with_layers(LAYERS["lenet-4"]._replace(rows=64, seeds=seeds))(1)()
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = peak(2)
print(peak({seeds}) - before)
"""
XOR = """
import re, numpy as np, hookprop
x = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
def peak(seeds):
    hookprop.train(x, [0, 1, 1, 0], hidden=2, batch_size=1, epochs=100, seeds=seeds)
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = peak(16)
print(peak({seeds}) - before)
"""
ENDLESS = """
import signal, numpy as np, hookprop
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
x = np.zeros((10**6, 1), "float32")
training = hookprop.start(x, x, hidden=[300, 300], seeds=64)
training.step()
print(flush=True)
training.finish()
"""


def python(*arguments, **environment):
    command = [sys.executable, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, check=True, capture_output=True
    ).stdout


def seconds_to_answer_ctrl_c():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], **pipes) as child:
        child.stdout.readline()
        time.sleep(1)
        child.send_signal(signal.SIGINT)
        return least_seconds(child.wait, rounds=1)[0]


def first(name, side):
    with tempfile.TemporaryDirectory() as cache:
        program = FIRST_RESULT.format(folder=sys.path[0], name=name, side=side)
        python("-c", program, HOOKPROP_CACHE_DIR=cache)


def waiting():
    print_header("Waiting, in a new process", "Case", "Seconds")
    edits = (1 + time.time() % 1 + count for count in itertools.count())
    python("-c", OURS.format(edit=1))
    ours, theirs = least_seconds(
        lambda: python("-c", OURS.format(edit=next(edits))),
        lambda: python("-c", THEIRS.format(edit=next(edits), folder=sys.path[0])),
        rounds=3,
    )
    print_row("Edit an activation and get a short run's result", f"{ours:.2f} (JAX: {theirs:.2f})")
    with tempfile.TemporaryDirectory() as folder:
        command, outs = "run noisy-autoencoder --seeds 256", itertools.count()

        def run(is_cold):
            out = f"{folder}/{next(outs)}"
            cache = f"{out}-cache" if is_cold else f"{folder}/0-cache"
            python("-m", "hookprop", *command.split(), "--out", out, HOOKPROP_CACHE_DIR=cache)

        cold, warm = least_seconds(lambda: run(True), lambda: run(False), rounds=4)
        print_row(
            f"`hookprop {command}`: with an empty cache, and again", f"{cold:.2f}, {warm:.2f}"
        )
    for name in ("lenet-4", "transformer-4"):
        sides = ("hookprop, layers", "jax, map")
        ours, theirs = least_seconds(*(functools.partial(first, name, s) for s in sides), rounds=3)
        print_row(f"Two steps of {name}, with an empty cache", f"{ours:.2f} (JAX: {theirs:.2f})")
    for command in ("--help", "list"):
        (seconds,) = least_seconds(lambda command=command: python("-m", "hookprop", command))
        print_row(f"`hookprop {command}`", f"{seconds:.2f}")
    print_row("From Ctrl-C in a compiled stretch to the exit", f"{seconds_to_answer_ctrl_c():.2f}")


def memory():
    title = "Peak memory under Adam, beyond that of a few seeds (MiB)"
    needs = "Parameters twice (the run's and the result's), optimizer state and history"
    print_header(title, "Networks", "Measured", needs)
    for name, program, parameters, epochs, counts in (
        ("XOR", XOR, 9, 100, (10_000, 100_000)),
        ("LeNet", LENET, 44_426, 1, (100, 1000)),
    ):
        for seeds in counts:
            needed = seeds * (parameters * 4 * 4 + 2 * epochs * 8) / 2**20
            code = program.format(seeds=seeds, folder=sys.path[0])
            python("-c", code)  # Else compiling would raise the peak that the few seeds reach.
            measured = float(python("-c", code))
            print_row(f"{seeds:,} of {name}", f"{measured:.0f}", f"{needed:.0f}")
