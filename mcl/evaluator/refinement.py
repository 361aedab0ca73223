"""A second try in fractions, for a difference or a comparison that rounding has left in doubt.

The expression is evaluated again under an override that every query reads, so `with`'s own mechanism rebuilds just the
constants and models that came from queries.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from mcl.errors import LimitError, MclError
from mcl.evaluator.frames import Frame
from mcl.evaluator.operators import arithmetic
from mcl.evaluator.outcomes import slack_of
from mcl.evaluator.scope import IN_FRACTIONS, Env
from mcl.evaluator.values import Value
from mcl.evaluator.vectors import as_numbers, as_rationals
from mcl.numerics.answer import PROMISED, ROUNDING
from mcl.numerics.context import current, using
from mcl.numerics.wide import Wide, as_floats
from mcl.results import Result

# The user did not ask for fractions, so each query gets a second or two of them.
_BUDGETS: tuple[dict[str, Any], ...] = (
    {"operations": 2 * 10**9, "digits": 10_000, "result": 5_000},
    {"operations": 10**7, "digits": 200_000, "result": 8},  # a few states over a year of hours
)
_USABLE = 1e-6  # a model carries no bound, so it takes no number whose printed digits could be wrong
_ASK_DIRECTLY = 'ask for the small chance itself, and let "rest" take the large one'


def refined(value: Value, work: Callable[[Frame], Value], frame: Frame) -> Value:
    """The value of `work`, found again if too few of its digits are right."""
    if not _is_short(value) or _is_short(better := in_fractions(work, frame, value)):
        return value
    return _rounded(better, value)


def is_tie(first: Value, second: Value) -> bool:
    """Whether rounding could decide how two values compare."""
    if isinstance(first, list | tuple) or isinstance(second, list | tuple):
        return type(first) is type(second) and any(map(is_tie, first, second))
    if not (isinstance(first, Result) or isinstance(second, Result)):
        return False
    try:
        return bool((arithmetic("-", first, second).bound or 0) >= 1)
    except MclError:  # They are not both numbers, or both are infinite.
        return False


def read_by_model(result: Result, frame: Frame) -> None:
    """A model takes a result as a plain number, so its error is noted here for `difference_error`."""
    if (slack := slack_of(result)) is None:
        return
    if (result.bound or 0) > _USABLE or IN_FRACTIONS in frame.env.overrides:
        raise MclError("this has too few right digits for a model to be built on it", _ASK_DIRECTLY)
    frame.env.reads.rounding = max(frame.env.reads.rounding, float(np.max(slack, initial=0)))


def difference_error(first: Value, difference: Value, frame: Frame) -> float:
    """The most that the results read so far may have spoiled a difference in a model, relative to its size."""
    rounding = frame.env.reads.rounding
    if not rounding or as_rationals(difference) is not None or isinstance(difference, list):
        return 0
    with np.errstate(all="ignore"):
        whole, left = (Wide.of(as_numbers(value, 1)) for value in (first, difference))
        errors = rounding * np.abs(as_floats(whole / left))
    return float(np.fmax.reduce(errors, initial=0))


def redone(value: Value, error: float, work: Callable[[Frame], Value], frame: Frame) -> Value:
    """What `work` gave a model, found again if `error` is too large."""
    if error <= PROMISED:
        return value
    if (better := in_fractions(work, frame, value)) is value and error > _USABLE:
        raise MclError("this subtracts results that are so close that rounding leaves too few digits", _ASK_DIRECTLY)
    return better


def in_fractions(work: Callable[[Frame], Value], frame: Frame, otherwise: Value) -> Value:
    env, context = frame.env, current()
    if IN_FRACTIONS in env.overrides:
        return otherwise
    for budget in _BUDGETS:
        inner = frame.subset(None)
        inner.env = Env(env.scope, {**env.overrides, IN_FRACTIONS: True})
        # With the turns wound back, each query goes to the model that it went to before.
        inner.env.pins, inner.env.turns = env.pins, {key: turn - 1 for key, turn in env.turns.items()}
        lower = {name: min(getattr(context.limits, name), most) for name, most in budget.items()}
        try:
            with using(context._replace(limits=replace(context.limits, **lower))):
                return work(inner)
        except LimitError:
            continue
        except MclError:  # A model is irrational or sampled.
            break
    return otherwise


def _is_short(value: Value) -> bool:
    if type(value) is list:
        return any(map(_is_short, value))
    return type(value) is Result and (value.bound or 0) > PROMISED


def _rounded(exact: Value, like: Value) -> Value:
    """The answer in the form that was asked for, with no fractions shown."""
    if type(exact) is type(like) is list and len(exact) == len(like):
        return list(map(_rounded, exact, like))
    if not (isinstance(exact, Result) and isinstance(like, Result) and like.exact is None):
        return exact
    if exact.model != like.model or (exact.unrounded is not None and not np.all(exact.unrounded)):
        return like  # The second is for irrational numbers, which can cancel past their 50 digits too.
    parts = exact.parts and {key: _rounded(part, like) for key, part in exact.parts.items()}
    return replace(
        exact, exact=None, unrounded=None, parts=parts, method=like.method, rounding=ROUNDING, ones_are_proved=False
    )
