"""From values to the codes of states, for one situation or for many."""

from typing import cast

import numpy as np

from mcl.core.coding import Codes
from mcl.core.states import States, Variable
from mcl.language.values.scalars import identity
from mcl.language.values.types import NUMBERS, Categorical, Value
from mcl.language.values.vectors import lift, tabulated
from mcl.numerics.rationals import ROOM, Rationals


def positions_in(variable: Variable, value: Value) -> Codes:
    """The position of a value, or of each row's, among a variable's values; -1 where it is not one of them."""
    values = variable.values
    if type(value) is Rationals and isinstance(values, range) and values.step == 1 and abs(values.start) < ROOM:
        integers = value.integers()
        if integers is not None:
            positions = integers - values.start if values.start else integers
            inside = not len(positions) or (positions.min() >= 0 and positions.max() < len(values))
            return positions if inside else np.where((positions >= 0) & (positions < len(values)), positions, -1)

    def position(single: Value) -> int:
        found = variable.find(single) if isinstance(single, (*NUMBERS, str, tuple)) else None
        if found is None and isinstance(single, bool | str):
            found = variable.find(identity(single))
        return -1 if found is None else found

    return _codes_of(lift(position, value))


def _codes_of(integers: Value) -> Codes:
    codes: Codes = integers.top if isinstance(integers, Rationals) else cast("int", integers)
    return codes


def encode(state: Value, states: States) -> Codes:
    """The code of a state, or of each row's; -1 where it is outside the product of the variables."""
    count = len(states.variables)
    if count == 1:
        return positions_in(states.variables[0], state)
    if isinstance(state, str):
        state = tuple(part.strip() for part in state.strip("()").split(","))  # as a result's label spells it
    if type(state) is Categorical:
        table = tabulated(state)
        return states.coding.array([code_of(single, states) for single in table.values])[table.codes]
    if not isinstance(state, tuple) or len(state) != count:
        return -1
    return states.coding.moved(
        0, [(axis, 0, positions_in(states.variables[axis], state[axis])) for axis in range(count)]
    )


def code_of(state: Value, states: States) -> int:
    """As `encode`, for a state that is the same in every situation."""
    return int(encode(state, states))


def indices_of(codes: Codes, states: States) -> Codes:
    """Where codes stand among the states that are kept; -1 for the others."""
    if not isinstance(codes, int):
        return states.indices(codes)
    return codes if states.codes is None else int(states.indices(states.coding.array(codes))[0])
