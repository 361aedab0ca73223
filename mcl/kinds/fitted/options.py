"""The options of `fit`, read from a declaration."""

import re
from fractions import Fraction
from typing import Literal

from mcl.data.dates import DURATIONS
from mcl.engines.learning.options import FitOptions, Step
from mcl.errors import MclError, listing
from mcl.language.expressions.evaluator import name_or_value
from mcl.language.expressions.options import Options
from mcl.runtime.context import note
from mcl.syntax import tree

_STEP = re.compile(r"(?:([1-9]\d{0,5}) ?)?([a-z]+?)s?")
_STEPS = {
    "row": Step(Fraction(1), "row"),
    **{name: Step(Fraction(size), "microsecond") for name, size in DURATIONS.items()},
    **{name: Step(Fraction(size), "month") for name, size in (("month", 1), ("quarter", 3), ("year", 12))},
}


def case_options(options: Options) -> FitOptions:
    """Those that any table takes."""
    return FitOptions(options.prior(), _column_or_false(options, "weight="), options.texts("missing="))


def sequence_options(options: Options, has_shape: bool) -> FitOptions:
    """Options that do not fit the others are left unread, and so are refused."""
    found = case_options(options)._replace(
        by=options.texts("by=") or (),
        time=_time(options),
        step=_step(options),
        order=1 if has_shape else options.count("order=") or 1,
        ignore_case=options.choice("ignore_case="),
    )
    if (columns := options.syntax("columns=")) is None:
        found = found._replace(column=options.text("column="), split=options.text("split="))
    else:
        found = found._replace(columns="*" if columns.span.text == "*" else options.texts("columns=") or ("",))
    if found.time and (found.columns or found.split is not None):
        message = "each row is a whole sequence, so no column gives the times of its observations"
        raise MclError(message, "leave out time=", options.clauses["time="].span)
    return found._replace(dates=options.text("dates=")) if found.time or found.columns == "*" else found


def _column_or_false(options: Options, word: str) -> str | Literal[False] | None:
    if (value := options.text_or_truth(word)) is True:
        raise MclError(f"{word} needs the name of a column, or false", span=options.clauses[word].span)
    return value


def _time(options: Options) -> tuple[str, ...] | Literal[False] | None:
    if isinstance(options.syntax("time="), tree.Collection):
        return options.texts("time=") or False
    name = _column_or_false(options, "time=")
    return (name,) if isinstance(name, str) else name


def _step(options: Options) -> Step | None:
    if (syntax := options.syntax("step=")) is None:
        return None
    if not isinstance(value := name_or_value(syntax, options.frame), str):
        if (word := syntax.span.text) in _STEPS:
            note(f'{word} is read as your constant; for the unit, write step="{word}"', syntax.span)
        return Step(Fraction(options.number("step=", lambda size: 0 < size < 1e18, "above 0") or 0))
    if not (found := _STEP.fullmatch(value.lower())) or found[2] not in _STEPS:
        way_out = f'write a number, or {listing(_STEPS, 20, "or")}; or several, as in step="6 months"'
        raise MclError(f"{value} is not a step", way_out, syntax.span)
    return _STEPS[found[2]]._replace(size=_STEPS[found[2]].size * int(found[1] or 1))
