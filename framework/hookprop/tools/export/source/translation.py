"""From each node of a module's graph to its code."""

import functools
from collections.abc import Callable, Mapping

import numpy as np

import hookprop
from hookprop import Array
from hookprop.tools.export.source.arrays import Arrays, Labels, joining_axis
from hookprop.tools.export.source.code import Code, is_same, tuple_text
from hookprop.tools.export.source.elementwise import Elementwise, operand_of
from hookprop.tools.export.source.graphs import Expr, Names, elements_of, is_broadcast, is_mean

formulas = hookprop.formulas


class Translation:
    """`known` has the code for each variable and part, by its name.

    `store(values, name)` gives that for an array of constants. `names` are the author's, by the
    keys of nodes, and gain those of their code.
    """

    def __init__(
        self,
        arrays: Arrays,
        known: Mapping[str, Code],
        store: Callable[[Array, str], Code],
        names: Names,
    ) -> None:
        self._arrays, self._known, self._store, self._names = arrays, known, store, names
        self._elementwise = Elementwise(arrays, self.code)
        self._done: dict[str, Code] = {}

    def code(self, root: Expr) -> Code:
        done = self._done
        for node in formulas.walk(root, operands=lambda n: () if n.key in done else n.args):
            if node.key not in done and node.op != "product":  # That is written with its sum.
                done[node.key] = code = self._translated(node)
                if node.key in self._names and code.holds != "number":
                    self._names.setdefault(code.key, self._names[node.key])
        return done[root.key]

    def full(self, node: Expr) -> Code:
        return self._arrays.full(self.code(node), node.shape or ())

    def _translated(self, node: Expr) -> Code:
        arrays, shape = self._arrays, node.shape or ()
        match node.op:
            case "constant":
                return Code(arrays.library.number(node.value), holds="number")
            case "variable":
                return self._known[node.value]
            case "array":
                return self._store(node.value.values, self._names.get(node.key, "constants"))
            case "copy":
                return self.code(node.args[0])
            case "read" if is_broadcast(node):
                return self.code(node.args[0])
            case "read":
                return arrays.read(self.code(node.args[0]), node.value)
            case "add_up":
                return self._sum(node)
            case "largest":
                return arrays.reduced("max", *self._labelled(node.args[0]), node.value[0])
            case "divide" if is_mean(node):
                (term,), (view,) = node.args[0].args, node.args[0].value
                return arrays.reduced("mean", *self._labelled(term), view)
            case "random":
                return self._noise(node)
            case "with_slope":
                for name, operand in zip(("value", "slope"), node.args, strict=False):
                    self._names.setdefault(self.code(operand).key, name)
            case "part":
                return self._part(node)
            case "lookup":
                table, index = node.args
                tokens = operand_of(np.trunc, index)
                operands = self.full(table), self.full(index if tokens is None else tokens)
                return Code("{0}[{1}.long()]", *operands, sizes=shape, role="vectors")
            case "turn":
                return Code(repr(node.value), sizes=shape, role="turn")
            case "scan":
                return Code(repr(node.value), *map(self.full, node.args), role="scan")
            case "result":
                return Code(str(node.value), self.code(node.args[0]), sizes=shape, role="result")
        return self._elementwise.code(node)

    def _noise(self, node: Expr) -> Code:
        arrays, shape = self._arrays, node.shape or ()
        sizes = tuple_text(arrays.sizes_text(shape))
        draw = f"torch.rand({sizes}, dtype={arrays.like}.dtype, device=x.device)"
        if is_same(shape, arrays.inputs) and arrays.like == "x":
            draw = "torch.rand_like(x)"
        # These operands are not written. They tell two draws apart, and keep one in its loop.
        return Code(
            draw, Code(repr(node.value)), *map(self.code, node.args), sizes=shape, role="noise"
        )

    def _part(self, node: Expr) -> Code:
        x, _, *turn = node.args
        part = self._known[node.value[0]]
        operands = part, self.full(x), *map(self.code, turn)
        return Code("{0}({1})", *operands, sizes=node.shape or (), role=part.op)

    def _labelled(self, node: Expr, may_repeat: bool = False) -> tuple[Code, Labels]:
        """An operand of a sum. Unless it `may_repeat`, it has each of its axes in full."""
        if node.op == "read":
            repeats = any(part.axis is None for part in node.value.parts)
            if may_repeat or not repeats:
                code, labels = self._arrays.labelled(self.code(node.args[0]), node.value)
                if name := self._names.get(elements_of(node)):
                    self._names.setdefault(code.key, name)
                return code, labels
        return self.full(node), list(range(len(node.shape or ())))

    def _sum(self, node: Expr) -> Code:
        arrays, views = self._arrays, node.value
        has_product = any(term.op == "product" for term in node.args)
        if len(views) > 1 and not has_product and (axis := joining_axis(views)) is not None:
            pairs = zip(node.args, views, strict=True)
            pieces = [arrays.full(self.code(term), view.shape) for term, view in pairs]
            axis = -1 if axis == len(views[0].source) - 1 else axis
            return arrays.call("concatenate", *pieces, sizes=node.shape, role="joined", axis=axis)
        terms = map(self._term, node.args, views)
        return functools.reduce(functools.partial(arrays.call, "add", role="total"), terms)

    def _term(self, term: Expr, view: hookprop.formulas.View) -> Code:
        arrays, every_axis = self._arrays, list[int | None](range(len(view.axes)))
        if term.shape is None:
            return arrays.reduced("sum", arrays.full(self.code(term), view.shape), every_axis, view)
        if term.op != "product":
            return arrays.reduced("sum", *self._labelled(term), view)
        factors = [self._labelled(factor, may_repeat=True) for factor in term.args]
        present = {*factors[0][1], *factors[1][1]}
        if any(parts and axis not in present for axis, parts in enumerate(view.axes)):
            factors[0] = self.full(term.args[0]), every_axis
        return arrays.product(factors, view)
