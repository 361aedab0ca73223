"""States as codes: their places in the product of a model's variables, the last variable fastest.

One code is a Python integer, and -1 stands for no state. An array of codes holds int64 if the product fits. If it does
not, each code is a string of big-endian words, each word for a run of variables. numpy sorts, searches and compares
such strings as it would the numbers, so only this file needs to tell the two apart.
"""

import math
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from mcl.numerics.arrays import Array, Bools, Ints
from mcl.runtime import thresholds

Codes: TypeAlias = int | Array  # the same in every situation, or one for each
Move: TypeAlias = tuple[int, Codes, Codes]  # an axis, with the old and the new position on it


def found_among(codes: Array, among: Array) -> tuple[Ints, Bools]:
    """For each code, a place among some ascending ones, and whether it is the one there."""

    def search(part: Array) -> tuple[Ints, Bools]:
        places = np.minimum(np.searchsorted(among, part), len(among) - 1)
        return places, among[places] == part

    if codes.dtype.kind != "S" or len(codes) < thresholds.SEARCH_THREADS:
        return search(codes)
    from mcl.runtime.threads import in_parallel

    places, found = zip(*in_parallel(search, np.array_split(codes, 4)), strict=True)
    return np.concatenate(places), np.concatenate(found)


class Coding:
    def __init__(self, sizes: Sequence[int]) -> None:
        self.sizes, self.product = sizes, math.prod(sizes)
        self.strides = [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]
        self._word_of: list[int] = []  # for each axis
        self._spans: list[int] = []  # for each word, how many values it has
        for size in sizes:
            if not self._spans or self._spans[-1] * size >= 2**thresholds.WORD_BITS:
                self._spans.append(1)
            self._spans[-1] *= size
            self._word_of.append(len(self._spans) - 1)
        self._units = [math.prod(self._spans[word + 1 :]) for word in range(len(self._spans))]
        self._inner_strides = [
            stride // self._units[word] for stride, word in zip(self.strides, self._word_of, strict=True)
        ]
        self._is_wide = len(self._spans) > 1
        self._fields = np.dtype([("", ">i8")] * len(self._spans))

    def array(self, codes: Codes | Sequence[int]) -> Array:
        """An array of codes, from one or more Python integers. Such an array is left as it is."""
        if not self._is_wide:
            return np.array(codes, dtype=np.int64, ndmin=1, copy=None)
        if isinstance(codes, np.ndarray) and codes.dtype.kind == "S":
            return codes
        integers = np.array(codes, dtype=object, ndmin=1)
        array = np.empty(len(integers), dtype=f"S{self._fields.itemsize}")
        for word, (unit, span) in enumerate(zip(self._units, self._spans, strict=True)):
            self._word(array, word)[:] = np.where(integers < 0, -1, integers // unit % span)
        return array

    def integers(self, codes: Array) -> Array:
        """The codes of some states as numbers: Python's own, if they are long."""
        if not self._is_wide:
            return codes
        parts = (self._word(codes, word).astype(object) * unit for word, unit in enumerate(self._units))
        return sum(parts, np.zeros(len(codes), dtype=object))

    def integer(self, codes: Array, row: int) -> int:
        return int(self.integers(codes[[row]])[0])

    def is_state(self, codes: Array) -> Bools:
        return np.asarray(self._word(codes, 0) >= 0)

    def positions(self, codes: Array, axis: int) -> Ints:
        """For each state, the position of its value among one variable's values."""
        word = self._word_of[axis]
        above = self._word(codes, word).astype(np.int64, copy=False)
        if self._inner_strides[axis] > 1:
            above = above // self._inner_strides[axis]
        is_first = not axis or self._word_of[axis - 1] < word
        return above if is_first else above - above // self.sizes[axis] * self.sizes[axis]  # faster than %

    def position(self, code: int, axis: int) -> int:
        return code // self.strides[axis] % self.sizes[axis]

    def moved(self, codes: Codes, moves: Sequence[Move]) -> Codes:
        """The codes after some moves; no state where a new position is -1."""
        outside: bool | Bools = False
        given = codes
        for axis, old, new in moves:
            outside, step = outside | (new < 0), new - old
            if self._is_wide and (counts := [len(part) for part in (codes, step) if isinstance(part, np.ndarray)]):
                if codes is given or isinstance(codes, int):
                    codes = np.broadcast_to(self.array(codes), counts[0]).copy()
                self._word(codes, self._word_of[axis])[:] += step * self._inner_strides[axis]
            else:
                codes = codes + (step * self.strides[axis] if self.strides[axis] > 1 else step)
        if isinstance(codes, int):
            return -1 if outside else codes
        return np.where(outside, self.array(-1), codes) if np.any(outside) else codes

    def _word(self, codes: Array, word: int) -> Array:
        """A view."""
        return codes.view(self._fields)[f"f{word}"] if self._is_wide else codes
