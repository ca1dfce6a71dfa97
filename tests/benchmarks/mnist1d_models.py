"""The four models of "Scaling down deep learning with MNIST-1D" (Greydanus and Kobak, 2024)."""

import time

import numpy as np
from timing import print_header, print_row

import hookprop

SEEDS, BATCH, STEPS = 5, 100, 6000


def with_skip(x, net):
    return x + net.activation(net.dense(x, x.shape[-1]))


def conv(size):
    return f"conv(channels=25, size={size}, stride=2, padding=1)"


# The layers, the parameters, and a PyTorch rerun's test accuracy: plain, then shuffled.
MODELS = {
    "logistic": ([], 410, (31.5, 31.5)),
    "MLP": (["flatten", 100, with_skip], 15_210, (65.1, 66.0)),
    "convolutional": ([conv(5), conv(3), conv(3)], 5_210, (92.3, 58.7)),
    "GRU": (["gru(units=6, sequences=true, bidirectional=true)"], 5_134, (89.1, 53.3)),
}


def main():
    data = hookprop.Registry().find(hookprop.Dataset, "mnist1d")()
    orders = {"plain": np.arange(40), "shuffled": np.random.default_rng(0).permutation(40)}
    print_header(
        f"MNIST-1D, test accuracy of {SEEDS} seeds", "model", "parameters", "inputs", "mean",
        "range", "PyTorch rerun", "seconds",
    )  # fmt: skip
    for name, (hidden, parameters, reruns) in MODELS.items():
        for (inputs, order), rerun in zip(orders.items(), reruns, strict=True):
            began = time.perf_counter()
            result = hookprop.train(
                data.x[:, order], data.y, input_shape=(40, 1), hidden=hidden, seeds=SEEDS,
                loss="cross_entropy", lr=0.01, batch_size=BATCH,
                epochs=STEPS * BATCH // len(data.x),
            )  # fmt: skip
            seconds = time.perf_counter() - began
            assert result.parameter_count == parameters
            answers = result.predict(data.test.x[:, order]).argmax(-1)
            right = 100 * (answers == data.test.y.argmax(-1)).mean(-1)
            spread = f"{right.min():.1f} to {right.max():.1f}"
            row = f"{parameters:,}", inputs, f"{right.mean():.1f}", spread, rerun, f"{seconds:.1f}"
            print_row(name, *row)
