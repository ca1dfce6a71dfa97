"""A preprocessing as plain data for JSON, and back."""

from typing import Any, TypeVar, cast

import cattrs
from cattrs.preconf.json import make_converter

from hookprop.errors import HookpropError

T = TypeVar("T")
FORMAT = 1
_CONVERTER = make_converter()


def to_json(preprocessing: Any) -> dict[str, Any]:
    return {"format": FORMAT, **_CONVERTER.unstructure(preprocessing)}


def from_json(cls: type[T], saved: Any) -> T:
    if isinstance(saved, dict) and saved.get("format", FORMAT) != FORMAT:
        raise HookpropError(
            f"The saved preprocessing has format {saved['format']!r}, and this version reads "
            f"format {FORMAT}. Upgrade Hookprop."
        )
    try:
        loaded: Any = _CONVERTER.structure(saved, cls)
    except (cattrs.BaseValidationError, TypeError) as error:
        cause = cattrs.transform_error(error)[0]
    else:
        if len(loaded.numbers) == len(loaded.scaler.mean):
            return cast(T, loaded)
        cause = "its columns and its scaler differ in length"
    raise HookpropError(f"The saved preprocessing is damaged ({cause}). Train again.")
