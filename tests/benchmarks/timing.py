"""Timing contenders side by side: each in a process of its own, taking turns."""

import functools
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor

from contenders import CONTENDERS
from layer_contenders import CORES

SHORT_RUN, LONG_FACTOR, ROUNDS = 0.06, 5, int(os.environ.get("ROUNDS", 9))
SETTLE = 0.05  # Seconds for the previous contender's threads to stop spinning.


@functools.cache
def _process(contender):
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@functools.lru_cache(1)
def _preparer(contender, work):
    return CONTENDERS[contender](work)


@functools.lru_cache(4)
def _warmed_up(contender, work, epochs):
    call = _preparer(contender, work)(epochs)
    if "jax" in contender or epochs == 1:  # JAX compiles anew for each length of run.
        call()
    return call


def _time_here(contender, work, epochs):
    call = _warmed_up(contender, work, epochs)
    time.sleep(SETTLE)
    began = time.perf_counter()
    losses = call()
    return time.perf_counter() - began, (float(losses[0]), float(losses[-1]))


def timed(contender, work, epochs):
    """The seconds of one call, and its first and last epoch's loss."""
    return _process(contender).submit(_time_here, contender, work, epochs).result()


def best_times(work, epochs_of, rounds=ROUNDS):
    """{contender: [least seconds for each of its lengths of run]}"""
    seconds = {name: [[] for _ in lengths] for name, lengths in epochs_of.items()}
    for _ in range(rounds):
        for name, lengths in epochs_of.items():
            for times, epochs in zip(seconds[name], lengths, strict=True):
                times.append(timed(name, work, epochs)[0])
    return {name: [min(times) for times in lists] for name, lists in seconds.items()}


@functools.cache
def _short_length(contender, work):
    epochs = 1
    while (seconds := timed(contender, work, epochs)[0]) < SHORT_RUN / 2:
        epochs = int(epochs * min(SHORT_RUN / seconds, 50))
    return epochs


def seeds_trained(contender, work):
    """Those that take their seeds one after another are timed on fewer."""
    most = CORES if contender.endswith("a process a core") else work.seeds
    return 1 if contender == "sklearn" else min(work.seeds, most)


@functools.cache
def rough_rate(contender, work):
    epochs = _short_length(contender, work)
    return epochs * work.rows * seeds_trained(contender, work) / timed(contender, work, epochs)[0]


def steady_rates(work, contenders, rounds=ROUNDS):
    """Samples a second over all seeds, from the slope between a short and a long run."""
    short = {name: _short_length(name, work) for name in contenders}
    times = best_times(work, {name: (n, LONG_FACTOR * n) for name, n in short.items()}, rounds)
    rates = {}
    for name, (brief, long) in times.items():
        seeds = seeds_trained(name, work)
        rates[name] = (LONG_FACTOR - 1) * short[name] * work.rows * seeds / (long - brief)
    return rates


def least_seconds(*calls, rounds=ROUNDS, pause=0):
    """For calls in this process, taking turns."""
    seconds = [[] for _ in calls]
    for _ in range(rounds):
        for times, call in zip(seconds, calls, strict=True):
            time.sleep(pause)
            began = time.perf_counter()
            call()
            times.append(time.perf_counter() - began)
    return [min(times) for times in seconds]


def share_of_rate(plain, other, seconds=0.01, rounds=15):
    """Two trainings take short stretches in turn. The median of the pairs resists a busy host."""
    steps = 1
    for training in (plain, other):
        training.step(2)
    while least_seconds(functools.partial(plain.step, steps), rounds=1)[0] < seconds:
        steps *= 2
    calls = [functools.partial(training.step, steps) for training in (plain, other)]
    pairs = (least_seconds(*calls, rounds=1) for _ in range(rounds))
    share = statistics.median(a / b for a, b in pairs)
    if plain.finished or other.finished:
        raise SystemExit("A training ended while it was being timed. Give it more epochs.")
    return share


def print_row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(title, *cells):
    print(f"\n{title}\n")
    print_row(*cells)
    print_row(*["---"] * len(cells))
