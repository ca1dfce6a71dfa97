# mypy: disable-error-code="empty-body"
"""The hooks through which a plugin offers components, and the marker for every hook."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

import pluggy

from hookprop.components import records

PROJECT = "hookprop"
hookspec = pluggy.HookspecMarker(PROJECT)
_mark = pluggy.HookimplMarker(PROJECT)
F = TypeVar("F", bound=Callable[..., Any])


@overload
def hookimpl(function: F, /) -> F: ...
@overload
def hookimpl(
    *,
    every: int | str = 1,
    seconds: float | None = None,
    at: str | None = None,
    compiled: bool = False,
    **options: Any,
) -> Callable[[F], F]: ...
def hookimpl(
    function: Any = None,
    /,
    *,
    every: int | str = 1,
    seconds: float | None = None,
    at: str | None = None,
    compiled: bool = False,
    **options: Any,
) -> Any:
    """Mark a function or a method as a hook.

    `every=N` calls it on every Nth step or epoch only; a string names an attribute of the plugin
    that holds N. `seconds=S` calls `epoch_end` about once in S seconds. `at` names a method of
    the plugin that picks the epochs in which to call it, given how many the run has.
    `compiled=True` traces a step's hook into the step, so that Python need not be called. The other
    options are pluggy's: `tryfirst`, `trylast`, `wrapper` and `specname`.
    """

    def mark(function: Any) -> Any:
        function.hookprop_rhythm = every, seconds, at
        function.hookprop_compiled = compiled
        return _mark(function, **options)

    return mark if function is None else mark(function)


@hookspec
def register_layers() -> Iterable[records.Layer]:
    """Offer layers, which can then be named in `hidden`."""


@hookspec
def register_activations() -> Iterable[records.Activation]:
    """Offer activation functions."""


@hookspec
def register_losses() -> Iterable[records.Loss]:
    """Offer loss functions."""


@hookspec
def register_initializers() -> Iterable[records.Initializer]:
    """Offer ways to choose the first weights."""


@hookspec
def register_optimizers() -> Iterable[records.Optimizer]:
    """Offer update rules."""


@hookspec
def register_datasets() -> Iterable[records.Dataset]:
    """Offer data sets."""


@hookspec
def register_grammars() -> Iterable[records.Grammar]:
    """Offer fields of formulas to search among."""


@hookspec
def register_callbacks() -> Iterable[records.Callback]:
    """Offer plugins with training hooks, which a user can then attach by name."""


@hookspec
def register_visualizers() -> Iterable[records.Visualizer]:
    """Offer figures."""


@hookspec
def register_scenarios() -> Iterable[records.Scenario]:
    """Offer named experiments."""


@hookspec
def register_commands() -> Iterable[records.Command]:
    """Offer subcommands of `hookprop`."""
