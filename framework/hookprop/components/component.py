"""What every component is: a plain function, a name, and values for its parameters."""

import contextlib
import functools
import inspect
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextvars import ContextVar
from typing import Any, ClassVar, Self

import attrs
import numpy as np

from hookprop.errors import HookpropError, suggest

# The registry in which a running component looks up others by name.
current_registry: ContextVar[Any] = ContextVar("current_registry", default=None)


@contextlib.contextmanager
def quietly() -> Iterator[None]:
    """With no warning about the NaNs that a function may meet on numbers made up to try it."""
    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
        yield


def _require_callable(component: Any, field: Any, function: Any) -> None:
    if not callable(function):
        kind = type(component).__name__
        raise HookpropError(f"{kind} needs a function or a class to call, not {function!r}.")


def _unwrapped(function: Any) -> Any:
    return function.func if isinstance(function, functools.partial) else function


@attrs.frozen(eq=False)
class Component:
    """A function, its name, and the values chosen for its keyword arguments.

    An `overridable` component gives way to another of the same name, rather than clashing.
    """

    kind: ClassVar[str]
    plural: ClassVar[str]
    _settable_fields: ClassVar[tuple[str, ...]] = ()  # Set like keyword arguments, as learn= is.
    _filled_by_run: ClassVar[tuple[str, ...]] = ()  # Arguments that are never parameters.
    is_traced: ClassVar[bool] = False  # Whether it is NumPy that the engine compiles.
    may_be_scalar_code: ClassVar[bool] = False  # Whether code for one number is applied to each.

    function: Callable[..., Any] = attrs.field(validator=_require_callable)
    name: str = attrs.field(kw_only=True)
    overridable: bool = attrs.field(default=False, kw_only=True, repr=False)
    chosen: Mapping[str, Any] = attrs.field(factory=dict, kw_only=True)
    registry: Any = attrs.field(default=None, kw_only=True, repr=False)
    found_by: str = attrs.field(default="", init=False, repr=False)  # Its text in that registry.

    @name.default
    def _name_after_function(self) -> str:
        function = _unwrapped(self.function)
        return str(getattr(function, "__name__", type(function).__name__))

    @property
    def description(self) -> str:
        """The function's docstring."""
        return inspect.getdoc(_unwrapped(self.function)) or ""

    @property
    def summary(self) -> str:
        """The first paragraph of the description."""
        return " ".join(self.description.split("\n\n")[0].split())

    @functools.cached_property
    def signature(self) -> inspect.Signature:
        """The function's own, or one that takes anything if it is not written in Python."""
        if not isinstance(self.function, np.ufunc):
            with contextlib.suppress(ValueError):
                return inspect.signature(self.function)
        return inspect.signature(lambda *args, **values: None)

    @property
    def parameters(self) -> dict[str, Any]:
        """The function's keyword arguments, with the values in force."""
        declared = (
            p for p in self.signature.parameters.values() if p.name not in self._filled_by_run
        )
        defaults = {p.name: p.default for p in declared if p.default is not p.empty}
        return defaults | {name: v for name, v in self.chosen.items() if name in defaults}

    @property
    def label(self) -> str:
        """The text that selects this component, such as `sgd(momentum=0.9)`."""
        arguments = ", ".join(f"{name}={value!r}" for name, value in self.chosen.items())
        return f"{self.name}({arguments})" if arguments else self.name

    def using(self, **values: Any) -> Self:
        """A copy with other values for some keyword arguments."""
        defaults = self.parameters
        for name, value in values.items():
            if name not in defaults and name not in self._settable_fields:
                hint = suggest(name, [*defaults, *self._settable_fields])
                if name in self._filled_by_run:
                    hint = "The run supplies it. Give the run a rate with lr= or --set lr=."
                elif name in self.signature.parameters:
                    hint = "Only an argument with a default is one."
                raise HookpropError(
                    f"The {self.kind} {self.name!r} has no parameter {name!r}. {hint}"
                )
            is_number = type(defaults.get(name)) in (int, float)
            if is_number and isinstance(value, str):
                raise HookpropError(f"{name} of {self.name!r} must be a number, not {value!r}.")
        options = {name: values[name] for name in self._settable_fields if name in values}
        return attrs.evolve(self, chosen={**self.chosen, **values}, **options)

    def __call__(self, *args: Any, **values: Any) -> Any:
        chosen = {name: v for name, v in self.chosen.items() if name not in self._settable_fields}
        token = current_registry.set(self.registry or current_registry.get())
        try:
            return self._call(args, chosen | values)
        except TypeError:
            self._require_fit(args, chosen | values)
            raise
        finally:
            current_registry.reset(token)

    def _call(self, args: tuple[Any, ...], values: dict[str, Any]) -> Any:
        if not self.is_traced:
            return self.function(*args, **values)
        from hookprop.components import calling  # It imports the tracer.

        return calling.call(self.function, args, values, self.may_be_scalar_code)

    def _require_fit(self, args: tuple[Any, ...], values: dict[str, Any]) -> None:
        try:
            self.signature.bind(*args, **values)
        except TypeError as error:
            usage = (inspect.getdoc(type(self)) or "").split("`")[1]
            raise HookpropError(
                f"The {self.kind} {self.name!r} cannot be called ({error}). Write it as {usage}, "
                "with a default for each parameter."
            ) from None

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Found again by its text, since a formula or a file's function cannot be imported.
        if self.found_by:
            return self.registry.find, (type(self), self.found_by)
        return super().__reduce_ex__(protocol)
