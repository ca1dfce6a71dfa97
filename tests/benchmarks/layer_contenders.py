"""Hookprop, JAX and PyTorch on networks with layers. See `contenders` for what each returns.

JAX has a device for each core, which takes its seeds together (vmap) or one after another (map),
with its own convolution or with patches and a matrix product. PyTorch has a process for each core,
its own layers and fused Adam.
"""

import functools
import itertools
import multiprocessing
import os
import resource

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import hookprop

CORES, LR = len(os.sched_getaffinity(0)), 1e-3
MOST_BYTES, MOST_SECONDS = 8 * 2**30, 900  # For each process that runs torch.compile.


def depthwise(x, net, size=3):
    """Not built in: each channel has a filter of its own."""
    windows = sliding_window_view(x, (size, size), (1, 2))
    filters = net.parameter("filters", (size, size, x.shape[-1]), start="normal(std=0.33)")
    return np.einsum("nhwcij,ijc->nhwc", windows, filters)


class Depthwise:
    @hookprop.hookimpl
    def register_layers(self):
        return [hookprop.Layer(depthwise)]


def layer_options(work):
    options = {"hidden": work.hidden, "input_shape": work.shape, "activation": work.activation}
    options |= {"loss": "cross_entropy", "initializer": "lecun_normal", "lr": LR}
    options |= {"batch_size": work.batch, "seeds": work.seeds, "dtype": work.dtype}
    return options | {"plugins": [Depthwise()]}


def hookprop_with_layers(work):
    x, y = work.problem()

    def train(epochs):
        result = hookprop.train(x, y, epochs=epochs, **layer_options(work))
        return result.history["loss"].mean(axis=0)

    return lambda epochs: functools.partial(train, epochs)


def use_jax_devices(count):
    flags = os.environ.get("XLA_FLAGS", "")
    os.environ["XLA_FLAGS"] = f"{flags} --xla_force_host_platform_device_count={count}".strip()


def jax_with_layers(work, together, patches):
    use_jax_devices(CORES)
    import jax
    import optax
    from jax_layers import JaxLayers

    jax.config.update("jax_enable_x64", work.dtype == "float64")
    x, y = map(jax.numpy.asarray, work.problem())
    devices, rng, optimizer = min(CORES, work.seeds), np.random.default_rng(1), optax.adam(LR)
    population, first = (devices, work.seeds // devices), []

    def draw(shape, std):
        first.append((std * rng.standard_normal(population + shape)).astype(work.dtype))
        return jax.numpy.asarray(first[-1][0, 0])

    JaxLayers(work, draw, jax.random.key(0), patches)(x[:2])

    def batch_loss(parameters, rows, key):
        given = iter(parameters)
        logits = JaxLayers(work, lambda *_: next(given), key, patches)(x[rows])
        return optax.softmax_cross_entropy_with_integer_labels(logits, y[rows]).mean()

    def update(state, rows):
        key = jax.random.fold_in(jax.random.key(0), rows[0] + work.rows * rows[-1])
        loss, gradients = jax.value_and_grad(batch_loss)(state[0], rows, key)
        changes, memory = optimizer.update(gradients, state[1])
        return (optax.apply_updates(state[0], changes), memory), loss

    def one_seed(pair):
        return jax.lax.scan(update, *pair)

    epoch = jax.pmap(jax.vmap(one_seed) if together else functools.partial(jax.lax.map, one_seed))
    start = jax.pmap(jax.vmap(lambda each: (each, optimizer.init(each))))(first)

    def prepare(epochs):
        orders = np.broadcast_to(
            np.arange(work.rows, dtype="int32"), (epochs, *population, work.rows)
        )
        batches = rng.permuted(orders, axis=-1).reshape(epochs, *population, -1, work.batch)

        def train():
            state, losses = start, []
            for each in batches:
                state, by_step = epoch((state, each))
                losses.append(by_step)
            return np.reshape(jax.block_until_ready(losses), (epochs, -1)).mean(axis=1)

        return train

    return prepare


def _torch_seed(work, threads, epochs, is_compiled):
    import torch
    from torch_layers import torch_network

    torch.set_num_threads(threads)
    x, y = _torch_problem(work)
    network = _compiled_network(work) if is_compiled else torch_network(work)
    optimizer, losses = torch.optim.Adam(network.parameters(), LR, fused=True), np.zeros(epochs)
    for epoch in range(epochs):
        for rows in torch.randperm(work.rows).split(work.batch):
            optimizer.zero_grad()
            loss = torch.nn.functional.cross_entropy(
                network(x[rows]).flatten(0, -2), y[rows].flatten()
            )
            loss.backward()
            optimizer.step()
            losses[epoch] += loss.item() * work.batch / work.rows
    return losses


@functools.cache
def _compiled_network(work):
    """It is compiled once, and so goes on from the weights of its last call."""
    import torch
    from torch_layers import torch_network

    resource.setrlimit(resource.RLIMIT_DATA, (MOST_BYTES, MOST_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (MOST_SECONDS, MOST_SECONDS))
    torch.compiler.reset()
    return torch.compile(torch_network(work))


@functools.cache
def _torch_problem(work):
    import torch

    return tuple(map(torch.from_numpy, work.problem()))


@functools.cache
def _torch_processes():
    return [multiprocessing.get_context("spawn").Pool(1) for _ in range(CORES)]


def torch_with_layers(work, is_compiled=False):
    """It trains one seed on each core, since a seed costs the same whichever it is."""
    processes = _torch_processes()[: work.seeds]

    def train(epochs):
        jobs = [
            each.apply_async(_torch_seed, (work, CORES // len(processes), epochs, is_compiled))
            for each in processes
        ]
        return np.mean([job.get(MOST_SECONDS) for job in jobs], axis=0)

    return lambda epochs: functools.partial(train, epochs)


LAYER_PEERS = {"torch, a process a core": torch_with_layers} | {
    f"jax, {'vmap' if together else 'map'}{', patches' * patches}": functools.partial(
        jax_with_layers, together=together, patches=patches
    )
    for together, patches in itertools.product([True, False], repeat=2)
}
