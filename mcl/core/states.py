"""The states of a model: a product of variables, or part of one. No state's name is made until it is asked for."""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeAlias, overload

import numpy as np

from mcl.core.coding import Coding, found_among
from mcl.core.labels import label_of
from mcl.errors import MclError
from mcl.numerics.arrays import Array, Ints

StateValues: TypeAlias = Array | Sequence[Any]  # a range, an array of integers, or a sequence of names and numbers


class Variable:
    """A name, and the values that it takes."""

    def __init__(self, name: str | None, values: StateValues) -> None:
        self.name = name
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def holds_integers(self) -> bool:
        """Whether all the values are machine integers."""
        values = self.values
        if isinstance(values, range):
            return max(abs(values.start), abs(values.stop)) < 2**62
        return isinstance(values, np.ndarray) or all(type(value) is int and abs(value) < 2**62 for value in values)

    def integers(self, positions: Ints) -> Ints:
        """Some of those. A range may be far too long to list, where only a few of its values can be reached."""
        if isinstance(self.values, range):
            return positions.astype(np.int64, copy=False) * self.values.step + self.values.start
        return self._array[positions]

    @cached_property
    def _array(self) -> Ints:
        return np.asarray(self.values, dtype=np.int64)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {label_of(value): position for position, value in enumerate(self.values)}

    @cached_property
    def name_lines(self) -> str:
        """Its names, each after a line end: one text, in which a search among a million of them is a single call."""
        return "\n" + "\n".join([name for name in self.values if isinstance(name, str) and "\n" not in name])

    def find(self, value: Any) -> int | None:
        """The position of a value, matched by its text."""
        text = label_of(value)
        if not isinstance(self.values, range | np.ndarray):
            return self._positions.get(text)
        if not text.removeprefix("-").isdecimal() or len(text) > 100 or str(number := int(text)) != text:
            return None
        if isinstance(self.values, range):
            return self.values.index(number) if number in self.values else None
        found = np.flatnonzero(self.values == number)
        return int(found[0]) if len(found) else None


class States(Sequence[str]):
    """The states in their order, as text.

    `codes` lists those of the product that are kept, ascending, in the form that `coding` gives. None keeps all.
    """

    def __init__(self, variables: Sequence[Variable], codes: Array | None = None) -> None:
        self.variables = tuple(variables)
        self.codes = codes
        self.product = math.prod(map(len, variables))

    @cached_property
    def coding(self) -> Coding:
        """Made when it is read: that of a noisy node's thousands of parents would be slow, and never used."""
        return Coding([len(variable) for variable in self.variables])

    def code(self, index: int) -> int:
        return index if self.codes is None else self.coding.integer(self.codes, index)

    @staticmethod
    def of(values: StateValues) -> "States":
        """A plain list of states."""
        if isinstance(values, np.ndarray) and values.dtype.kind != "i":
            values = values.tolist()
        variable = Variable(None, values)
        if not isinstance(values, range | np.ndarray) and len(variable._positions) < len(values):
            twice = next(value for position, value in enumerate(values) if variable.find(value) != position)
            raise MclError(f"the state {label_of(twice)} is listed twice")
        return States([variable])

    def __len__(self) -> int:
        return self.product if self.codes is None else len(self.codes)

    def positions(self, axis: int, indices: Ints | None = None) -> Ints:
        """For each state, or those given, the position of its value among one variable's values."""
        if self.codes is None and indices is None:
            size, stride = len(self.variables[axis]), self.coding.strides[axis]
            return np.tile(np.repeat(np.arange(size), stride), self.product // (size * stride))
        codes = indices if self.codes is None else self.codes if indices is None else self.codes[indices]
        assert codes is not None
        return self.coding.positions(self.coding.array(codes) if self.codes is None else codes, axis).reshape(
            codes.shape
        )

    def value(self, index: int) -> Any:
        """A state as a name, a number or a tuple of those."""
        if not -len(self) <= index < len(self):
            raise IndexError(index)
        code = self.code(int(index % len(self)))
        parts = [variable.values[self.coding.position(code, axis)] for axis, variable in enumerate(self.variables)]
        parts = [part.item() if isinstance(part, np.generic) else part for part in parts]
        return parts[0] if len(parts) == 1 else tuple(parts)

    def values(self, indices: Ints) -> Array:
        """Many states, in the shape of `indices`: numbers where the states are numeric, and otherwise their text.

        A path can be long, so `indices` may be overwritten with the answer.
        """
        first, *others = self.variables
        if not others and first.holds_integers:
            positions, values = indices if self.codes is None else self.positions(0, indices), first.values
            if isinstance(values, range) and values.step == 1 and max(-values.start, values.stop) < 2**31:
                return np.add(positions, values.start, out=positions)
            return first.integers(positions)
        used = np.zeros(len(self), dtype=bool)
        used[indices] = True
        distinct = np.flatnonzero(used)
        numeric = not others and all(isinstance(value, int | Fraction | float) for value in first.values)
        table = np.empty(len(self), dtype=np.float64 if numeric else object)
        table[distinct] = [float(self.value(index)) for index in distinct.tolist()] if numeric else self.texts(distinct)
        return table[indices]

    def texts(self, indices: Ints | None = None) -> list[str]:
        """The text of each state, or of those given."""
        columns = []
        for axis, variable in enumerate(self.variables):
            positions = self.positions(axis, indices)
            # A value that many states share is put into words once.
            is_shared = len(positions) > len(variable)
            listed = np.arange(len(variable)) if is_shared else positions
            if variable.holds_integers:
                words = list(map(str, variable.integers(listed).tolist()))
            else:
                words = [label_of(variable.values[position]) for position in listed.tolist()]
            columns.append(np.array(words, dtype=object)[positions].tolist() if is_shared else words)
        return columns[0] if len(columns) == 1 else [f"({', '.join(parts)})" for parts in zip(*columns, strict=True)]

    def find(self, state: Any) -> int | None:
        """The index of a state, given as its value or its text."""
        if len(self.variables) == 1:
            state = (state,)
        elif isinstance(state, str) and state[:1] + state[-1:] == "()":
            state = tuple(part.strip() for part in state[1:-1].split(","))
        if not isinstance(state, tuple) or len(state) != len(self.variables):
            return None
        code = 0
        for variable, stride, part in zip(self.variables, self.coding.strides, state, strict=True):
            if (position := variable.find(part)) is None:
                return None
            code += position * stride
        if self.codes is None:
            return code
        return None if (index := int(self.indices(self.coding.array(code))[0])) < 0 else index

    def indices(self, codes: Array) -> Ints:
        """Where some codes stand among the states; -1 for those that are not kept."""
        if self.codes is None:
            return self.coding.integers(codes).astype(np.int64, copy=False)
        places, is_kept = found_among(codes, self.codes)
        return np.where(is_kept, places, -1)

    def index(self, value: Any, start: int = 0, stop: int | None = None) -> int:
        if (found := self.find(value)) is None:
            raise ValueError(f"{value!r} is not a state")
        return found

    def __contains__(self, state: object) -> bool:
        return self.find(state) is not None

    def __iter__(self) -> Iterator[str]:
        for first in range(0, len(self), 65536):
            yield from self[first : first + 65536]

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return self.texts(np.arange(*index.indices(len(self))))
        return label_of(self.value(index))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"States({', '.join(self[:8])}{', …' if len(self) > 8 else ''})"
