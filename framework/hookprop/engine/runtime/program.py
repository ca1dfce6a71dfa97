"""The compiled kernels of one network, each built when a phase first needs it."""

import ctypes
from collections.abc import Callable
from typing import Any

import attrs
import numpy as np

from hookprop.engine.codegen import batches, learning, passes
from hookprop.engine.codegen.layout import Layout, Region
from hookprop.engine.codegen.structs import BACKWARD, FRAME, LAYER, UPDATE
from hookprop.engine.codegen.writer import KernelWriter
from hookprop.engine.graph.architecture import IDENTITY, Architecture, Layer, Scores, UpdateRule
from hookprop.engine.runtime import cache
from hookprop.engine.runtime.memory import Workspace

_Kernel = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64)


def _read(address: int, dtype: np.dtype[Any], count: int = 1) -> Any:
    memory: Any = (ctypes.c_char * (count * dtype.itemsize)).from_address(address)
    return np.frombuffer(memory, dtype)


def compile_kernel(write: Callable[..., None], layout: Layout, *facts: Any) -> int:
    """The address of the kernel that `write(writer, *facts)` writes."""

    def module() -> tuple[str, str]:
        writer = KernelWriter(layout)
        write(writer, *facts)
        return writer.finish(), "kernel"

    return cache.compiled(repr((write.__name__, layout, facts)), module)


class Program:
    """Holds the addresses that the schedule calls: `kernels`, and a record for each layer."""

    def __init__(
        self,
        network: Architecture,
        layout: Layout,
        scores: Scores,
        rule: UpdateRule | None,
        cancel: Callable[[], None],
        in_place: bool,
    ) -> None:
        self._network, self._layout, self._rule, self._cancel = network, layout, rule, cancel
        self._prepared: set[int] = set()
        self._callbacks: list[Any] = []
        self.failure: BaseException | None = None
        first, last = network.layers[0], network.layers[-1]
        # Only products depend on the size of a batch, so other kernels serve all sizes.
        self._any_batch = any_batch = attrs.evolve(layout, usual_rows=0)
        self.kernels = {
            "load": compile_kernel(batches.load, any_batch, first.inputs, last.outputs),
            "head": compile_kernel(passes.head, any_batch, _after_sums(last), scores),
            "tally": compile_kernel(batches.tally, any_batch, last.outputs, len(scores)),
        }
        self.layers = np.zeros(len(network.layers), LAYER)
        for layer, record in zip(network.layers, self.layers, strict=True):
            facts = layer.inputs, layer.outputs, in_place
            record["forward"] = compile_kernel(passes.forward, layout, *facts)
            record["activate"] = self._activate(layer)

    def place(self, parameters: list[Region], workspace: Workspace) -> None:
        self.layers["parameters"] = [region.offset for region in parameters]
        for record, regions in zip(self.layers, workspace.layers, strict=True):
            for name, region in regions.items():
                record[name] = region.offset

    def prepare(self, phases: int) -> bool:
        """Compile what these phases need. Says whether they are the first to store gradients."""
        if phases in self._prepared:
            return False
        self._prepared.add(phases)
        layers, layout, rule = self._network.layers, self._layout, self._rule
        for index, (layer, record) in enumerate(zip(layers, self.layers, strict=True)):
            if phases & BACKWARD and index:
                keep_upstream = bool(layers[index - 1].nonlinearity.learned)
                facts = layer.inputs, layer.outputs, keep_upstream
                record["backward"] = compile_kernel(passes.backward, layout, *facts)
            if phases == BACKWARD | UPDATE:
                record["learn"] = compile_kernel(
                    learning.learn, layout, _for_gradients(layer), rule
                )
            elif phases == BACKWARD:
                kernel = compile_kernel(learning.find_gradients, layout, _for_gradients(layer))
                record["find_gradients"] = kernel
            elif phases == UPDATE:
                shape = layer.parameter_rows, layer.outputs
                kernel = compile_kernel(learning.apply_gradients, layout, *shape, rule)
                record["apply_gradients"] = kernel
        return phases == BACKWARD

    def _activate(self, layer: Layer) -> int | None:
        activate = layer.nonlinearity.in_python
        if activate is None:
            return compile_kernel(passes.activate, self._any_batch, _after_sums(layer))
        dtype, stride = self._layout.dtype, self._layout.stride(layer.outputs)

        def stand_in(frame_address: int, layer_address: int) -> None:
            try:
                (frame,), (record,) = _read(frame_address, FRAME), _read(layer_address, LAYER)
                sums, outputs, slopes = (
                    _read(
                        int(frame["work"] + record[name] * dtype.itemsize),
                        dtype,
                        int(frame["row_count"]) * stride,
                    ).reshape(-1, stride)[:, : layer.outputs]
                    for name in ("sums", "outputs", "slopes")
                )
                outputs[:], slopes[:] = activate(sums)
            except BaseException as error:  # An exception cannot pass through compiled code.
                self.failure = self.failure or error
                self._cancel()

        self._callbacks.append(_Kernel(stand_in))
        return ctypes.cast(self._callbacks[-1], ctypes.c_void_p).value


def _for_gradients(layer: Layer) -> Layer:
    """Without learned parameters the activation plays no part, and need not key the cache."""
    return layer if layer.nonlinearity.learned else Layer(layer.inputs, layer.outputs, IDENTITY)


def _after_sums(layer: Layer) -> Layer:
    """The count of inputs need not key the cache, unless learned values lie past the weights."""
    return layer if layer.nonlinearity.learned else attrs.evolve(layer, inputs=0)
