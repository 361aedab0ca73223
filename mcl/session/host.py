"""Values that cross between a host program and a session."""

import os
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from mcl.core.model import Model
from mcl.core.results import Result
from mcl.errors import MclError
from mcl.language.values.types import HostTable, Range, SeriesMap, Set, SparseMatrix, Value, items_of, simplest, walked

_LONGEST_SERIES = 2_000_000  # as a list or a map; a longer one is only a table


def from_host(value: Any) -> Value:
    """A float is taken as the decimal that it prints as, so 0.1 is a tenth."""
    if type(value) is str:
        return value
    match value:
        case dict():
            return {from_host(key): from_host(part) for key, part in value.items()}
        case np.generic():
            return from_host(float(str(value)) if isinstance(value, np.floating) else value.item())
        case bool() | int() | str() | Result():
            return value
        case float() | Decimal():
            number = Decimal(repr(value)) if isinstance(value, float) else value
            if number.is_nan():
                raise MclError("nan is not a number that a script can use")
            return simplest(Fraction(number)) if number.is_finite() else number
        case Fraction():
            return simplest(value)
        case range():
            return Range(value.start, value.stop - (1 if value.step > 0 else -1), value.step)
        case list():
            return [from_host(part) for part in value]
        case tuple():
            return tuple(from_host(part) for part in value)
        case set() | frozenset():
            return Set([from_host(part) for part in sorted(value, key=str)])
        case Mapping():
            return from_host(dict(value))
        case os.PathLike():
            return os.fsdecode(value)
    if isinstance(value, Model | SparseMatrix):
        return value
    if type(value).__name__ in ("DataFrame", "Series") or hasattr(value, "iloc"):
        return _from_frame(value)
    if hasattr(value, "__array__"):
        array = np.asarray(value)
        return array if array.ndim == 2 and array.dtype.kind in "fiub" else from_host(array.tolist())
    raise MclError(f"a script cannot use a Python {type(value).__name__}")


def _from_frame(frame: Any) -> Value:
    """A Series is a list if its rows are only counted, and a map if they have labels. Anything else is a table."""
    table = HostTable(frame)
    if hasattr(frame, "columns") or len(frame) > _LONGEST_SERIES:
        return table
    index = getattr(frame, "index", None)  # polars has none
    is_empty = np.asarray(frame.is_null() if index is None else frame.isna())
    with suppress(MclError, TypeError):  # It holds dates, or the like.
        if index is None or (index.name is None and np.array_equal(index, np.arange(len(index)))):
            return table if is_empty.any() else from_host(frame.to_numpy())
        if index.is_unique:
            found = SeriesMap(
                zip(map(from_host, index[~is_empty]), map(from_host, frame.to_numpy()[~is_empty]), strict=True)
            )
            found.table = table
            return found
    return table


def to_host(value: Value) -> Any:
    match value:
        case HostTable():
            return value.frame
        case Result():
            return value.copy()
        case Fraction() | Decimal():
            return float(value)
        case list() | Range() | Set():
            return [to_host(part) for part in walked(items_of(value))]
        case tuple():
            return tuple(map(to_host, walked(value)))
        case dict():
            return {to_host(key): to_host(part) for key, part in walked(value).items()}
    return value
