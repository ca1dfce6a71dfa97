"""In float64, the weights after 100 updates are PyTorch's to 1e-9."""

import numpy as np
import pytest

import hookprop
from pytorch import F, torch
from support import plugin, problem


def snake(x, a=1.0, b=0.5):
    return x + b * np.sin(a * x) ** 2 / a


def cosine_distance(outputs, targets):
    sizes = np.sum(outputs**2, axis=-1) * np.sum(targets**2, axis=-1)
    return 1 - np.sum(outputs * targets, axis=-1) / np.sqrt(sizes)


def worst_output(outputs, targets):
    centred = outputs - np.mean(outputs, axis=-1, keepdims=True)
    return np.max((centred - targets) ** 2, axis=-1)


ACTIVATIONS = {
    "identity": lambda x: x,
    "sigmoid": torch.sigmoid,
    "tanh": torch.tanh,
    "relu": F.relu,
    "gelu": F.gelu,
    "mish": F.mish,
    "softmax": lambda x: x.softmax(-1),
    "snake": lambda x, a=1.0, b=0.5: x + b * torch.sin(a * x) ** 2 / a,
}
LOSSES = {
    "squared_error": lambda z, a, t: 0.5 * ((a - t) ** 2).sum(1).mean(),
    "mse": lambda z, a, t: F.mse_loss(a, t),
    "cross_entropy": lambda z, a, t: F.cross_entropy(z, t),
    "binary_cross_entropy": lambda z, a, t: F.binary_cross_entropy_with_logits(z, t),
    "cosine_distance": lambda z, a, t: (1 - F.cosine_similarity(a, t)).mean(),
    "worst_output": lambda z, a, t: ((a - a.mean(1, keepdim=True) - t) ** 2).amax(1).mean(),
}
OPTIMIZERS = {
    "sgd": lambda p: torch.optim.SGD(p, 0.05),
    "sgd(momentum=0.9)": lambda p: torch.optim.SGD(p, 0.05, momentum=0.9),
    "adam": lambda p: torch.optim.Adam(p, 0.01),
}
per_layer = hookprop.Activation(snake, learn=["a", "b"])
per_unit = hookprop.Activation(snake, learn=["a"], per="unit")

CASES = [  # sizes, hidden activations, output, loss, optimizer, batch size, seeds
    ([25, 25, 25], ["sigmoid"], "sigmoid", "squared_error", "sgd", 1, 2),
    ([2, 2, 1], ["tanh"], "sigmoid", "binary_cross_entropy", "sgd(momentum=0.9)", 1, 259),
    ([7, 33, 17, 5], ["gelu", "mish"], "softmax", "cross_entropy", "adam", 16, 3),
    ([4, 6, 3], ["relu"], "softmax", "cross_entropy", "adam", 7, 8),
    ([9, 4], [], "identity", "mse", "sgd(momentum=0.9)", None, 1),
    ([5, 70, 43], ["relu"], "softmax", "mse", "adam", 3, 1),
    ([6, 19, 11, 3], [per_layer, per_unit], per_layer, "mse", "adam", 16, 2),
    ([3, 4, 5, 2], [per_unit, per_layer], "identity", "mse", "adam", 16, 16),
    ([6, 20, 13], ["tanh"], "tanh", cosine_distance, "sgd", 16, 1),
    ([6, 8, 5], ["tanh"], "identity", worst_output, "sgd", 16, 8),
    ([300, 130, 10], ["mish"], "softmax", "cross_entropy", "adam", 40, 1),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case[0])))
def test_hundred_updates(pytorch, case):
    compare(pytorch, *case)


@pytest.mark.parametrize("case", [0, 1, 2, 7])
@pytest.mark.parametrize("registers", [(32, 64), (16, 32), (32, 16)], ids=["512", "256", "128"])
def test_with_the_registers_of_other_processors(pytorch, monkeypatch, registers, case):
    """LLVM fits vectors of any length to the real registers, so every layout runs anywhere."""
    monkeypatch.setattr("hookprop.engine.codegen.machine.vector_registers", lambda: registers)
    compare(pytorch, *CASES[case])


def compare(pytorch, sizes, hidden, output, loss, optimizer, batch_size, seeds):
    kind = {"cross_entropy": "one-hot", "binary_cross_entropy": "binary"}.get(loss, "real")
    x, y = problem(sizes[0], sizes[-1], rows=50, kind=kind)
    batches, seed = [], seeds - 1
    training = hookprop.start(
        x, y, hidden=sizes[1:-1], activation=hidden, output=output, loss=loss, optimizer=optimizer,
        lr=0.01 if optimizer == "adam" else 0.05, batch_size=batch_size, epochs=100,
        dtype="float64", seeds=seeds, initializer="glorot_uniform",
        plugins=[plugin(pre_forward=lambda batch: batches.append(batch.indices[seed]))],
    )  # fmt: skip
    run = training.run
    first = {name: array[seed].copy() for name, array in run.arrays.items()}
    training.step(100)
    history = run.history["loss"][seed]

    def in_pytorch():
        theirs = {name: torch.tensor(array, requires_grad=True) for name, array in first.items()}
        rule, row_losses = OPTIMIZERS[optimizer](theirs.values()), []
        for rows in batches:
            a = torch.tensor(x[rows])
            for layer, activation in enumerate(run.activations):
                z = a @ theirs[f"{layer}.weights"] + theirs[f"{layer}.biases"]
                learned = {name: theirs[f"{layer}.learned.{name}"] for name in activation.learn}
                a = ACTIVATIONS[activation.name](z, **learned)
            value = LOSSES[run.options["loss"]](z, a, torch.tensor(y[rows]))
            row_losses += [value.item()] * len(rows)
            rule.zero_grad()
            value.backward()
            rule.step()
        by_epoch = np.reshape(row_losses[: 50 * len(history)], (-1, 50)).mean(axis=1)
        return *theirs.values(), np.log(by_epoch)

    assert len(batches) == 100
    ours = [array[seed] for array in run.arrays.values()]
    # The logarithm makes the tolerance of the losses a relative one.
    pytorch.assert_agrees([*ours, np.log(history)], in_pytorch, atol=1e-9)
