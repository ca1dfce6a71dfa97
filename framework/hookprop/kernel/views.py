"""Arrays that belong to the engine: assigning to one copies into it, so no write is lost."""

from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any, NoReturn

import numpy as np

from hookprop.arrays import Array
from hookprop.errors import HookpropError, suggest

WRITABLE = (
    "Hooks can change the weights, run.lr, run.data, the batch in pre_forward, the gradients, and "
    "the memories outside post_forward and post_backprop. Where `reshape` or `ravel` has to copy, "
    "its result is read-only: change a .copy() of it, and assign that to the array."
)


class LiveArray(np.ndarray[Any, Any]):
    """A view of the engine's memory, whose padding can make `reshape` and `ravel` give a copy.

    Such a copy is read-only, since a write to it would be lost.
    """

    is_live = False  # NumPy gives this class to some new arrays too, such as `zeros_like`'s.

    def reshape(self, *shape: Any, **options: Any) -> Any:
        reshaped = super().reshape(*shape, **options)
        return reshaped if options.get("copy") else self._sealed_if_copied(reshaped)

    def ravel(self, order: Any = "C") -> Any:
        return self._sealed_if_copied(super().ravel(order))

    def _sealed_if_copied(self, result: Array) -> Array:
        is_live = self.is_live or getattr(self.base, "is_live", False)
        return read_only(result) if is_live and not np.may_share_memory(result, self) else result

    def copy(self, order: Any = "C") -> Any:
        return np.array(self, order=order)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __reduce_ex__(self, protocol: Any) -> Any:
        """What a hook pickles opens without Hookprop."""
        return np.asarray(self).__reduce_ex__(protocol)

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def live(array: Array) -> Array:
    view = array.view(LiveArray)
    view.is_live = True
    return view


def all_live(arrays: Mapping[str, Array]) -> dict[str, Array]:
    return {name: live(array) for name, array in arrays.items()}


def copy_into(target: Array, value: Any, name: str) -> None:
    if not target.flags.writeable:
        raise HookpropError(f"{name} cannot be set here. {WRITABLE}")
    if value is not target:
        try:
            if value is None:  # NumPy would write NaN.
                raise TypeError
            target[...] = value
        except (ValueError, TypeError):
            if value is not None and not isinstance(target, np.ndarray):
                raise  # A compiled hook's stand-in says more itself.
            raise HookpropError(
                f"{name} takes numbers of shape {target.shape}, with the seed axis first or "
                f"left out, not {getattr(value, 'shape', value)!r}."
            ) from None


def read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


class Sealed(dict[str, Any]):
    """A dictionary that is only to be read. A write gets the `advice`, rather than being lost."""

    def __init__(self, items: Mapping[str, Any], advice: str) -> None:
        super().__init__(items)
        self._advice = advice

    def __reduce__(self) -> Any:
        return Sealed, (dict(self), self._advice)

    def _refuse(self, *args: Any, **values: Any) -> NoReturn:
        raise HookpropError(self._advice)

    __setitem__ = __delitem__ = __ior__ = _refuse
    update = setdefault = pop = popitem = clear = _refuse


class Signals(list[Array]):
    """Each layer's values from a finished forward pass. Replacing one is refused."""

    def __setitem__(self, index: Any, value: Any) -> NoReturn:
        raise HookpropError(
            "The forward pass is over, so its values cannot be replaced. Change batch.x in "
            "pre_forward, or the gradients in post_backprop."
        )


class Layers(Sequence[Array]):
    """One array for each layer. Assigning to an item copies into its array."""

    def __init__(self, name: str, arrays: Sequence[Array]) -> None:
        self._name, self._arrays = name, list(arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __iter__(self) -> Iterator[Array]:
        return iter(self._arrays)

    def __getitem__(self, index: Any) -> Any:
        return self._arrays[index]

    def __setitem__(self, index: int | slice, value: Any) -> None:
        if isinstance(index, slice):
            Layers(self._name, self._arrays[index]).assign(value)
        elif self._arrays[index].flags.writeable:
            copy_into(self._arrays[index], value, f"{self._name}[{index}]")
        elif np.any(value):
            raise HookpropError(
                f"{self._name}[{index}] cannot be set: it was made with bias=False."
            )

    def __add__(self, other: Sequence[Array]) -> list[Array]:
        return [*self, *other]

    def __repr__(self) -> str:
        return repr(self._arrays)

    def assign(self, values: Sequence[Any]) -> None:
        if not isinstance(values, Sized) or len(values) != len(self):
            raise HookpropError(f"{self._name} takes {len(self)} arrays, one for each layer.")
        for index, value in enumerate(values):
            self[index] = value


class Named(Sealed):
    """Arrays by name. Assigning to an item copies into its array."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        super().__init__(arrays, "Assign to one array at a time, as in arrays[name] = values.")

    def __reduce__(self) -> Any:
        return Named, (dict(self),)

    def __setitem__(self, name: str, value: Any) -> None:  # type: ignore[override]
        if name not in self:
            raise HookpropError(f"There is no array {name!r} to set. {suggest(name, self)}")
        copy_into(self[name], value, name)
