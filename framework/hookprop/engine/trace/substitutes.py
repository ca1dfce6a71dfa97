"""What a traced function gets in place of the names that NumPy's dispatch cannot reach."""

import builtins
import functools
import inspect
import math
import random
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from hookprop.engine.graph.expression import Untraceable
from hookprop.engine.graph.views import row_axis
from hookprop.engine.trace import scientific
from hookprop.engine.trace.array import DTYPES, Traced, as_traced
from hookprop.engine.trace.dispatch import StandIn, call, holds_stand_in, implements, stand_ins
from hookprop.engine.trace.elementwise import astype, choose
from hookprop.engine.trace.namespaces import Proxy, Substitution
from hookprop.engine.trace.paths import on_each_path
from hookprop.engine.trace.reductions import REDUCIBLE
from hookprop.engine.trace.shapes import broadcast_arrays, full

_NUMPY_FUNCTIONS = (type(np.sum), types.FunctionType, types.BuiltinFunctionType)
_FILLED_WITH = {"zeros": 0.0, "empty": 0.0, "ones": 1.0}
_CASTS = (float, int, np.float32, np.float64, np.uint8, np.int8, np.int32, np.int64)


class _Constants(np.ndarray[Any, Any]):
    """A real array that can be indexed by the data, as in `class_weights[labels]`."""

    def __getitem__(self, index: Any) -> Any:
        return as_traced(self)[index] if holds_stand_in(index) else super().__getitem__(index)

    def dot(self, other: Any) -> Any:  # type: ignore[override]
        return np.dot(self, other)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if array.ndim == 0 else array.view(_Constants)


class _Cast:
    """`float` and its like: still a type to `isinstance` and NumPy, but it converts stand-ins."""

    def __init__(self, real: Any) -> None:
        self._real, self.dtype = real, np.dtype(real)

    def __call__(self, *args: Any, **options: Any) -> Any:
        if not holds_stand_in(args):
            return self._real(*args, **options)
        x = astype(args[0], self.dtype)
        is_one_number = row_axis(x.sizes) is None and math.prod(x.sizes) == 1
        return x.item() if is_one_number and self._real in (float, int) else x

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, self._real)

    def __eq__(self, other: Any) -> bool:
        return other is self._real or (isinstance(other, _Cast) and other._real is self._real)

    def __hash__(self) -> int:
        return hash(self._real)

    def __or__(self, other: Any) -> Any:
        return self._real | getattr(other, "_real", other)

    __ror__ = __or__

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


class _Columns:
    def __getitem__(self, parts: Any) -> Any:
        return np.column_stack(parts) if holds_stand_in(parts) else np.c_[parts]


def _for_stand_ins(real: Callable[..., Any], traced: Callable[..., Any]) -> Callable[..., Any]:
    def either(*args: Any, **options: Any) -> Any:
        if holds_stand_in(args, *options.values()):
            return traced(*args, **options)
        return substitute(real(*args, **options))

    return either


def _numpy_function(real: Any) -> Callable[..., Any]:
    def traced(*args: Any, **options: Any) -> Any:
        return StandIn().__array_function__(real, (), args, options)

    def made(shape: Any, dtype: Any = None, order: str = "C") -> Traced:
        return full(shape, _FILLED_WITH[real.__name__], dtype)

    # New arrays are stand-ins from the start, since the data may be written into them.
    if real.__name__ in _FILLED_WITH:
        return made
    return traced if real is np.full else _for_stand_ins(real, traced)


@implements("other")
def _from_numpys_source(function: Any, *args: Any, **options: Any) -> Any:
    """Much of NumPy is Python on top of the rest, as `np.split` is. That source is traced."""
    source = inspect.unwrap(function)
    if all(isinstance(x, Traced) and x.is_known for x in stand_ins([args, *options.values()])):
        return substitute(source(*_real(args), **{key: _real(v) for key, v in options.items()}))
    try:
        if isinstance(source, types.FunctionType):
            return substitute.copy(source)(*args, **options)
    except (TypeError, AttributeError):
        pass
    raise Untraceable(f"`{function.__name__}`")


def _real(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map(_real, value))
    return value.real_array() if isinstance(value, Traced) else value


def _vectorized(real: np.vectorize, *args: Any, **options: Any) -> Any:
    """Without `otypes` it gives floats, where NumPy would go by the first element's answer."""
    if real.signature or real.excluded:
        raise Untraceable("np.vectorize with signature= or excluded=")

    def run() -> Any:
        copies = [arg.copy() if isinstance(arg, StandIn) else arg for arg in args]
        return substitute(real.pyfunc)(*copies, **options)

    result = on_each_path(run, is_scalar_code=True)
    result = broadcast_arrays(result, *stand_ins([args, *options.values()]))[0]
    return astype(result, real.otypes[0]) if real.otypes else result.copy()


def _refuse_to_draw(*args: Any, **options: Any) -> Any:
    raise Untraceable(
        "np.random or random, whose numbers would be drawn only once (draw in a layer from "
        "net.random, or in a hook from run.random)"
    )


def _replace(value: Any) -> Any:
    if type(value) is np.ndarray:
        return value.view(_Constants)
    if isinstance(value, np.ufunc):  # NumPy would not look into np.maximum.reduce([a, b]).
        return Proxy(value, substitute) if value in REDUCIBLE else value
    if value is np.vectorize:
        return _for_stand_ins(value, value)
    if isinstance(value, np.vectorize):
        return _for_stand_ins(value, functools.partial(_vectorized, value))
    owner = value.__self__ if inspect.ismethod(value) or inspect.isbuiltin(value) else None
    if isinstance(owner, np.ufunc) and value.__name__ == "reduce":
        return _for_stand_ins(value, functools.partial(call, "ufunc.reduce", owner))
    if value is np.c_:
        return _Columns()
    if type(value) is type and value in _CASTS:
        return _Cast(value)
    if owner is getattr(random.random, "__self__", ...):
        return _refuse_to_draw
    if type(owner).__name__ == "RandomState":
        return _refuse_to_draw if owner is np.random.rand.__self__ else value  # type: ignore[attr-defined]
    if isinstance(value, _NUMPY_FUNCTIONS) and (value.__module__ or "").split(".")[0] == "numpy":
        return _numpy_function(value)
    if (twin := scientific.twin_of(value)) is not None:
        return _for_stand_ins(value, twin)
    return value


def _extreme(is_better: Any, *args: Any) -> Any:
    values = args if len(args) > 1 else args[0]
    return functools.reduce(lambda best, new: choose(is_better(new, best), new, best), values)


def _isinstance(value: Any, classes: Any) -> bool:
    if isinstance(value, StandIn):
        value = np.zeros((1,) * value.ndim, DTYPES[value.dtype.kind])[()]
    return isinstance(value, classes)


def _len(value: Any) -> Any:
    return value.shape[0] if isinstance(value, StandIn) and value.ndim else len(value)


def _sum(values: Any, start: Any = 0) -> Any:
    return start + values.sum(0) if isinstance(values, StandIn) else builtins.sum(values, start)


substitute = Substitution(
    _replace,
    {
        "float": _Cast(float),
        "int": _Cast(int),
        "isinstance": _isinstance,
        "len": _len,
        "sum": _sum,
        "max": _for_stand_ins(max, functools.partial(_extreme, np.greater)),
        "min": _for_stand_ins(min, functools.partial(_extreme, np.less)),
    },
)
