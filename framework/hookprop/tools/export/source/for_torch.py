"""A file of PyTorch modules: one class for the component, and one for each that it applies."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import attrs
import numpy as np

import hookprop
from hookprop import Activation, Array
from hookprop.tools.export.source import definitions, text
from hookprop.tools.export.source.arrays import Arrays
from hookprop.tools.export.source.code import TORCH, Code, Shape, tuple_text
from hookprop.tools.export.source.modules import Module, refusal
from hookprop.tools.export.source.subjects import Subject

Use = hookprop.formulas.Use

IMPORTS = {
    "torch": "import torch",
    "F": "import torch.nn.functional as F",
    "nn": "from torch import nn",
}
SAMPLES = 200_000  # Of an initializer, to find its spread to two digits.
WITH_SLOPE = '''\
class WithSlope(torch.autograd.Function):
    """`value`, whose gradient along `x` goes by the given `slope`."""

    @staticmethod
    def forward(ctx, value, slope, x):
        ctx.save_for_backward(slope)
        return torch.broadcast_tensors(value, x)[0].clone()

    @staticmethod
    def backward(ctx, gradient):
        (slope,) = ctx.saved_tensors
        return gradient, None, gradient * slope'''


class Class(NamedTuple):
    """`lines` are its body. `arguments` has its constructor's name for each learned value.

    `activations` are the attributes that hold the run's activation, here or in a part.
    """

    module: Module
    lines: list[str]
    arguments: dict[str, str]
    activations: list[str]
    takes_tokens: bool


def torch_file(subjects: Sequence[tuple[Subject, Use]], activation: Activation) -> str:
    file, entries, needs_units = _File(), {}, False
    for subject, use in subjects:
        own = use.component if isinstance(use.component, Activation) else activation
        write = functools.partial(file.write_class, subject, own, is_outermost=True)
        written, note = definitions.with_shape_note(subject, use, write)
        name = file.add(subject, written, note)
        for place, values in subject.layers.items():
            given: dict[str, Any] = {written.arguments[key]: each for key, each in values.items()}
            if _is_per_unit(written.module):  # A study keeps one value for all of a layer's units.
                counts = [len(each) for each in given.values() if isinstance(each, list)]
                given, needs_units = {"units": counts[0] if counts else "units"} | given, not counts
            listed = ", ".join(f"{key}={each}" for key, each in given.items())
            entries[place] = text.bracketed(f"{place}: {name}(", listed, "),")
    blocks, code = file.blocks, [*file.code, "nn.Module"]
    if any("WithSlope.apply(" in line for line in code):
        blocks, code = [WITH_SLOPE, *blocks], [*code, WITH_SLOPE]
    if entries:
        blocks.append(definitions.hidden_activations("units" * needs_units, entries))
    return definitions.file_text(IMPORTS, code, blocks)


def _is_per_unit(module: Module) -> bool:
    component = module.use.component
    return isinstance(component, Activation) and bool(component.learn) and component.per == "unit"


@attrs.define
class _File:
    """`blocks` are the finished classes, and `code` their lines without the docstrings."""

    blocks: list[str] = attrs.Factory(list)
    code: list[str] = attrs.Factory(list)
    _names: text.Namespace = attrs.Factory(text.Namespace)
    _by_body: dict[str, str] = attrs.Factory(dict)
    _activations: dict[tuple[str, str], str] = attrs.Factory(dict)  # By class and arguments.

    def add(self, subject: Subject, written: Class, note: str = "") -> str:
        """Gives the name of the class. Equal classes are written once."""
        lines = [*definitions.described(subject, note), "", *written.lines]
        if (body := "\n".join(text.indented(lines))) not in self._by_body:
            words = definitions.name_words(subject)
            name = self._names.new_local("".join(word[:1].upper() + word[1:] for word in words))
            self._by_body[body] = name
            self.blocks.append(f"class {name}(nn.Module):\n{body}")
            self.code += written.lines
        return self._by_body[body]

    def _part(self, use: Use, activation: Activation) -> tuple[str, Class]:
        written = self.write_class(subject := Subject(use.component), activation, use)
        return self.add(subject, written), written

    def _activation_attribute(self, use: Use, name: str, written: Class) -> str:
        """All the calls in a layer share what the activation learns, and so one module."""
        units = str(use.shape[-1]) if _is_per_unit(written.module) else ""
        if (name, units) not in self._activations:
            if written.arguments and any(units == other for _, other in self._activations):
                cause = (
                    "It learns, and computes differently for the shapes that the layer gives it."
                )
                raise refusal(use.component, f"{cause} Hold it still with learn=[].")
            count = len(self._activations)
            self._activations[name, units] = f"activation{count + 1 if count else ''}"
        return self._activations[name, units]

    def _write_parts(
        self, module: Module, activation: Activation, known: dict[str, Code]
    ) -> tuple[dict[str, tuple[str, Class]], list[str]]:
        """Gives the class of each layer that it applies, and the activations that it needs."""
        layers, needed = {}, set()
        for key, part in module.block.parts.items():
            if isinstance(part, hookprop.formulas.Dense):
                continue
            name, written = self._part(part, activation)
            if isinstance(part.component, Activation):
                needed.add(attribute := self._activation_attribute(part, name, written))
                known[key] = Code(f"self.{attribute}", role="activated")
            else:
                layers[key] = name, written
                needed.update(written.activations)
        return layers, sorted(needed)

    def write_class(
        self,
        subject: Subject,
        activation: Activation,
        use: Use,
        checks: Sequence[str] = (),
        is_outermost: bool = False,
    ) -> Class:
        module = definitions.module_of(subject, use, activation)
        known: dict[str, Code] = {}
        layers, needed = self._write_parts(module, activation, known)
        constructor = _Constructor(known, needed)
        for (name, units), attribute in self._activations.items():
            if attribute in needed:
                constructor.activation(attribute, f"{name}({units})" if is_outermost else None)
        learned = definitions.learned_values(module, subject)
        arguments = constructor.add_values(module, learned, activation)
        for key, part in module.block.parts.items():
            if isinstance(part, hookprop.formulas.Dense):
                bias = "" if part.bias else ", bias=False"
                constructor.part(key, f"nn.Linear({part.inputs}, {part.units}{bias})", "sums")
            elif key in layers:
                given = ", ".join(f"self.{each}" for each in layers[key][1].activations)
                constructor.part(key, f"{layers[key][0]}({given})", f"{key}_output")
        takes_tokens = any(node.op == "lookup" for node in module.nodes) or any(
            each.takes_tokens for _, each in layers.values()
        )
        # Tokens may come as integers, which would not do for the dtype of new arrays.
        arrays = Arrays(TORCH, use.shape, "next(self.parameters())" if takes_tokens else "x")
        forward = definitions.body(module, learned, arrays, known, constructor.store, [])
        lines = [
            *constructor.finished(),
            "def forward(self, x):",
            *text.indented([*checks, *forward]),
        ]
        return Class(module, lines, arguments, needed, takes_tokens)


class _Constructor:
    """Collects `__init__`, and notes in `known` the code for each attribute."""

    def __init__(self, known: dict[str, Code], taken: list[str]) -> None:
        self._known, self._names = known, text.Namespace([*text.OF_A_MODULE.split(), *taken])
        self._arguments: list[str] = []
        self._lines: list[str] = []
        self._stored: dict[bytes, Code] = {}

    def finished(self) -> list[str]:
        if not self._lines:
            return []
        listed = ", ".join(["self", *self._arguments])
        lines = text.indented(["super().__init__()", *self._lines])
        return [*text.bracketed("def __init__(", listed, "):"), *lines, ""]

    def activation(self, attribute: str, making: str | None) -> None:
        """The outermost class makes it, and hands it to its parts."""
        self._arguments += [] if making else [attribute]
        self._lines.append(f"self.{attribute} = {making or attribute}")

    def part(self, key: str, making: str, role: str) -> None:
        name = self._names.new(key)
        self._known[key] = Code(f"self.{name}", role=role)
        self._lines.append(f"self.{name} = {making}")

    def add_values(
        self, module: Module, learned: Mapping[str, float], activation: Activation
    ) -> dict[str, str]:
        """Settings, parameters and memories. Gives the argument for each learned value."""
        arguments, is_per_unit = {}, _is_per_unit(module)
        self._arguments += ["units"] * is_per_unit
        for key, value in learned.items():
            arguments[key] = name = self._argument(key, value)
            start = f"torch.as_tensor({name}) * torch.ones(units)"
            start = start if is_per_unit else f"torch.tensor(float({name}))"
            shape = module.block.parameters[f"self.{key}"].shape if is_per_unit else ()
            self._known[f"self.{key}"] = Code(f"self.{name}", sizes=shape)
            self._lines.append(f"self.{name} = nn.Parameter({start})")
        for key, value in module.settings.items():
            name = self._argument(key, value)
            self._known[f"setting {key}"] = Code(f"self.{name}", holds="number")
            self._lines.append(f"self.{name} = {name}")
        for key, (shape, _, start) in (module.block.parameters | module.block.memories).items():
            if key not in self._known:
                self._array(key, shape, start, key in module.block.memories, activation)
        return arguments

    def _argument(self, wish: str, default: float) -> str:
        name = self._names.new_local(wish)
        self._arguments.append(f"{name}={TORCH.default(default)}")
        return name

    def _array(
        self, key: str, shape: Shape, start: Any, is_memory: bool, activation: Activation
    ) -> None:
        name = self._names.new(key.removeprefix("self."))
        self._known[key] = Code(f"self.{name}", sizes=shape)
        before = f'self.register_buffer("{name}", ' if is_memory else f"self.{name} = nn.Parameter("
        if isinstance(start, hookprop.Initializer):
            draws = _draws(start, shape, activation)
            if np.ptp(draws, axis=0).any():
                self._lines += text.comment(f"With the mean and the spread of {start.label}.")
                self._lines.append(f"{before}{_normal(draws, shape)})")
                return
            start = draws[0]
        self._lines += _tensor(before, np.broadcast_to(start, shape), ")")

    def store(self, values: Array, wish: str) -> Code:
        if (key := repr(values.shape).encode() + values.tobytes()) not in self._stored:
            name = self._names.new(wish)
            self._lines += _tensor(
                f'self.register_buffer("{name}", ', values, ", persistent=False)"
            )
            self._stored[key] = Code(f"self.{name}", sizes=values.shape)
        return self._stored[key]


def _draws(initializer: hookprop.Initializer, shape: Shape, activation: Activation) -> Array:
    """It is asked for a matrix whose columns are the last axis, as in training."""
    seeds, matrix = 2 + SAMPLES // math.prod(shape), (math.prod(shape[:-1]), math.prod(shape[-1:]))
    layer = hookprop.LayerInfo(0, 1, *matrix, activation, None, slice(0, seeds))
    values = initializer(layer, hookprop.Random(np.arange(seeds), "export"))
    weights = values[0] if isinstance(values, tuple) else values
    return np.broadcast_to(weights, (seeds, *matrix)).reshape(seeds, *shape)


def _sizes(shape: Shape) -> str:
    return ", ".join(map(str, shape)) or "()"


def _normal(draws: Array, shape: Shape) -> str:
    spread = float(f"{draws.std():.2g}")
    mean = float(f"{draws.mean():.2g}") if abs(draws.mean()) > spread / 50 else 0
    noise = f"torch.randn({_sizes(shape)})"
    return f"{mean} + " * bool(mean) + f"{spread} * " * (spread != 1) + noise


def _tensor(before: str, values: Array, after: str) -> list[str]:
    """A statement that makes a tensor: by a pattern if it has a common one, else by its numbers."""
    shape, first = values.shape, float(values.flat[0])
    sizes = _sizes(shape)
    patterns: dict[str, Array] = {
        f"torch.zeros({sizes})": np.zeros(shape),
        f"torch.ones({sizes})": np.ones(shape),
        f"torch.full({tuple_text(shape)}, {TORCH.default(first)})": np.full(shape, first),
    }
    if len(shape) == 1:
        patterns[f"torch.arange({float(shape[0])})"] = np.arange(shape[0], dtype=float)
    if len(shape) == 2:
        patterns[f"torch.eye({sizes})"] = np.eye(*shape)
        patterns[f"torch.ones({sizes}).tril()"] = np.tri(*shape)
    for making, pattern in patterns.items():
        if np.array_equal(values, pattern):
            return [f"{before}{making}{after}"]
    return text.bracketed(f"{before}torch.tensor(", TORCH.listed(values), f"){after}")
