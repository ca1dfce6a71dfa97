"""Hookprop and its peers. Each returns `prepare(epochs)`, which returns a call to time.

The call trains from the first weights and returns the mean loss of each epoch. The peers get
their first weights, and JAX its shuffles and its compilation, for nothing. Hookprop's call is
the whole of `hookprop.train`, which also measures accuracy.
"""

import functools
import os
import warnings

import numpy as np
from layer_contenders import LAYER_PEERS, hookprop_with_layers, torch_with_layers, use_jax_devices


def scaled_normal(layer, random):
    return random.normal(layer.shape, std=layer.inputs**-0.5)


def dense_options(work):
    return {
        "hidden": work.sizes[1:-1],
        "activation": work.activation,
        "output": work.output,
        "loss": "cross_entropy" if work.output == "softmax" else "squared_error",
        "initializer": scaled_normal,
        "optimizer": work.optimizer,
        "lr": work.lr,
        "batch_size": work.batch,
        "seeds": work.seeds,
        "dtype": work.dtype,
    }


def hookprop_contender(work, **changes):
    import hookprop

    (x, y), options = work.problem(), dense_options(work) | changes

    def train(epochs):
        return hookprop.train(x, y, epochs=epochs, **options).history["loss"][:, [0, -1]].mean(0)

    return lambda epochs: functools.partial(train, epochs)


def watched_hookprop(work):
    import hookprop

    class Listener:
        @hookprop.hookimpl
        def pre_forward(self, batch):
            self.input = batch.x[0, 0, 0]

        @hookprop.hookimpl
        def post_backprop(self, gradients):
            self.gradient = gradients.weights[0][0, 0, 0]

    return hookprop_contender(work, plugins=[Listener()])


def jax_contender(work, one_device_a_core=False):
    cores = len(os.sched_getaffinity(0)) if one_device_a_core else 1
    use_jax_devices(cores)
    import jax
    import optax

    jax.config.update("jax_enable_x64", work.dtype == "float64")
    x, y = map(jax.numpy.asarray, work.problem())
    activate = getattr(jax.nn, work.activation)
    if work.activation == "gelu":
        activate = functools.partial(activate, approximate=False)
    optimizer = getattr(optax, work.optimizer)(work.lr)

    def batch_loss(layers, rows):
        signal, targets = (x, y) if work.batch == work.rows else (x[rows], y[rows])
        for weights, biases in layers[:-1]:
            signal = activate(signal @ weights + biases)
        logits = signal @ layers[-1][0] + layers[-1][1]
        if work.output == "softmax":
            return optax.softmax_cross_entropy(logits, targets).mean()
        return optax.l2_loss(jax.nn.sigmoid(logits), targets).sum(axis=1).mean()

    def update(state, rows):
        loss, gradients = jax.value_and_grad(batch_loss)(state[0], rows)
        changes, memory = optimizer.update(gradients, state[1])
        return (optax.apply_updates(state[0], changes), memory), loss

    def train(layers, batches):
        (layers, _), losses = jax.lax.scan(update, (layers, optimizer.init(layers)), batches)
        steps = work.rows // work.batch
        return layers, jax.numpy.stack([losses[:steps].mean(), losses[-steps:].mean()])

    # Seeds that do not divide among the devices are padded, as a user would have to.
    devices = min(cores, work.seeds)
    each = -(-work.seeds // devices)
    leading = (devices,) * (devices > 1) + (each,) * (each > 1)
    compiled = jax.vmap(train) if each > 1 else train
    compiled = jax.pmap(compiled) if devices > 1 else jax.jit(compiled)

    def spread(array):
        return jax.numpy.asarray(np.resize(array, leading + array.shape[1:]))

    def prepare(epochs):
        orders = np.broadcast_to(
            np.arange(work.rows, dtype="int32"), (work.seeds, epochs, work.rows)
        )
        batches = np.random.default_rng(2).permuted(orders, axis=2)
        batches = batches.reshape(work.seeds, -1, work.batch)
        arguments = jax.tree.map(spread, (work.first_parameters(), batches))
        return lambda: np.reshape(jax.block_until_ready(compiled(*arguments))[1], (-1, 2)).mean(0)

    return prepare


def torch_contender(work):
    import torch
    from torch.nn import functional

    x, y = map(torch.from_numpy, work.problem())
    first, activate = work.first_parameters(), getattr(functional, work.activation)

    def train(epochs):
        layers = [[torch.tensor(array, requires_grad=True) for array in layer] for layer in first]
        tensors = [tensor for layer in layers for tensor in layer]
        if work.optimizer == "sgd":
            optimizer = torch.optim.SGD(tensors, work.lr)
        else:
            optimizer = torch.optim.Adam(tensors, work.lr, fused=True)
        losses = np.zeros(epochs)
        for epoch in range(epochs):
            for rows in torch.rand(work.seeds, work.rows).argsort(dim=1).split(work.batch, dim=1):
                signal = x[rows]
                for index, (weights, biases) in enumerate(layers):
                    signal = torch.baddbmm(biases, activate(signal) if index else signal, weights)
                if work.output == "softmax":
                    total = -(y[rows] * signal.log_softmax(dim=2)).sum()
                else:
                    total = functional.mse_loss(signal.sigmoid(), y[rows], reduction="sum") / 2
                optimizer.zero_grad()
                (total / work.batch).backward()
                optimizer.step()
                losses[epoch] += total.item()
        return losses / (work.seeds * work.rows)

    return lambda epochs: functools.partial(train, epochs)


def numpy_activation(name, z):
    """The value and the slope."""
    from scipy.special import ndtr

    match name:
        case "relu":
            return np.maximum(z, 0), z > 0
        case "sigmoid":
            return (value := 1 / (1 + np.exp(-z))), value - value * value
        case "tanh":
            return (value := np.tanh(z)), 1 - value * value
        case "gelu":
            return z * (gate := ndtr(z)), gate + z * np.exp(z * z * -0.5) * (2 * np.pi) ** -0.5
    gate = np.tanh(np.log1p(grown := np.exp(z)))
    return z * gate, gate + z * (1 - gate * gate) * grown / (1 + grown)


def numpy_contender(work):
    (x, y), first, rng = work.problem(), work.first_parameters(), np.random.default_rng(2)

    def gradients_of(layers, rows, wants_loss):
        signals, slopes, targets = [x[rows]], [], y[rows]
        for weights, biases in layers[:-1]:
            value, slope = numpy_activation(work.activation, signals[-1] @ weights + biases)
            signals.append(value)
            slopes.append(slope)
        logits = signals[-1] @ layers[-1][0] + layers[-1][1]
        if work.output == "softmax":
            outputs = np.exp(logits - logits.max(axis=2, keepdims=True))
            outputs /= outputs.sum(axis=2, keepdims=True)
            delta = (outputs - targets) / work.batch
            loss = wants_loss and -np.log(outputs[targets > 0]).sum()
        else:
            outputs, slope = numpy_activation("sigmoid", logits)
            delta = (outputs - targets) * slope / work.batch
            loss = wants_loss and ((outputs - targets) ** 2).sum() / 2
        gradients = []
        for weights, _ in reversed(layers):
            inputs = signals.pop().mT
            outer = inputs * delta if work.batch == 1 else inputs @ delta
            gradients[:0] = outer, delta.sum(axis=1, keepdims=True)
            if slopes:
                delta = delta @ weights.mT * slopes.pop()
        return gradients, loss

    def train(epochs):
        layers = [[array.copy() for array in layer] for layer in first]
        arrays = [(a, np.zeros_like(a), np.zeros_like(a)) for layer in layers for a in layer]
        losses, step = np.zeros(epochs), 0
        for epoch in range(epochs):
            order = rng.permuted(np.tile(np.arange(work.rows), (work.seeds, 1)), axis=1)
            for start in range(0, work.rows, work.batch):
                rows, step = order[:, start : start + work.batch], step + 1
                gradients, loss = gradients_of(layers, rows, epoch in (0, epochs - 1))
                losses[epoch] += loss
                for (array, mean, square), gradient in zip(arrays, gradients, strict=True):
                    if work.optimizer == "adam":
                        mean += 0.1 * (gradient - mean)
                        square += 0.001 * (gradient * gradient - square)
                        spread = np.sqrt(square / (1 - 0.999**step)) + 1e-8
                        array -= work.lr / (1 - 0.9**step) * mean / spread
                    else:
                        array -= work.lr * gradient
        return losses / (work.seeds * work.rows)

    return lambda epochs: functools.partial(train, epochs)


def sklearn_contender(work):
    """It trains one seed, so its rate is that of one. Tanh stands in for what it lacks."""
    from sklearn.neural_network import MLPClassifier

    warnings.simplefilter("ignore")
    x, y = work.problem()
    labels = y.argmax(axis=1) if work.output == "softmax" else y.squeeze()
    activation = {"sigmoid": "logistic", "relu": "relu"}.get(work.activation, "tanh")

    def train(epochs):
        model = MLPClassifier(
            work.sizes[1:-1], activation, solver=work.optimizer, alpha=0, momentum=0,
            batch_size=work.batch, max_iter=epochs, n_iter_no_change=epochs,
        )  # fmt: skip
        return model.fit(x, labels).loss_curve_

    return lambda epochs: functools.partial(train, epochs)


CONTENDERS = {
    "hookprop": hookprop_contender,
    "hookprop, watched": watched_hookprop,
    "hookprop, one thread": functools.partial(hookprop_contender, threads=1),
    "jax": jax_contender,
    "jax, a device a core": functools.partial(jax_contender, one_device_a_core=True),
    "torch": torch_contender,
    "numpy": numpy_contender,
    "sklearn": sklearn_contender,
    "hookprop, layers": hookprop_with_layers,
    **LAYER_PEERS,
    "torch.compile, a process a core": functools.partial(torch_with_layers, is_compiled=True),
}
