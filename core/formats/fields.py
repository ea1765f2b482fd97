"""Checks on the values inside a graph or constraint. Each fault names its line and field."""

import reprlib
from collections.abc import Collection, Mapping
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from structkit.core.base.errors import suggest
from structkit.core.structures.factor_graph import LARGEST_SCORE
from structkit.core.structures.typed_graph import Label, Place

_REMARKS = ("name", "comment", "description", "note")


def shown(value: Any) -> str:
    return "null" if value is None else reprlib.repr(value)


def is_list(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or (
        hasattr(value, "tolist") and getattr(value, "ndim", 0) > 0
    )


def as_list(value: Any, place: Place) -> list[Any]:
    if not is_list(value):
        raise place.error(f"this is {shown(value)}, not a list.", "Write it as [...].")
    return list(value.tolist() if hasattr(value, "tolist") else value)


def as_object(
    value: Any,
    place: Place,
    keys: Collection[str],
    required: Collection[str] = (),
    strict: bool = False,
) -> dict[str, Any]:
    """Give the known keys that are not null.

    Another key is an error if it looks mistyped, or, when `strict`, unless it is a remark.
    """
    if not isinstance(value, Mapping):
        remedy = f"Write it as {{...}}, with the keys {', '.join(keys)}."
        raise place.error(f"this is {shown(value)}, not an object.", remedy)
    found = {}
    for key, item in value.items():
        if (name := str(key).strip().lower()) in keys:
            if item is not None:
                if name in found:
                    raise place.error(f"the key '{key}' is repeated.", "Write it once.")
                found[name] = item
        elif (strict and name not in _REMARKS) or (
            (near := get_close_matches(name, keys, 1, 0.8)) and near[0] not in value
        ):
            raise place.error(f"unknown key '{key}'.", suggest(name, keys))
    for key in required:
        if key not in found:
            raise place.error(f"'{key}' is missing.", f"Give {', '.join(required)}.")
    return found


def _plain(value: Any) -> Any:
    """Unwrap one number of numpy's or torch's."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def as_label(value: Any, place: Place) -> Label:
    """Give a name or a whole number."""
    value = _plain(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if not isinstance(value, str | int):
        raise place.error(f"this is {shown(value)}.", "Write a name or a whole number.")
    if (
        isinstance(value, str)
        and not value.isascii()
        and value != value.encode(errors="replace").decode()
    ):
        raise place.error(f"{shown(value)} holds half of a Unicode pair.", "Correct the name.")
    return value


def as_index(value: Any, place: Place) -> int:
    value = _plain(value)
    whole = isinstance(value, int) or (isinstance(value, float) and value.is_integer())
    if not whole or isinstance(value, bool) or not 0 <= value < 2**62:
        raise place.error(f"{shown(value)} is not an index.", "Count from 0, in whole numbers.")
    return int(value)


def as_flag(value: Any, place: Place) -> bool:
    value = _plain(value)
    if isinstance(value, str) and value.lower() in ("true", "false"):
        return value.lower() == "true"
    if not (isinstance(value, Real) and value in (0, 1)):
        raise place.error(f"this is {shown(value)}.", "Write true or false.")
    return bool(value)


def as_numbers(value: Any, place: Place, depth: int, scores: bool = False) -> NDArray[np.float64]:
    """Give lists nested `depth` deep as an array. Only `scores` may be `-inf`."""
    if hasattr(value, "detach"):  # a torch tensor: on any device, of any precision, in a graph
        value = value.detach().cpu().double()
    try:
        array = np.asarray(value, np.float64)
    except (ValueError, TypeError, OverflowError):
        array = None
    if array is not None and array.shape[:1] == (0,):
        return array.reshape((*array.shape, *[0] * depth)[:depth])
    if array is None or array.ndim != depth or not _usable(array, scores).all():
        _find_fault(value, place, [None] * depth, scores)
        raise place.error("this is not an array of numbers.", "Write it as nested lists.")
    return array


def _usable(numbers: Any, scores: bool) -> Any:
    return numbers <= LARGEST_SCORE if scores else abs(numbers) <= 1e100


def check_number(value: Any, place: Place, scores: bool = False) -> None:
    try:
        usable = _usable(float(value), scores)
    except (ValueError, TypeError, OverflowError):
        usable = False
    if not usable:
        text = "NaN" if isinstance(value, float) and np.isnan(value) else shown(value)
        limit = f"up to {LARGEST_SCORE}, or -Infinity to forbid" if scores else "within ±1e100"
        raise place.error(f"this is {text}.", f"Write a number {limit}.")


def _find_fault(
    value: Any, place: Place, lengths: list[int | None], scores: bool, level: int = 0
) -> None:
    if level == len(lengths):
        check_number(value, place, scores)
        return
    items = as_list(value, place)
    if lengths[level] not in (None, len(items)):
        cause = f"this row has {len(items)} values, but the first has {lengths[level]}."
        raise place.error(cause, "Give every row the same length.")
    lengths[level] = len(items)
    for number, item in enumerate(items):
        _find_fault(item, place.at(f"[{number}]"), lengths, scores, level + 1)
