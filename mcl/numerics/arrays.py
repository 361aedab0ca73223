"""Names for the kinds of array that pass between modules."""

from typing import Any, TypeAlias

import numpy as np

Floats: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
Ints: TypeAlias = np.ndarray[Any, np.dtype[np.signedinteger[Any]]]
Bools: TypeAlias = np.ndarray[Any, np.dtype[np.bool_]]
# Python ints and Fractions. In an answer, an infinite or missing entry is the float inf or nan.
Fractions: TypeAlias = np.ndarray[Any, np.dtype[np.object_]]
Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
