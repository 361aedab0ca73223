"""The situations in which an expression is being evaluated, and the names that a model adds there."""

from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import Any, cast

import numpy as np

from mcl.core.coding import Codes
from mcl.core.states import States, Variable
from mcl.language.environment.scope import Env
from mcl.language.environment.state_codes import encode
from mcl.language.values.types import MISSING, Categorical, Missing, Truth, Value, shown
from mcl.language.values.vectors import gather, item, vector_of
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.rationals import ROOM, Rationals
from mcl.runtime import thresholds

# A local name, or one of a frame's own columns: a kind and an axis, which no name in a script can collide with.
Key = str | tuple[str, int]
CODE: Key = ("code", 0)
REST: Key = ("rest", 0)


class Label:
    """A named set, or one `state`. `holds(state, frame)` tests a state, or the frame's own if that is None."""

    def __init__(self, holds: "Callable[[Value, Frame], Truth]", state: Value | Missing = MISSING) -> None:
        self.holds, self.state = holds, state


class ModelNames:
    """The names that a block of rules, or a query about its model, can use. The rules map situations to outcomes."""

    noun = "state"  # what a situation is called

    def __init__(self, title: str, states: States, outcomes: Variable | None = None) -> None:
        self.title = title
        self.states = states  # the situations
        self.outcomes = outcomes  # None where the outcomes are the situations themselves
        self.axes = {variable.name: axis for axis, variable in enumerate(states.variables) if variable.name}
        self.labels: dict[str, Label] = {}
        self.rewards: dict[str, Value] = {}  # one row per state
        self._named = [
            variable
            for variable in (*states.variables, *([outcomes] if outcomes else []))
            if not isinstance(variable.values, range | np.ndarray)
        ]

    def symbol(self, name: str) -> Value | Missing:
        """The state, or the value of a variable, that has this name."""
        for variable in self._named:
            if (position := variable.find(name)) is not None:
                value: Value = variable.values[position]
                return value
        return MISSING

    def situation_text(self, state: Value) -> str:
        return f"in state {shown(state)}"

    def row_text(self, state: Value) -> tuple[str, str]:
        """What follows "the probabilities" for one situation, and the advice if no rule gives them."""
        return f"out of {shown(state)}", 'give it a rule, or declare it "absorbing"'

    def __contains__(self, name: str) -> bool:
        return name in self.axes or name in self.labels or name in self.rewards or self.symbol(name) is not MISSING

    def __iter__(self) -> Iterator[str]:
        yield from (*self.axes, *self.labels, *self.rewards)
        for variable in self._named:
            yield from (value for value in islice(variable.values, 5000) if isinstance(value, str))


class Frame:
    """`size` situations, with the local names that have a value in each. Columns are made only when they are read."""

    def __init__(self, env: Env, size: int = 1, values: Mapping[Any, Value] | None = None) -> None:
        self.env, self.size = env, size
        self.model: ModelNames | None = None
        self.in_query = False  # there, a name that the model and a `let` both define is an error
        self.in_function = False  # there, only the model's state names are seen, and only as a last resort
        self._values: dict[Key, Value] = dict(values or {})
        self._parent: Frame | None = None
        self._rows: Ints | None = None

    def over(self, model: ModelNames, codes: Array | int | None = None) -> "Frame":
        """One situation per code, or per state of the model, with this frame's own local names."""
        size = len(model.states) if codes is None else 1 if isinstance(codes, int) else len(codes)
        frame = Frame(self.env, size, {name: value for name, value in self._values.items() if isinstance(name, str)})
        frame.model = model
        if codes is not None or model.states.codes is not None:
            frame._values[CODE] = model.states.codes if codes is None else codes
        return frame

    def subset(self, rows: Ints | None, values: Mapping[Any, Value] | None = None) -> "Frame":
        """Some of the situations, perhaps repeated, or all if None; with further local names."""
        frame = Frame(self.env, self.size if rows is None else len(rows), values)
        frame.model, frame.in_query, frame.in_function = self.model, self.in_query, self.in_function
        frame._parent, frame._rows = self, rows
        return frame

    def under(self, env: Env) -> "Frame":
        """The same situations and local names, in another environment."""
        frame = self.subset(None)
        frame.env = env
        return frame

    def calling(self, env: Env, values: Mapping[str, Value]) -> "Frame":
        frame = Frame(env, self.size, values)
        frame.model, frame.in_function = self.model, True
        return frame

    def at_state(self, state: Value) -> "Frame":
        """The same situations, with the model's variables standing for another state."""
        assert self.model
        parts = state if isinstance(state, tuple) and len(self.model.states.variables) > 1 else (state,)
        values = {("value", axis): part for axis, part in enumerate(parts)}
        frame = Frame(self.env, self.size, {**values, CODE: encode(state, self.model.states)})
        frame.model = self.model
        return frame

    def without_locals(self) -> "Frame":
        """The same situations, as the model's own declarations see them."""
        frame = Frame(self.env, self.size, {CODE: self.codes()})
        frame.model = self.model
        return frame

    @property
    def has_locals(self) -> bool:
        return bool(self._values or self._parent or self.model)

    def local(self, name: Key) -> Value | Missing:
        """A loop's variable, a parameter, or a column."""
        value = self._values.get(name, MISSING)
        if value is MISSING:
            if self._parent and not self._is_cheaper_anew(name):
                value = self._parent.local(name)
                value = value if self._rows is None or value is MISSING else gather(value, self._rows)
            elif isinstance(name, tuple):
                value = self._new_column(*name)
            if value is not MISSING:
                self._values[name] = value
        return value

    def _is_cheaper_anew(self, name: Key) -> bool:
        """Whether this is a variable's column that no frame above has, and that a far larger one would make."""
        if isinstance(name, str) or name[0] not in ("position", "value"):
            return False
        frame = self
        while frame._parent and name not in frame._values:
            frame = frame._parent
        return name not in frame._values and thresholds.FEW_SITUATIONS * frame.size > self.size

    def sees_model(self, name: str) -> bool:
        """Whether the name would be looked up in the model: no loop's variable hides it, and no function is running."""
        return not self.in_function and self.local(name) is MISSING

    def column(self, key: Key) -> Value:
        """One that the frame is sure to have."""
        value = self.local(key)
        assert value is not MISSING
        return value

    def codes(self) -> Codes:
        return cast("Codes", self.column(CODE))

    def position(self, axis: int) -> Codes:
        return cast("Codes", self.column(("position", axis)))

    def variable(self, axis: int) -> Value:
        return self.column(("value", axis))

    def state(self) -> Value:
        assert self.model
        columns = tuple(map(self.variable, range(len(self.model.states.variables))))
        return columns[0] if len(columns) == 1 else columns

    def _new_column(self, kind: str, axis: int) -> Value:
        assert self.model
        if kind == "code":
            return self.model.states.coding.array(np.arange(self.size))
        states = self.model.states
        variable = states.variables[axis]
        if kind == "position":
            codes = self.codes()
            return (
                states.coding.position(codes, axis) if isinstance(codes, int) else states.coding.positions(codes, axis)
            )
        positions, values = self.position(axis), variable.values
        if isinstance(positions, int):
            return int(values[positions]) if isinstance(values, np.ndarray) else values[positions]
        if isinstance(values, range) and max(abs(values.start), abs(values.stop)) < ROOM:
            return Rationals(positions if values[:2] == range(2) else positions * values.step + values.start)
        if variable.holds_integers:
            return Rationals(variable.integers(positions))
        return Categorical(values, positions) if isinstance(values[0], str) else vector_of(list(values), positions)

    def describe(self, row: int) -> str:
        """A situation in words: `in state 3`, or `given Rain=yes`."""
        if not self.model or self.in_function or not self.model.states.variables:
            return ""
        return self.model.situation_text(item(self.state(), row))
