"""Networks with layers to time, and a synthetic problem for each. All train with Adam."""

from typing import NamedTuple

import numpy as np

from hookprop.arguments import parse_choice


class LayerWorkload(NamedTuple):
    shape: tuple[int, ...]
    hidden: tuple[str | int, ...]
    activation: str
    classes: int
    batch: int
    rows: int
    seeds: int
    dtype: str = "float32"
    epochs: int = 1

    @property
    def has_tokens(self):
        return str(self.hidden[0]).startswith("embedding")

    @property
    def layers(self):
        """For the peers: each layer's name and settings."""
        return [
            ("dense", {"units": each}) if isinstance(each, int) else parse_choice(each)
            for each in self.hidden
        ]

    def problem(self):
        """Tokens are added to their neighbours. Other rows get the label of a linear teacher."""
        rng = np.random.default_rng(0)
        if self.has_tokens:
            x = rng.integers(self.layers[0][1]["tokens"], size=(self.rows, *self.shape))
            return x, (x + np.roll(x, 1, axis=1)) % self.classes
        x = rng.standard_normal((self.rows, *self.shape)).astype(self.dtype)
        seen = x.reshape(self.rows, -1)[:, -40:]
        return x, (seen @ rng.standard_normal((seen.shape[1], self.classes))).argmax(axis=1)


def _conv(channels, size, stride=1, padding=0, more=""):
    return f"conv(channels={channels}, size={size}, stride={stride}, padding={padding}{more})"


def _transformer(tokens, width, blocks, heads, units):
    block = f"transformer(heads={heads}, units={units}, causal=true)"
    return (
        f"embedding(tokens={tokens}, width={width})",
        "positions",
        *[block] * blocks,
        "layer_norm",
    )


_RESIDUAL = "linear(units=64)", *["residual(units=128)"] * 4
_CONV1D = tuple(_conv(25, size, 2, 1) for size in (5, 3, 3))
_LENET = _conv(6, 5), "max_pool(size=2)", _conv(16, 5), "max_pool(size=2)", "flatten", 120, 84

LAYERS = {
    "residual-16": LayerWorkload((40,), _RESIDUAL, "gelu", 10, 100, 4000, 16),
    "conv1d-16": LayerWorkload((40, 1), _CONV1D, "relu", 10, 100, 4000, 16),
    "lenet-4": LayerWorkload((28, 28, 1), _LENET, "relu", 10, 64, 2048, 4),
    "gru-16": LayerWorkload((40, 1), ("gru(units=32)",), "relu", 10, 100, 1000, 16),
    "transformer-4": LayerWorkload((16,), _transformer(27, 64, 4, 4, 256), "gelu", 27, 32, 512, 4),
}

_NORMED = (_conv(12, 3, 1, 1, ", activation=false"), "batch_norm", "activation") * 2
_SEPARABLE = _conv(20, 3), "depthwise(size=3)", 28, "max_pool(size=2)"
_DROPPED = 90, "dropout(rate=0.2)", 70, "dropout(rate=0.2)"

# The engine is not tuned to these.
UNTUNED_LAYERS = {
    "lstm": LayerWorkload((23, 5), ("lstm(units=44)",), "relu", 6, 24, 480, 6),
    "batch-norm": LayerWorkload((12, 12, 3), _NORMED, "relu", 5, 50, 1000, 6),
    "dropout": LayerWorkload((35,), _DROPPED, "silu", 8, 40, 2000, 10),
    "depthwise": LayerWorkload((14, 14, 2), _SEPARABLE, "relu", 7, 20, 600, 6),
    "one-seed": LayerWorkload((37,), _transformer(19, 48, 2, 3, 100), "gelu", 19, 20, 400, 1),
    "vocabulary": LayerWorkload((21,), _transformer(9000, 40, 1, 2, 72), "relu", 6, 28, 560, 4),
    "conv-float64": LayerWorkload(
        (57, 3), (_conv(18, 5, 2), _conv(30, 3)), "tanh", 4, 70, 1400, 8, "float64"
    ),
}
