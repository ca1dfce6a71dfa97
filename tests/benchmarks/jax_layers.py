"""The benchmark's layers in JAX."""

import functools
import itertools
import math

import jax
import jax.numpy as jnp
from jax import lax


class JaxLayers:
    """`take(shape, std)` gives the next parameter. Each method is the layer of its name."""

    def __init__(self, work, take, key, patches):
        self.work, self.take, self.key, self.patches = work, take, key, patches
        exact_gelu = functools.partial(jax.nn.gelu, approximate=False)
        self.activation = (
            exact_gelu if work.activation == "gelu" else getattr(jax.nn, work.activation)
        )

    def __call__(self, x):
        for name, settings in self.work.layers:
            x = getattr(self, name)(x, **settings)
        return self.linear(x if self.work.has_tokens else self.flatten(x), self.work.classes)

    def _matrix(self, inputs, units):
        return self.take((inputs, units), inputs**-0.5), self.take((units,), 0)

    def linear(self, x, units):
        weights, biases = self._matrix(x.shape[-1], units)
        return x @ weights + biases

    def dense(self, x, units):
        return self.activation(self.linear(x, units))

    def flatten(self, x):
        return x.reshape(len(x), -1)

    def dropout(self, x, rate):
        self.key, key = jax.random.split(self.key)
        return x * jax.random.bernoulli(key, 1 - rate, x.shape) / (1 - rate)

    def layer_norm(self, x, axis=-1):
        gain, bias = 1 + self.take(x.shape[-1:], 0), self.take(x.shape[-1:], 0)
        return jax.nn.standardize(x, axis) * gain + bias

    def batch_norm(self, x):
        """It is spared the running averages."""
        return self.layer_norm(x, tuple(range(x.ndim - 1)))

    def residual(self, x, units):
        return x + self.linear(self.dense(self.layer_norm(x), units), x.shape[-1])

    def conv(self, x, channels, size, stride, padding, activation=True):
        axes = x.ndim - 2
        weights, biases = self._matrix(size**axes * x.shape[-1], channels)
        if self.patches:
            x = jnp.pad(x, [(0, 0), *[(padding, padding)] * axes, (0, 0)])
            for axis in range(axes, 0, -1):
                places = x.shape[axis] - size + 1
                shifts = [lax.slice_in_dim(x, i, i + places, stride, axis) for i in range(size)]
                x = jnp.concatenate(shifts, axis=-1)
            sums = x @ weights + biases
        else:
            filters = weights.reshape(*[size] * axes, -1, channels)
            sums = _convolved(x, filters, stride, padding) + biases
        return self.activation(sums) if activation else sums

    def depthwise(self, x, size):
        filters = self.take((size, size, 1, x.shape[-1]), 0.33)
        if not self.patches:
            return _convolved(x, filters, 1, 0, groups=x.shape[-1])
        height, width = (n - size + 1 for n in x.shape[1:3])
        shifts = itertools.product(range(size), repeat=2)
        return sum(x[:, i : i + height, j : j + width] * filters[i, j, 0] for i, j in shifts)

    def max_pool(self, x, size):
        rows, height, width, channels = x.shape
        return x.reshape(rows, height // size, size, width // size, size, channels).max((2, 4))

    def _recur(self, x, units, gates, step):
        from_inputs = self.linear(x, gates * units).swapaxes(0, 1)
        weights, biases = self._matrix(units, gates * units)
        zeros = jnp.zeros((len(x), units), x.dtype)

        def turn(state, from_input):
            return step(*state, from_input, state[0] @ weights + biases), None

        return lax.scan(turn, (zeros, zeros if gates == 4 else None), from_inputs)[0][0]

    def gru(self, x, units):
        def step(h, _, from_input, from_state):
            (r, z, n), (hr, hz, hn) = jnp.split(from_input, 3, -1), jnp.split(from_state, 3, -1)
            new = jnp.tanh(n + jax.nn.sigmoid(r + hr) * hn)
            return new + jax.nn.sigmoid(z + hz) * (h - new), None

        return self._recur(x, units, 3, step)

    def lstm(self, x, units):
        def step(h, cell, from_input, from_state):
            write, forget, new, show = jnp.split(from_input + from_state, 4, -1)
            cell = jax.nn.sigmoid(forget) * cell + jax.nn.sigmoid(write) * jnp.tanh(new)
            return jax.nn.sigmoid(show) * jnp.tanh(cell), cell

        return self._recur(x, units, 4, step)

    def embedding(self, x, tokens, width):
        return self.take((tokens, width), 1)[x]

    def positions(self, x):
        return x + self.take(x.shape[1:], 1)

    def transformer(self, x, heads, units, causal):
        rows, tokens, width = x.shape
        by_head = self.linear(self.layer_norm(x), 3 * width).reshape(rows, tokens, 3, heads, -1)
        q, k, v = by_head.transpose(2, 0, 3, 1, 4)
        scores = q @ k.mT / math.sqrt(width // heads)
        shares = jax.nn.softmax(jnp.where(jnp.tri(tokens, dtype=bool), scores, -jnp.inf))
        x = x + self.linear((shares @ v).swapaxes(1, 2).reshape(x.shape), width)
        return self.residual(x, units)


def _convolved(x, filters, stride, padding, groups=1):
    axes = x.ndim - 2
    space = "HW"[-axes:]
    return lax.conv_general_dilated(
        x, filters, [stride] * axes, [(padding, padding)] * axes,
        dimension_numbers=(f"N{space}C", f"{space}IO", f"N{space}C"), feature_group_count=groups,
    )  # fmt: skip
