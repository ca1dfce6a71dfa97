"""The kernels of the forward and the backward pass.

For a batch of rows, with f the activation and W and b the layer's weights and biases:

    forward    sums = inputs @ W + b;  outputs = f(sums);  slopes = f'(sums)
    head       upstream = dloss/doutputs / rows;     deltas = upstream * slopes
    backward   upstream below = deltas @ W.T;        deltas below = upstream below * slopes below

The deltas overwrite the slopes. `learning` turns them into gradients.
"""

from collections.abc import Callable

from hookprop.engine.codegen.emit import Evaluator
from hookprop.engine.codegen.llvm import Index, Vector
from hookprop.engine.codegen.product import product
from hookprop.engine.codegen.rowwise import Row
from hookprop.engine.codegen.transpose import product_with_rows, transpose_into
from hookprop.engine.codegen.writer import KernelWriter, Matrix
from hookprop.engine.graph.architecture import Layer, Scores
from hookprop.engine.graph.differentiate import ZERO, row_gradient
from hookprop.engine.graph.expression import substitute, variable


def activation_inputs(code: KernelWriter, layer: Layer) -> Callable[[Vector, Index], Evaluator]:
    """Makes evaluators of the activation's formulas, given the sums and their column."""
    parameters = code.like_parameters("parameters", layer.outputs)
    learned = {p.variable: (row, p) for row, p in enumerate(layer.nonlinearity.learned, 1)}

    def read(name: str, column: Index) -> Vector:
        row, parameter = learned[name]
        if parameter.per_unit:
            return parameters[layer.inputs + row, column]
        return parameters.number(layer.inputs + row, 0)

    return lambda sums, column: Evaluator(
        code, lambda node: sums if node.value == "x" else read(node.value, column)
    )


def forward(code: KernelWriter, inputs: int, outputs: int, in_place: bool) -> None:
    sums, layer, seed = code.work("sums", outputs), code.layer, code.frame.first_seed
    if in_place:
        start = code.pointer(layer.weights) + seed * layer.weights_per_seed
        weights = Matrix(code.layout, start, layer.weights_per_row, 1)
        biases = Matrix(
            code.layout, code.pointer(layer.biases) + seed * layer.biases_per_seed, 0, 1
        )
    else:
        weights = code.like_parameters("parameters", outputs)
        biases = weights.corner(inputs, 0)

    def add_bias(row: Index, column: Index, total: Vector) -> None:
        sums[row, column] = code.apply("add", total, biases[0, column])

    product(
        code,
        code.work("inputs", inputs),
        weights,
        add_bias,
        rows=code.own_rows,
        usual_rows=code.layout.usual_rows,
        depth=inputs,
        columns=outputs,
    )


def activate(code: KernelWriter, layer: Layer) -> None:
    sums, outputs, slopes = (code.work(n, layer.outputs) for n in ("sums", "outputs", "slopes"))
    evaluator, f = activation_inputs(code, layer), layer.nonlinearity
    if not f.mixes_units:  # Else the head applies it.
        for row, column in code.places(code.own_rows, layer.outputs):
            value_of = evaluator(sums[row, column], column)
            outputs[row, column], slopes[row, column] = value_of(f.value), value_of(f.slope)


def head(code: KernelWriter, layer: Layer, scores: Scores) -> None:
    """Score each row, and start the backward pass from the first score, the loss."""
    f, width = layer.nonlinearity, layer.outputs
    logits, outputs = variable("logits"), variable("outputs")
    if f.mixes_units:
        outputs = substitute(f.value, {"x": logits})
    formulas = [substitute(score, {"outputs": outputs}) for score in scores.values()]
    loss = formulas[0] if formulas else ZERO
    upstream = ZERO if f.mixes_units else row_gradient(loss, outputs)
    delta = row_gradient(loss, logits)
    if not upstream.is_constant(0):
        delta = delta + upstream * variable("slopes")

    names = ("sums", "outputs", "slopes", "upstream", "targets")
    work = {name: code.work(name, width) for name in names}
    work["logits"], row_scores = work["sums"], code.work("scores", len(scores))
    share = code.apply("divide", code.constant(1), code.to_float(code.row_count))
    # A row's vectors meet in its sums, so even a row of several vectors is mostly one long chain.
    vectors = -(-width // code.layout.span)
    for index in code.rows(code.own_rows, 1 if vectors <= 2 else vectors):
        here = {name: matrix.corner(index, 0) for name, matrix in work.items()}

        def read(name: str, column: Index) -> Vector:
            return here[name][0, column]  # noqa: B023

        row = Row(code, width, read, outputs, delta, *formulas)
        for column in row.columns():
            here["slopes"][0, column] = code.apply("multiply", row.value(delta, column), share)
            if f.mixes_units:
                here["outputs"][0, column] = row.value(outputs, column)
            if f.learned:
                value = row.value(upstream, column)
                here["upstream"][0, column] = code.apply("multiply", value, share)
        for column, formula in enumerate(formulas):
            score = row.value(formula)
            score = score if code.layout.seeds_in_lanes else code.first_lane(score)
            row_scores.at(index, column).store(score)


def backward(code: KernelWriter, inputs: int, outputs: int, keep_upstream: bool) -> None:
    layout = code.layout
    weights, deltas = code.like_parameters("parameters", outputs), code.work("slopes", outputs)
    below, upstream = code.work("slopes_below", inputs), code.work("upstream_below", inputs)

    def through_activation(row: Index, column: Index, total: Vector) -> None:
        below[row, column] = code.apply("multiply", total, below[row, column])
        if keep_upstream:
            upstream[row, column] = total

    if layout.seeds_in_lanes:
        transposed = weights.transposed()
    elif layout.usual_rows * layout.lanes <= 2 * outputs and not layout.is_narrow:
        product_with_rows(code, deltas, weights, through_activation, depth=outputs, columns=inputs)
        return
    else:
        transposed = code.matrix(code.frame.scratch, 0, inputs)
        transpose_into(code, transposed, weights, inputs, outputs)
    product(
        code,
        deltas,
        transposed,
        through_activation,
        rows=code.own_rows,
        usual_rows=layout.usual_rows,
        depth=outputs,
        columns=inputs,
    )
