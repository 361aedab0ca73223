"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
# Python ints and Fractions. In an answer, an infinite or missing entry is the float inf or nan.
Fractions: TypeAlias = np.ndarray[Any, np.dtype[np.object_]]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]


def evenly_scattered(count: int) -> Floats:
    """Numbers between 0 and 1 with no period: the fractional parts of the multiples of the golden ratio."""
    multiples = np.arange(1, count + 1) * 0.6180339887498949
    return np.asarray(multiples - np.floor(multiples))
