"""The price of plugins: compiled hooks, a user's own components, and a scenario's hooks."""

import tempfile
from pathlib import Path

from contenders import dense_options, hookprop_contender
from layer_contenders import layer_options
from layer_workloads import LAYERS
from timing import least_seconds, print_header, print_row, share_of_rate
from workloads import MAIN

import hookprop

EPOCHS = 2_000_000  # Divided by the seeds. More than a measurement takes.
USERS = """
import numpy as np
import hookprop

def my_mish(x):
    return x * np.tanh(np.log(1 + np.exp(x)))

def my_block(x, net, units=128):
    normed = (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    normed = normed * net.parameter("gain", x.shape[-1], 1) + net.parameter("bias", x.shape[-1])
    return x + net.dense(net.activation(net.dense(normed, units)), x.shape[-1])

@hookprop.hookimpl
def register_activations():
    return [hookprop.Activation(my_mish)]

@hookprop.hookimpl
def register_layers():
    return [hookprop.Layer(my_block)]
"""


def own_hook(compiled):
    class ClipEachMatrix:
        @hookprop.hookimpl(compiled=compiled)
        def post_backprop(self, gradients):
            for g in gradients.weights:
                g /= ((g**2).sum(axis=(1, 2), keepdims=True) ** 0.5).clip(min=1)

    return ClipEachMatrix()


def share(work, options, **changes):
    plain, other = (
        hookprop.start(*work.problem(), epochs=EPOCHS // work.seeds, **each)
        for each in (options, options | changes)
    )
    return f"{share_of_rate(plain, other):.2f}"


def hooks():
    works = {
        "digits-32 at batch 8": MAIN["digits-32"]._replace(batch=8),
        "online-256 at batch 8": MAIN["online-256"]._replace(batch=8),
        "online-1": MAIN["online-1"],
    }
    print_header("Hooks at every step (share of the plain rate)", "Hook", *works)
    names = ["clip_norm", "clip_value", "input_noise", "freeze", "lesion"]
    plugins = {name: name for name in [*names, "record_layers", "record_layers(every=1000)"]}
    plugins |= {"a user's, compiled": own_hook(True), "the same in Python": own_hook(False)}
    for name, plugin in plugins.items():
        shares = (share(work, dense_options(work), plugins=[plugin]) for work in works.values())
        print_row(name, *shares)


def main():
    hooks()
    print_header("The price of plugins", "Case", "Share of the plain rate")
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "mine.py")).write_text(USERS)
        work = MAIN["digits-32"]
        found = share(work, dense_options(work), activation="my_mish", plugins=[path])
        print_row("Mish from a plugin file, on digits-32", found)
        work = LAYERS["residual-16"]
        hidden = [work.hidden[0], *["my_block"] * 4]
        found = share(work, layer_options(work), hidden=hidden, plugins=[path])
        print_row("The residual block from a plugin file, on residual-16", found)

    held = {"seeds": 256, "cycles": 1000, "stop_at_match": False}
    plain, noisy = least_seconds(
        hookprop_contender(MAIN["online-256"], shuffle=False)(1000),
        lambda: hookprop.run("noisy-autoencoder", **held),
        rounds=3,
    )
    print_row("noisy-autoencoder, 256 seeds held for 1,000 cycles", f"{plain / noisy:.2f}")
