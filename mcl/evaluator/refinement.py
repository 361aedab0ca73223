"""A second try in fractions, for a difference or a comparison that rounding has left in doubt.

The expression is evaluated again under an override that every query reads, so `with`'s own mechanism rebuilds just the
constants and models that came from queries.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from mcl.errors import MclError
from mcl.evaluator.frames import Frame
from mcl.evaluator.operators import arithmetic
from mcl.evaluator.scope import IN_FRACTIONS, Env
from mcl.evaluator.values import Value
from mcl.numerics.answer import PROMISED, ROUNDING
from mcl.numerics.context import current, using
from mcl.results import Result

# The user did not ask for fractions, so each query gets a second or two of them.
_BUDGET: dict[str, Any] = {"operations": 2 * 10**9, "digits": 10_000, "result": 5_000}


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


def in_fractions(work: Callable[[Frame], Value], frame: Frame, otherwise: Value) -> Value:
    env, context = frame.env, current()
    if IN_FRACTIONS in env.overrides:
        return otherwise
    inner = frame.subset(None)
    inner.env = Env(env.scope, {**env.overrides, IN_FRACTIONS: True})
    lower = replace(
        context.limits, **{name: min(getattr(context.limits, name), most) for name, most in _BUDGET.items()}
    )
    try:
        with using(context._replace(limits=lower)):
            return work(inner)
    except MclError:  # A model is large, irrational or sampled.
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
    parts = exact.parts and {key: _rounded(part, like) for key, part in exact.parts.items()}
    return replace(exact, exact=None, parts=parts, method=like.method, rounding=ROUNDING)
