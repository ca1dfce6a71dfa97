"""Training speed against the peers, with listeners, and across cores."""

import functools
import statistics
import tempfile
from pathlib import Path

from contenders import hookprop_contender
from layer_contenders import LAYER_PEERS
from layer_workloads import LAYERS, UNTUNED_LAYERS
from timing import (
    best_times,
    least_seconds,
    print_header,
    print_row,
    seeds_trained,
    steady_rates,
    timed,
)
from workloads import MAIN, UNTUNED

import hookprop

PEERS = ("jax", "jax, a device a core", "torch", "numpy", "sklearn")
USERS_MISH = """
import numpy as np
import hookprop

def my_mish(x):
    return x * np.tanh(np.log(1 + np.exp(x)))

@hookprop.hookimpl
def register_activations():
    return [hookprop.Activation(my_mish)]
"""


@functools.cache
def first_look(work, peers):
    return steady_rates(work, peers, rounds=1)


def contending(work, peers):
    """Those that a first look puts anywhere near the fastest of them."""
    rates = first_look(work, peers)
    return [peer for peer in peers if rates[peer] > 0.5 * max(rates[each] for each in peers)]


def confirm_learning(work, *sides):
    (start, ours), (_, theirs) = (timed(name, work, 4 * work.epochs)[1] for name in sides)
    if not (max(ours, theirs) < start and abs(ours - theirs) < 0.25 * (start - theirs)):
        raise SystemExit(f"The two sides do not learn alike: {start} to {ours} and {theirs}.")
    return f"{start:.3f} to {ours:.3f}; {theirs:.3f}"


def against_peers(title, workloads, ours="hookprop", peers_for=lambda work: PEERS):
    print_header(
        f"{title} (million samples a second, over all seeds)",
        "Workload", "Hookprop", "Fastest peer", "Its rate", "Steady ratio", "Whole-call ratio",
        "Loss: ours; the peer's",
    )  # fmt: skip
    ratios = []
    for name, work in workloads.items():
        peers = contending(work, peers_for(work))
        rates = steady_rates(work, [ours, *peers])
        peer = max(peers, key=rates.get)
        whole = best_times(work, dict.fromkeys([ours, peer], (work.epochs,)))
        theirs = whole[peer][0] * work.seeds / seeds_trained(peer, work)
        ratios.append((rates[ours] / rates[peer], theirs / whole[ours][0]))
        print_row(
            name, f"{rates[ours] / 1e6:.3g}", peer, f"{rates[peer] / 1e6:.3g}",
            *(f"{ratio:.2f}" for ratio in ratios[-1]), confirm_learning(work, ours, peer),
        )  # fmt: skip
    means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", "", "", *means, "")


def main_workloads():
    against_peers("The main workloads", MAIN)


def untuned_workloads():
    against_peers("Shapes that the engine is not tuned to", UNTUNED)


def layer_peers(work):
    convolves = any(name == "conv" for name, _ in work.layers)
    return tuple(name for name in LAYER_PEERS if convolves or "patches" not in name)


def layers():
    against_peers("Networks with layers", LAYERS, "hookprop, layers", layer_peers)


def untuned_layers():
    against_peers("Layers in other shapes", UNTUNED_LAYERS, "hookprop, layers", layer_peers)


def listeners():
    title = "Python listeners on pre_forward and post_backprop at every step"
    print_header(title, "Workload", "Hookprop", "Faster of NumPy and PyTorch", "Its rate", "Ratio")
    for name, work in MAIN.items():
        peers = contending(work, ("numpy", "torch"))
        rates = steady_rates(work, ["hookprop, watched", *peers], rounds=3)
        ours, peer = rates["hookprop, watched"], max(peers, key=rates.get)
        print_row(
            name, f"{ours / 1e6:.3g}", peer, f"{rates[peer] / 1e6:.3g}", f"{ours / rates[peer]:.2f}"
        )


def cores():
    print_header("All cores against one", "Workload", "Ratio")
    cases = {name: MAIN[name] for name in ("online-256", "xor-4096", "digits-32")}
    for name, work in (cases | {"mnist-2, one seed": MAIN["mnist-2"]._replace(seeds=1)}).items():
        rates = steady_rates(work, ["hookprop", "hookprop, one thread"])
        print_row(name, f"{rates['hookprop'] / rates['hookprop, one thread']:.2f}")


def plugins():
    print_header("The price of plugins", "Case", "Share of the plain rate")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mine.py")).write_text(USERS_MISH)
        work = MAIN["digits-32"]
        users = hookprop_contender(work, activation="my_mish", plugins=[path])
        built_in, from_file = least_seconds(hookprop_contender(work)(40), users(40), rounds=9)
    print_row("Mish from a plugin file, on digits-32", f"{built_in / from_file:.2f}")

    held = {"seeds": 256, "cycles": 1000, "stop_at_match": False}
    plain, noisy = least_seconds(
        hookprop_contender(MAIN["online-256"], shuffle=False)(1000),
        lambda: hookprop.run("noisy-autoencoder", **held),
        rounds=2,
    )
    print_row("noisy-autoencoder, 256 seeds held for 1,000 cycles", f"{plain / noisy:.2f}")
