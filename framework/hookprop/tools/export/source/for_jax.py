"""A file of JAX functions, one for each activation. What that learns is one of its arguments."""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import hookprop
from hookprop import Activation, Array
from hookprop.tools.export.source import definitions, text
from hookprop.tools.export.source.arrays import Arrays
from hookprop.tools.export.source.code import JAX, Code
from hookprop.tools.export.source.graphs import is_broadcast
from hookprop.tools.export.source.modules import Module, refusal
from hookprop.tools.export.source.subjects import Subject

Use = hookprop.formulas.Use

IMPORTS = {"functools": "import functools\n", "jax": "import jax", "jnp": "import jax.numpy as jnp"}
WITH_SLOPE = '''\
@jax.custom_jvp
def with_slope(value, slope, x):
    """`value`, whose derivative along `x` goes by the given `slope`."""
    return jnp.broadcast_arrays(value, x)[0]


@with_slope.defjvp
def _(primals, tangents):
    change = tangents[0] + primals[1] * tangents[2]
    result = with_slope(*primals)
    return result, jnp.broadcast_to(change, result.shape).astype(result.dtype)'''


class Function(NamedTuple):
    """`arguments` has the name and the default for each learned value and setting."""

    module: Module
    lines: list[str]
    arguments: dict[str, tuple[str, float]]


def jax_file(subjects: Sequence[tuple[Subject, Use]]) -> str:
    names, blocks, code, entries = text.Namespace(), [], [], {}
    for subject, use in subjects:
        if not isinstance(use.component, Activation):
            raise refusal(use.component, "JAX has no modules to hold its weights. Use --to torch.")
        write = functools.partial(_write_function, subject, use.component)
        written, note = definitions.with_shape_note(subject, use, write)
        name = names.new_local("_".join(definitions.name_words(subject)).lower())
        listed = [f"{each}={JAX.default(value)}" for each, value in written.arguments.values()]
        header = text.bracketed(f"def {name}(", ", ".join(["x", *listed]), "):")
        lines = [*definitions.described(subject, note), *written.lines]
        blocks.append("\n".join([*header, *text.indented(lines)]))
        code += [*header, *written.lines]
        for place, values in subject.layers.items():
            entries[place] = _entry(place, name, written, values)
            code += entries[place]
    if any("with_slope(" in line for line in code):
        blocks.insert(0, WITH_SLOPE)
        code += WITH_SLOPE.splitlines()
    if entries:
        blocks.append(definitions.hidden_activations("", entries))
    return definitions.file_text(IMPORTS, code, blocks)


def _entry(place: int, name: str, written: Function, values: Mapping[str, object]) -> list[str]:
    if not values:
        return [f"{place}: {name},"]
    given = [
        f"{written.arguments[key][0]}={f'jnp.array({value})' if isinstance(value, list) else value}"
        for key, value in values.items()
    ]
    return text.bracketed(f"{place}: functools.partial(", ", ".join([name, *given]), "),")


def _write_function(
    subject: Subject, activation: Activation, use: Use, checks: list[str]
) -> Function:
    module = definitions.module_of(subject, use, activation)
    learned, names = definitions.learned_values(module, subject), text.Namespace()
    arguments = {key: (names.new_local(key), n) for key, n in (learned | module.settings).items()}
    known = {f"setting {key}": Code(arguments[key][0], holds="number") for key in module.settings}
    taken, first_lines = [name for name, _ in arguments.values()], list[str]()
    # A learned value may be given as a number, which will do as long as it only meets arrays.
    alone = {
        arg.value
        for node in module.nodes
        if not is_broadcast(node)
        for arg in node.args
        if arg.op == "variable"
    }
    for key in learned:
        known[f"self.{key}"] = Code(name := arguments[key][0])
        if f"self.{key}" in alone:
            first_lines.append(f"{name} = jnp.asarray({name}, x.dtype)")

    def store(values: Array, wish: str) -> Code:
        name = names.new_local(wish)
        taken.append(name)
        first_lines.extend(text.bracketed(f"{name} = jnp.array(", JAX.listed(values), ", x.dtype)"))
        return Code(name, sizes=values.shape)

    lines = definitions.body(module, learned, Arrays(JAX, use.shape, "x"), known, store, taken)
    return Function(module, [*checks, *first_lines, *lines], arguments)
