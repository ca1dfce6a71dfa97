"""The kernels that turn deltas into gradients, and gradients into new parameters.

    weights    inputs.T @ deltas
    biases     the sum of the deltas over the rows
    learned    the sum of upstream * df/dparameter over the rows

`learn` does what `find_gradients` and `apply_gradients` do together, with the same arithmetic.
"""

import functools
import itertools

import numpy as np

from hookprop.engine.codegen.emit import Evaluator, fuse_multiply_adds
from hookprop.engine.codegen.layout import NEAR_CACHE
from hookprop.engine.codegen.llvm import Index, Vector
from hookprop.engine.codegen.passes import activation_inputs
from hookprop.engine.codegen.product import Finish, outer_product, product
from hookprop.engine.codegen.rowwise import reduce_row
from hookprop.engine.codegen.writer import KernelWriter, Matrix
from hookprop.engine.graph.architecture import Layer, UpdateRule
from hookprop.engine.graph.differentiate import derivative
from hookprop.engine.graph.expression import variable


def _own_share(code: KernelWriter, count: int) -> tuple[Index, Index]:
    """This thread's part of a range, when a team shares the network."""
    if code.layout.is_online or code.layout.is_narrow:
        return 0, count
    member, members = code.frame.member, code.frame.members
    return member * count // members, (member + 1) * count // members


def _gradients(code: KernelWriter, layer: Layer, use: Finish, touched: tuple[Matrix, ...]) -> None:
    """Hand every gradient to `use`, with its place in the layer's parameter matrix."""
    inputs, width = code.work("inputs", layer.inputs).transposed(), layer.outputs
    deltas = code.work("slopes", width)
    if code.layout.is_online:
        outer_product(code, inputs, deltas, use, rows=layer.inputs, columns=width)
    else:
        is_large = layer.inputs * width * code.dtype.itemsize > NEAR_CACHE
        product(
            code,
            inputs,
            deltas,
            use,
            rows=_own_share(code, layer.inputs),
            usual_rows=layer.inputs,
            depth=code.row_count,
            columns=width,
            soon_needed=touched if is_large else (),
        )
    with code.when(code.frame.member, "==", 0):
        _gradients_of_columns(code, layer, use)


def _gradients_of_columns(code: KernelWriter, layer: Layer, use: Finish) -> None:
    """Those of the biases and the learned parameters, which are sums down the batch."""
    width, f = layer.outputs, layer.nonlinearity
    deltas, sums, upstream = (code.work(name, width) for name in ("slopes", "sums", "upstream"))
    evaluator = activation_inputs(code, layer)
    slopes = [derivative(f.value, variable(parameter.variable)) for parameter in f.learned]
    # The learned ones wait here: updating one at once would change the formulas under way.
    found = code.matrix(code.frame.scratch, 0, width, code.lanes)
    for first, vectors in code.panels(width, code.in_flight):
        columns = [first + j * code.layout.span for j in range(vectors)]
        totals = [[code.local() for _ in range(1 + len(slopes))] for _ in columns]
        for total in itertools.chain(*totals):
            total.store(code.constant(-0.0))
        for row in code.range(0, code.row_count):
            for column, cells in code.weave(list(zip(columns, totals, strict=True))):
                terms = [deltas[row, column]]
                if slopes:
                    value_of, above = evaluator(sums[row, column], column), upstream[row, column]
                    terms += [code.apply("multiply", above, value_of(each)) for each in slopes]
                for cell, term in zip(cells, terms, strict=True):
                    cell.store(code.apply("add", cell.load(), term))
        for column, cells in code.weave(list(zip(columns, totals, strict=True))):
            use(layer.inputs, column, cells[0].load())
            for index, cell in enumerate(cells[1:]):
                found[index, column] = cell.load()

    for index, parameter in enumerate(f.learned):
        by_unit = functools.partial(lambda index, column: found[index, column], index)
        if parameter.per_unit:
            for column in code.columns(width):
                use(layer.inputs + 1 + index, column, by_unit(column))
        else:
            use(layer.inputs + 1 + index, 0, reduce_row(code, "sum", width, by_unit))


def _updater(code: KernelWriter, width: int, rule: UpdateRule) -> tuple[Finish, tuple[Matrix, ...]]:
    """A function that applies the rule to one vector, and the matrices that it changes."""
    frame, seeds_in_lanes = code.frame, code.layout.seeds_in_lanes
    matrices = {"weight": code.like_parameters("parameters", width)}
    for index, name in enumerate(rule.state):
        matrices[name] = code.like_parameters("state", width, skip=frame.state_size * index)
    formulas = [fuse_multiply_adds(formula) for formula in (rule.weight, *rule.state.values())]

    rates = code.pointer(frame.rates, np.float64) + frame.first_seed
    known = {
        "lr": code.convert(rates.load() if seeds_in_lanes else rates.broadcast()),
        "step": code.to_float(frame.step),
    }
    shared = Evaluator(code, lambda node: known[node.value])
    for formula in formulas:
        shared.evaluate_parts(formula, set(known))
    if seeds_in_lanes:
        is_active = code.convert((code.pointer(frame.active, np.uint8) + frame.first_seed).load())

    def update(row: Index, column: Index, gradient: Vector) -> None:
        before = {name: matrix[row, column] for name, matrix in matrices.items()}
        inputs = {**known, **before, "gradient": gradient}
        value_of = shared.extended(lambda node: inputs[node.value])
        if seeds_in_lanes:
            code.fence()  # Else the choice below becomes a masked store, which AMD does slowly.
        for (name, matrix), formula in zip(matrices.items(), formulas, strict=True):
            value = value_of(formula)
            if seeds_in_lanes:  # A stopped seed shares its vectors with running ones.
                value = code.apply("where", is_active, value, before[name])
            matrix[row, column] = value

    return update, tuple(matrices.values())


def learn(code: KernelWriter, layer: Layer, rule: UpdateRule) -> None:
    _gradients(code, layer, *_updater(code, layer.outputs, rule))


def find_gradients(code: KernelWriter, layer: Layer) -> None:
    gradients = code.like_parameters("gradients", layer.outputs)

    def keep(row: Index, column: Index, gradient: Vector) -> None:
        gradients[row, column] = gradient

    _gradients(code, layer, keep, (gradients,))


def apply_gradients(code: KernelWriter, rows: int, width: int, rule: UpdateRule) -> None:
    gradients, (update, _) = code.like_parameters("gradients", width), _updater(code, width, rule)
    for row, column in code.places(_own_share(code, rows), width):
        update(row, column, gradients[row, column])
