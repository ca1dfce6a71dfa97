"""What writing a class and writing a function have in common."""

import contextlib
import re
from collections.abc import Callable, Mapping
from typing import Any, Protocol, TypeVar

import attrs

import hookprop
from hookprop import Activation, Array
from hookprop.tools.export.source import text
from hookprop.tools.export.source.arrays import Arrays
from hookprop.tools.export.source.code import Code, tuple_text
from hookprop.tools.export.source.gradients import repaired
from hookprop.tools.export.source.graphs import Expr, is_broadcast
from hookprop.tools.export.source.modules import Module, refusal, setting, trace_module
from hookprop.tools.export.source.statements import function_body
from hookprop.tools.export.source.subjects import Subject, plain_name
from hookprop.tools.export.source.translation import Translation
from hookprop.tools.studies.gains import factor_at, with_input_scale

Use = hookprop.formulas.Use

MOST_CONSTANTS = 100_000


class Written(Protocol):
    """A class or a function, without its name and docstring."""

    @property
    def module(self) -> Module: ...
    @property
    def lines(self) -> list[str]: ...


W = TypeVar("W", bound=Written)


def module_of(subject: Subject, use: Use, activation: Activation) -> Module:
    """With the subject's gain and input scale as two more settings, unless they are 1."""
    module, gain = trace_module(use, activation), subject.gain
    if gain is None:
        gain = factor_at(with_input_scale(activation, subject.input_scale), use.shape[-1])
    names, settings = text.Namespace(use.component.parameters), dict(module.settings)

    def factor(wish: str, value: float) -> Any:
        if value == 1:
            return 1
        settings[name := names.new(wish)] = value
        return setting(name)

    outer, inner = factor("gain", gain), factor("input_scale", subject.input_scale)
    module = module.changed(lambda old, new: inner * new if _is_input(old) else new)
    output, *written = module.training
    predicting, training = outer * module.predicting, [outer * output, *written]
    return attrs.evolve(module, predicting=predicting, training=training, settings=settings)


def _is_input(node: Expr) -> bool:
    return node.op == "variable" and node.value == "x"


def learned_values(module: Module, subject: Subject) -> dict[str, float]:
    """What an activation's parameters start from."""
    component = module.use.component
    first = {name: float(component.parameters[name]) for name in getattr(component, "learn", ())}
    return first | dict(subject.learned)


def name_words(subject: Subject) -> list[str]:
    for name in (subject.title, subject.component.name):
        if (words := text.words_of(plain_name(name) or name)) and "x" not in words:
            return words
    return ["formula" if isinstance(subject.component, Activation) else "layer"]


def described(subject: Subject, shape_note: str) -> list[str]:
    """The docstring. A function without one of its own is known by its label."""
    component, scaling = subject.component, ""
    if subject.gain != 1 or subject.input_scale != 1:
        gain, scale = "gain * " * (subject.gain != 1), "input_scale * " * (subject.input_scale != 1)
        scaling = f"With that as f, this is {gain}f({scale}x)."
    summary = component.summary if len(component.summary) < 500 else ""
    source = (
        "" if summary in ("", component.label) else f"Exported from Hookprop's {component.label}."
    )
    notes = " ".join([source, scaling, subject.origin])
    return text.docstring(summary or component.label, notes, shape_note)


def body(
    module: Module,
    learned: Mapping[str, float],
    arrays: Arrays,
    known: Mapping[str, Code],
    store: Callable[[Array, str], Code],
    taken: list[str],
) -> list[str]:
    """The statements that compute the output. They leave the names in `taken` alone."""
    finfo = f"{arrays.library.prefix}.finfo({arrays.like}.dtype)"
    known = {
        "x": Code("x", sizes=module.use.shape),
        "rows": Code(arrays.rows, holds="number"),
        **known,
    }
    numbers = {setting(name).key: value for name, value in module.settings.items()}
    for node in module.nodes:
        if node.op == "variable" and node.value.startswith("limit "):
            known[node.value] = Code(f"{finfo}.{node.value.split()[1]}", holds="number")
        elif node.op == "variable" and node.value in ("part", "turn"):  # They are never written.
            known[node.value] = Code("None")
        elif node.op == "array" and node.value.values.size > MOST_CONSTANTS:
            cause = f"It has an array of over {MOST_CONSTANTS:,} constants. Make that smaller."
            raise refusal(module.use.component, cause)
        variable = node.args[0] if is_broadcast(node) else node
        if variable.op == "variable" and (name := variable.value.removeprefix("self.")) in learned:
            numbers[node.key] = learned[name]

    def lines(roots: list[Expr], written: list[str]) -> list[str]:
        roots, comments = repaired(roots, numbers, module.names)
        translation = Translation(arrays, known, store, module.names)
        output, *values = map(translation.full, roots)
        assigned = dict(zip((known[name].template for name in written), values, strict=True))
        statements = function_body(output, assigned, module.names, text.Namespace(taken))
        return [*(line for each in comments for line in text.comment(each)), *statements]

    predicting = lines([module.predicting], [])
    if [each.key for each in module.training] == [module.predicting.key]:
        return predicting
    return [
        "if self.training:",
        *text.indented(lines(module.training, module.written)),
        *predicting,
    ]


def with_shape_note(
    subject: Subject, use: Use, write: Callable[[Use, list[str]], W]
) -> tuple[W, str]:
    """What `write` gives, and a sentence on the shapes unless it would write the same for any.

    `write` takes lines to begin with: an activation that is right for one width refuses others.
    """
    (rows, *row), written = use.shape, write(use, [])

    def serves(*shape: int) -> bool:
        with contextlib.suppress(Exception):  # It may be written for one shape.
            other = write(use._replace(shape=(rows, *shape)), [])
            return subject.gain is not None and other.lines == written.lines
        return False

    if isinstance(use.component, Activation):
        if serves(3, *(2 * size for size in row)):
            return written, ""
        if not serves(*row[:-1], 2 * row[-1]):
            problem = f"This is for {row[-1]} units. Export it again with --input-shape."
            check = [f"if x.shape[-1] != {row[-1]}:", f'{text.INDENT}raise ValueError("{problem}")']
            written = write(use, check)
    before, after = (tuple_text(map(repr, s)) for s in (use.shape, written.module.output_shape))
    return written, f"It takes the shape {before} and gives {after}."


def hidden_activations(arguments: str, entries: Mapping[int, list[str]]) -> str:
    """A function that gives each layer's activation, from the lines of a dictionary."""
    listed = [line for place in sorted(entries) for line in entries[place]]
    about = text.docstring("Each hidden layer's activation, in order, with the values it learned.")
    lines = [*about, "return {", *text.indented(listed), "}"]
    return "\n".join([f"def hidden_activations({arguments}):", *text.indented(lines)])


def file_text(imports: Mapping[str, str], code: list[str], blocks: list[str]) -> str:
    """`imports` has the statement for each name, and those that the `code` uses are written."""
    used = set(re.findall(r"(?<![\w.])(\w+)\.", "\n".join(code)))
    header = "\n".join(statement for name, statement in imports.items() if name in used).strip()
    return "\n\n\n".join(filter(None, [header, *blocks])) + "\n"
