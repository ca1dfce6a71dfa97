"""The benchmark's layers as PyTorch's own modules. Channels stay last in memory, its faster way."""

import torch
from torch import nn
from torch.nn import functional

ACTIVATIONS = {"relu": nn.ReLU, "gelu": nn.GELU, "silu": nn.SiLU, "tanh": nn.Tanh}


class Around(nn.Module):
    """`function(x, *parts)` as a module."""

    def __init__(self, function, *parts):
        super().__init__()
        self.function, self.parts = function, nn.ModuleList(parts)

    def forward(self, x):
        return self.function(x, *self.parts)


def _skipping(*parts):
    return Around(lambda x, inner: x + inner(x), nn.Sequential(*parts))


def _channels_first(module):
    return Around(lambda x, inner: inner(x.movedim(-1, 1)).movedim(1, -1), module)


def _attend(x, heads):
    q, k, v = x.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4)
    return (
        functional.scaled_dot_product_attention(q, k, v, is_causal=True).transpose(1, 2).flatten(2)
    )


def _modules(name, shape, activation, /, units=0, size=0, **given):
    width = shape[-1]

    def block():
        return _skipping(
            nn.LayerNorm(width), nn.Linear(width, units), activation(), nn.Linear(units, width)
        )

    match name:
        case "linear" | "dense":
            return [nn.Linear(width, units), *[activation()] * (name == "dense")]
        case "conv":
            kind = nn.Conv1d if len(shape) == 2 else nn.Conv2d
            conv = kind(width, given["channels"], size, given["stride"], given["padding"])
            return [_channels_first(conv), *[activation()] * given.get("activation", True)]
        case "depthwise":
            return [_channels_first(nn.Conv2d(width, width, size, groups=width, bias=False))]
        case "gru" | "lstm":
            recurrent = getattr(nn, name.upper())(width, units, batch_first=True)
            return [Around(lambda x, inner: inner(x)[0][:, -1], recurrent)]
        case "transformer":
            attend = Around(lambda x: _attend(x, given["heads"]))
            parts = (
                nn.LayerNorm(width),
                nn.Linear(width, 3 * width),
                attend,
                nn.Linear(width, width),
            )
            return [_skipping(*parts), block()]
    return [
        {
            "activation": activation,
            "flatten": nn.Flatten,
            "dropout": lambda: nn.Dropout(given["rate"]),
            "layer_norm": lambda: nn.LayerNorm(width),
            "batch_norm": lambda: _channels_first(nn.BatchNorm2d(width)),
            "max_pool": lambda: _channels_first(nn.MaxPool2d(size)),
            "residual": block,
            "embedding": lambda: nn.Embedding(given["tokens"], given["width"]),
            "positions": lambda: Around(lambda x, table: x + table.weight, nn.Embedding(*shape)),
        }[name]()
    ]


def torch_network(work):
    torch.set_default_dtype(getattr(torch, work.dtype))
    ending = [("flatten", {})] * (not work.has_tokens) + [("linear", {"units": work.classes})]
    x, network = (
        torch.zeros(2, *work.shape, dtype=int if work.has_tokens else None),
        nn.Sequential(),
    )
    for name, settings in work.layers + ending:
        for module in _modules(name, x.shape[1:], ACTIVATIONS[work.activation], **settings):
            x = network.append(module)[-1](x)
    for module in (each for each in network.modules() if not isinstance(each, nn.Embedding)):
        for name, array in module.named_parameters(recurse=False):  # As the other two start.
            if array.ndim > 1:
                nn.init.normal_(array, std=array[0].numel() ** -0.5)
            elif name.startswith("bias"):
                nn.init.zeros_(array)
    return network.to(memory_format=torch.channels_last)
