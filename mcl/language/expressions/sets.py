"""Sets of states, as written on the left of a rule, in a label, after `in` or in a query."""

from functools import reduce

import numpy as np

from mcl.errors import MclError, did_you_mean
from mcl.language.environment.frames import Frame, ModelNames
from mcl.language.environment.state_codes import code_of
from mcl.language.expressions import conditions, evaluator
from mcl.language.expressions.lints import axis_named, check_values, values_text
from mcl.language.expressions.names import changes, label_named
from mcl.language.values import vectors
from mcl.language.values.operators import contains, holds, negation
from mcl.language.values.result_values import plain
from mcl.language.values.types import (
    MISSING,
    NUMBERS,
    TRUTHS,
    Categorical,
    Missing,
    Range,
    Set,
    Truth,
    Value,
    described,
    shown,
)
from mcl.language.values.vectors import is_truth, varies
from mcl.numerics.arrays import Bools
from mcl.syntax import tree


def members(expression: tree.Expression, frame: Frame) -> Bools:
    """Which of the frame's states are in a set. Naming a state that does not exist is an error."""
    return np.broadcast_to(matches(None, expression, frame, strict=True), frame.size).copy()


def matches(subject: Value, pattern: tree.Expression, frame: Frame, strict: bool = False) -> Truth:
    """Whether a value, or the frame's own state if None, fits a pattern: true or false, or an array of those."""
    model = None if frame.in_function else frame.model
    match pattern := tree.ungrouped(pattern):
        case tree.Name(text="_", quoted=False) | tree.Word(text="*"):
            return True
        case tree.Name() if label := label_named(pattern, frame):
            if subject is None or label.state is MISSING:
                _require_whole_state(subject, pattern, frame)
                return label.holds(subject, frame)
        case tree.Unary(operator="not"):
            return negation(_member(subject, pattern.operand, frame, strict))
        case tree.Range() if subject is None and model:
            check_values(0, pattern, frame)
        case tree.Collection(bracket="{") if model:
            return _any_of(subject, pattern.items, frame, strict)
        case tree.Collection(bracket="{") if frame.model and type(subject) is Categorical:
            for item in pattern.items:  # In a function, a word that is no state of the calling model is a slip.
                evaluator.evaluate(item, frame)
        case tree.Operation(operators=("and" | "or", *_)) if subject is None:
            return conditions.condition(pattern, frame)
        case tree.Update() if subject is None:
            changed = changes(pattern, frame)
            return _all([_variable_matches(axis, value, frame, strict) for axis, value in changed])
        case tree.Collection(bracket="(", items=items) if parts := _components(subject, frame, len(items)):
            if strict and subject is None and (state := fixed_state(pattern, frame)) is not MISSING:
                _checked_code(state, pattern, frame, strict)
            if subject is None:
                return _all([_variable_matches(axis, item, frame, strict) for axis, item in enumerate(items)])
            return _all([matches(part, item, frame) for part, item in zip(parts, items, strict=True)])
    value = evaluator.plain_value(pattern, frame)
    if subject is None:
        return value if is_truth(value) else _state_in(value, pattern, frame, strict)
    may_be_condition = model and not isinstance(pattern, tree.Name)  # as in `(x > 0, _)`
    return value if may_be_condition and is_truth(value) else contains(value, subject)


def _require_whole_state(subject: Value, label: tree.Expression, frame: Frame) -> None:
    """A label holds whole states, so one variable of several is never in it."""
    assert frame.model
    count = len(frame.model.states.variables)
    if subject is not None and count > 1 and not (isinstance(subject, tuple) and len(subject) == count):
        message = f"{label.span.text} is a set of whole states, each with {count} variables"
        raise MclError(message, f"to test the current state, write {label.span.text} alone", label.span)


def _variable_matches(axis: int, pattern: tree.Expression, frame: Frame, strict: bool) -> Truth:
    check_values(axis, pattern, frame, strict)
    return matches(frame.variable(axis), pattern, frame)


def _member(subject: Value, item: tree.Expression, frame: Frame, strict: bool) -> Truth:
    """In braces or after `not`, a variable that is true or false is a condition."""
    if subject is None and frame.model and (axis := axis_named(item, frame)) is not None:
        values = frame.model.states.variables[axis].values
        if all(value in TRUTHS for value in values):
            return conditions.condition(item, frame)
    return matches(subject, item, frame, strict)


def _components(subject: Value, frame: Frame, count: int) -> tuple[Value, ...] | None:
    if subject is None and frame.model and len(frame.model.states.variables) == count:
        subject = frame.state()
    return subject if isinstance(subject, tuple) and len(subject) == count else None


def _all(truths: list[Truth]) -> Truth:
    return reduce(lambda first, second: first & second, truths)


def _any_of(subject: Value, items: tuple[tree.Expression, ...], frame: Frame, strict: bool) -> Truth:
    found: Truth = False
    codes = []  # fixed states are looked up together, so that a long list costs one pass
    for item in items:
        if subject is None and (state := fixed_state(item, frame)) is not MISSING:
            codes.append(_checked_code(state, item, frame, strict))
        else:
            found = found | _member(subject, item, frame, strict)
    return found | _among(codes, frame) if codes else found


def _among(codes: list[int], frame: Frame) -> Truth:
    own = frame.codes()
    if isinstance(own, int):
        return own in codes
    assert frame.model
    wanted = frame.model.states.coding.array(codes)
    return np.asarray(own == wanted) if len(codes) == 1 else np.isin(own, wanted)


def _state_in(value: Value, syntax: tree.Expression, frame: Frame, strict: bool) -> Truth:
    assert frame.model
    count = len(frame.model.states.variables)
    if count > 1 and isinstance(value, tuple) and len(value) != count:
        raise _not_a_state(value, syntax, frame.model)
    if varies(value):
        if count > 1 and not isinstance(vectors.item(value, 0), tuple | Set | list):
            raise _not_a_state(value, syntax, frame.model)
        return contains(value, frame.state()) if not isinstance(value, tuple) else holds("==", frame.state(), value)
    parts = value.parts if isinstance(value, Set) else value if isinstance(value, list) else [value]
    found: Truth = False
    for part in parts:
        if isinstance(part, Set):
            found = found | _state_in(part, syntax, frame, strict)
        elif isinstance(part, Range):
            if count > 1:
                raise _not_a_state(part, syntax, frame.model)
            found = found | contains(part, frame.state())
    codes = [_checked_code(plain(part), syntax, frame, strict) for part in parts if not isinstance(part, Range | Set)]
    return found | _among(codes, frame) if codes else found


def fixed_state(expression: tree.Expression, frame: Frame) -> Value | Missing:
    """The state that a literal such as `sun`, `-1` or `(0, N)` names in every situation; MISSING for anything else."""
    assert frame.model
    if not _is_fixed(expression, frame.model):
        return MISSING
    value = evaluator.plain_value(expression, frame)
    parts = value if isinstance(value, tuple) else (value,)
    return value if all(isinstance(part, (*NUMBERS, str)) and type(part) is not bool for part in parts) else MISSING


def _is_fixed(part: tree.Expression, model: ModelNames) -> bool:
    match part:
        case tree.Name(text=text):
            label = model.labels.get(text)
            own = text in model.axes or text in model.rewards or (label and label.state is MISSING)
            return not own and not tree.is_word(part, "_")
        case tree.Collection(bracket="("):
            return all(_is_fixed(item, model) for item in part.items)
        case tree.Unary(operator="-"):
            return _is_fixed(part.operand, model)
    return isinstance(part, tree.Number)


def _checked_code(state: Value, syntax: tree.Expression, frame: Frame, strict: bool) -> int:
    assert frame.model
    code = code_of(state, frame.model.states)
    if code < 0 and (strict or not isinstance(state, (*NUMBERS, tuple))):
        raise _not_a_state(state, syntax, frame.model)
    return code


def _not_a_state(value: Value, syntax: tree.Expression, model: ModelNames) -> MclError:
    return not_a_state(value, model).at(syntax.span)


def not_a_state(value: Value, model: ModelNames) -> MclError:
    variables = model.states.variables
    single = isinstance(value, (*NUMBERS, str, tuple, Range)) and not varies(value)
    message = f"{shown(value) if single else described(value)} is not a {model.noun} of {model.title}"
    if len(variables) > 1:
        return MclError(
            message, f"its states have the form ({', '.join(variable.name or '_' for variable in variables)})"
        )
    close = did_you_mean(value, model) if isinstance(value, str) else None
    return MclError(message, close or f"its states are {values_text(variables[0].values)}")
