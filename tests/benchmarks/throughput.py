"""Training speed against the peers, with listeners, and across cores."""

import statistics

import numpy as np
from layer_contenders import LAYER_PEERS
from layer_workloads import LAYERS, UNTUNED_LAYERS
from timing import (
    best_times,
    least_seconds,
    print_header,
    print_row,
    rough_rate,
    seeds_trained,
    steady_rates,
    timed,
)
from workloads import MAIN, UNTUNED

PEERS = ("jax", "jax, a device a core", "torch", "numpy", "sklearn")
BRIEF_CALL = 0.2  # Seconds.


def contending(work, peers):
    """Those that a first look puts anywhere near the fastest of them."""
    rates = {peer: rough_rate(peer, work) for peer in peers}
    return [peer for peer in peers if rates[peer] > 0.45 * max(rates.values())]


def confirm_learning(work, *sides):
    (start, ours), (_, theirs) = (timed(name, work, 4 * work.epochs)[1] for name in sides)
    if not (max(ours, theirs) < start and abs(ours - theirs) < 0.25 * (start - theirs)):
        raise SystemExit(f"The two sides do not learn alike: {start} to {ours} and {theirs}.")
    return f"{start:.3f} to {ours:.3f}; {theirs:.3f}"


def share_of_steady(ours, work, rate):
    epochs = max(1, round(BRIEF_CALL * rate / (work.rows * work.seeds)))
    brief, long = best_times(work, {ours: (epochs, 3 * epochs)})[ours]
    return (long - brief) / 2 / brief


def against_peers(title, workloads, ours="hookprop", peers_for=lambda work: PEERS):
    print_header(
        f"{title} (million samples a second, over all seeds)",
        "Workload", "Hookprop", "Fastest peer", "Its rate", "Steady ratio", "Whole-call ratio",
        "A call of 0.2 s against our steady rate", "Loss: ours; the peer's",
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
            *(f"{ratio:.2f}" for ratio in ratios[-1]),
            f"{share_of_steady(ours, work, rates[ours]):.0%}", confirm_learning(work, ours, peer),
        )  # fmt: skip
    means = (f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True))
    print_row("geometric mean", "", "", "", *means, "", "")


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


def torch_compile():
    """Apart from the other peers, since it takes minutes and gigabytes to compile."""
    print_header("Against torch.compile", "Workload", "Its rate", "Against eager PyTorch", "Ratio")
    for name, work in LAYERS.items():
        sides = ["hookprop, layers", "torch, a process a core", "torch.compile, a process a core"]
        ours, eager, compiled = steady_rates(work, sides, rounds=2).values()
        print_row(
            name, f"{compiled / 1e6:.3g}", f"{compiled / eager:.2f}", f"{ours / compiled:.2f}"
        )


def sgemm():
    a, b = np.random.default_rng(0).random((2, 3000, 3000), np.float32)
    (seconds,) = least_seconds(lambda: a @ b, rounds=9)
    print(f"\nNumPy's sgemm: {2 * len(a) ** 3 / seconds / 1e9:.0f} GFLOP/s")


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
