"""Starts, jumps and rewards: values that give a number to each state of a chain."""

from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcl.core.model import ROW_TOLERANCE
from mcl.core.results import Result
from mcl.engines.chains.chain import Start
from mcl.errors import MclError
from mcl.language.environment.frames import Frame
from mcl.language.environment.state_codes import code_of, indices_of, positions_in
from mcl.language.expressions.conditions import condition
from mcl.language.expressions.evaluator import evaluate, placed, plain_value
from mcl.language.expressions.lints import axis_named
from mcl.language.expressions.names import changes, label_named
from mcl.language.expressions.sets import members, not_a_state
from mcl.language.values import scalars
from mcl.language.values.operators import arithmetic, holds
from mcl.language.values.result_values import error_bounds_of, plain, plain_cells, with_error_bound
from mcl.language.values.types import MISSING, NUMBERS, Value, described, shown
from mcl.language.values.vectors import as_numbers, gather, item, lift, merged, varies, vector_of
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.wide import Wide, as_floats, sum_by
from mcl.runtime.context import limits, note
from mcl.syntax import tree


class Weights(NamedTuple):
    """Numbers for some states, which are given by their codes. They stay exact until an engine needs them."""

    codes: Array
    values: Value

    def as_start(self, frame: Frame, exact: bool) -> Start:
        assert frame.model
        indices, places = np.unique(indices_in(self.codes, frame), return_inverse=True)
        weights = sum_by(places, as_numbers(self.values, len(places), exact), len(indices))
        return Start(indices, weights / weights.sum())


def indices_in(codes: Array, frame: Frame) -> Ints:
    assert frame.model
    indices = np.asarray(indices_of(codes, frame.model.states), dtype=np.int64)
    for row in np.flatnonzero(indices < 0)[:1].tolist():
        state = frame.over(frame.model, frame.model.states.coding.integer(codes, row)).state()
        raise MclError(f'{shown(state)} is not a state of {frame.model.title}: "where" or "reachable" leaves it out')
    return indices


def _codes(states: list[Value], frame: Frame) -> Array:
    assert frame.model
    codes = []
    for state in states:
        label = frame.model.labels.get(state) if isinstance(state, str) else None
        codes.append(code_of(label.state if label and label.state is not MISSING else state, frame.model.states))
        if codes[-1] < 0:
            raise not_a_state(state, frame.model)
    return frame.model.states.coding.array(codes)


def _every_code(frame: Frame) -> Array:
    assert frame.model
    states = frame.model.states
    if states.codes is not None:
        return states.codes
    limits().check("states", states.product, f"listing every state of {frame.model.title}")
    return states.coding.array(np.arange(states.product))


def _weights_in(value: Value, frame: Frame) -> Weights | None:
    """The numbers that a map, a list or a result gives to states."""
    assert frame.model
    if isinstance(value, dict):
        return Weights(_codes(list(value), frame), vector_of([scalars.number(plain(part)) for part in value.values()]))
    if isinstance(value, Result) and len(value.axes) == 1:
        labels = value.axes[0].labels
        codes = _every_code(frame) if labels is frame.model.states else _codes(list(labels), frame)
        return Weights(codes, plain_cells(value))
    if not isinstance(value, list):
        return None
    if len(value) != len(codes := _every_code(frame)):
        raise MclError(f"this list has {len(value)} entries, but {frame.model.title} has {len(codes)} states")
    return Weights(codes, vector_of([scalars.number(plain(part)) for part in value]))


def is_start_word(expression: tree.Expression, word: str, frame: Frame) -> bool:
    """Whether a start is the word `uniform` or `stationary`, which wins over a state of that name."""
    if (found := tree.is_word(expression, word)) and frame.model and (word in frame.model or frame.env.has(word)):
        note(f'{word} is read as the {word} distribution; for your own name, write "{word}" in quotes', expression.span)
    return found


def distribution(expression: tree.Expression, frame: Frame, partial_states: bool = False) -> Weights | None:
    """A state or a distribution; None if the expression is a set instead. `stationary` is the caller's to handle."""
    assert frame.model
    states = frame.model.states
    try:
        match expression := tree.ungrouped(expression):
            case tree.Name() if is_start_word(expression, "uniform", frame):
                codes = _every_code(frame)
                return Weights(codes, Fraction(1, len(codes)))
            case tree.Update() if partial_states or len(expression.changes) == len(states.variables):
                first = frame.over(frame.model, 0)
                moves = [
                    (axis, 0, positions_in(states.variables[axis], plain_value(to, first)))
                    for axis, to in changes(expression, first)
                ]
                if (code := int(states.coding.moved(0, moves))) < 0:
                    raise not_a_state(evaluate(expression, first), frame.model)
                return Weights(states.coding.array(code), 1)
            case tree.Update() | tree.Word() | tree.Range() | tree.Unary(operator="not") | tree.Collection(bracket="{"):
                return None
            case tree.Name(text="uniform" | "stationary"):
                expression = tree.as_name(expression)
        if _is_pattern(expression, frame):
            return None
        value = plain_value(expression, frame)
        weights = _weights_in(value, frame)
        if weights is None:
            is_state = isinstance(value, (*NUMBERS, str, tuple)) and not varies(value)
            return Weights(_codes([value], frame), 1) if is_state else None
        return _checked_distribution(weights)
    except MclError as fault:
        raise placed(fault, expression, frame) from None


def _is_pattern(expression: tree.Expression, frame: Frame) -> bool:
    """Whether this is a name that fits several states, or a tuple with such a name."""
    if isinstance(expression, tree.Collection) and expression.bracket == "(":
        return any(_is_pattern(part, frame) for part in expression.items)
    if label := label_named(expression, frame):
        return label.state is MISSING
    return tree.is_word(expression, "_") or axis_named(expression, frame) is not None


def _checked_distribution(weights: Weights) -> Weights:
    numbers = as_floats(as_numbers(weights.values, len(weights.codes)))
    if np.any(negative := holds("<", weights.values, 0)):
        raise MclError(
            f"a distribution cannot hold the negative number {shown(item(weights.values, int(np.argmax(negative))))}"
        )
    if not abs(numbers.sum() - 1) <= ROW_TOLERANCE:
        total = f"{numbers.sum():.12g}"
        way_out = f"for counts, divide each by {total}, and multiply the answer by it" if numbers.sum() >= 2 else None
        raise MclError(f"this distribution totals {total}, not 1", way_out)
    kept = np.flatnonzero(holds(">", weights.values, 0))
    return Weights(weights.codes[kept], gather(weights.values, kept))


def per_state(expression: tree.Expression, frame: Frame) -> Value:
    """An expression's value in each state, where a set is true inside it."""
    bare = tree.ungrouped(expression)
    if label_named(bare, frame) or (isinstance(bare, tree.Collection) and bare.bracket == "{"):
        return condition(bare, frame)
    value = plain_value(expression, frame)
    if isinstance(value, NUMBERS) and isinstance(bare, tree.Operation | tree.Unary):
        for name in (term for term in _terms(bare) if label_named(term, frame)):
            text = name.span.text
            raise MclError(
                f"{text} could be that state's own number, or 1 in that state and 0 elsewhere",
                f"for an amount in that state, write a map: {{{text}: AMOUNT}}",
                name.span,
            )
    return value


def _terms(expression: tree.Expression) -> list[tree.Expression]:
    """What the operators of an expression work on."""
    match expression := tree.ungrouped(expression):
        case tree.Operation():
            return [term for operand in expression.operands for term in _terms(operand)]
        case tree.Unary():
            return _terms(expression.operand)
    return [expression]


def reward(expression: tree.Expression, frame: Frame) -> Value:
    """A number for each of the frame's states, from an expression of the variables or a map from sets."""
    assert frame.model
    try:
        expression = tree.ungrouped(expression)
        value = _reward_by_sets(expression, frame) if isinstance(expression, tree.Map) else per_state(expression, frame)
        if (weights := _weights_in(value, frame)) is not None:
            rows = indices_in(weights.codes, frame)
            error_bound = error_bounds_of(value) if isinstance(value, Result) else None
            amounts = weights.values if error_bound is None else lift(with_error_bound, weights.values, error_bound)
            value = merged(frame.size, [(np.arange(frame.size), 0), (rows, amounts)])
        elif isinstance(value, str):
            raise MclError(
                f"a reward is a number per state, but this is {described(value)}",
                f"to count steps in it, write visits {value}",
            )
        if not np.isfinite(Wide.of(as_numbers(value, frame.size)).mantissa).all():
            raise MclError("a reward must be finite")
        return value
    except MclError as fault:
        raise placed(fault, expression, frame) from None


def _reward_by_sets(sets: tree.Map, frame: Frame) -> Value:
    taken = np.zeros(frame.size, dtype=bool)
    parts: list[tuple[Ints, Value]] = [(np.arange(frame.size), 0)]
    for key, value in zip(sets.keys, sets.values, strict=True):
        rows = np.flatnonzero(members(key, frame))
        for row in rows[taken[rows]][:1].tolist():
            raise MclError(
                f"this gives a second reward {frame.describe(row)}",
                "make the sets disjoint, or add two rewards",
                key.span,
            )
        taken[rows] = True
        if len(rows):
            parts.append((rows, arithmetic("+", 0, plain_value(value, frame.subset(rows)))))
    return merged(frame.size, parts)
