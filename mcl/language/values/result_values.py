"""Results as values: made from an engine's answer or from numbers, and taken apart again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeVar, cast

import numpy as np

from mcl.core.results import NUMERIC, Axis, Column, Kind, Result
from mcl.errors import MclError, UndecidedError
from mcl.language.values import scalars
from mcl.language.values.types import Categorical, Set, Value, described, simplest, walked
from mcl.language.values.vectors import as_numbers, expanded, is_rounded, vector_of
from mcl.numerics.accuracy import PROMISED, ROUNDING, Accuracy
from mcl.numerics.answer import Answer
from mcl.numerics.arrays import Array, Floats
from mcl.numerics.inexact import Number, came_from_result, relative_error, rounded
from mcl.numerics.wide import SMALLEST, Numbers, Wide, as_floats, is_exact
from mcl.runtime.context import report_lost_digits

Held = TypeVar("Held")
USABLE = 1e-6  # a model carries no bound, so it takes no number whose printed digits could be wrong
ASK_DIRECTLY = 'ask for the small chance itself, and let "rest" take the large one; or put "exact" in each query'


def result_of(
    answer: Answer, axes: Sequence[Axis] = (), kind: Kind = "numbers", columns: Mapping[Column, Numbers] | None = None
) -> Result:
    """An answer under its axes. Dimensions of length 1 that have no axis are dropped."""
    shape = [len(axis.labels) for axis in axes]

    def shaped(array: Array) -> Any:
        return array.reshape(shape) if shape else array.item()

    numbers = answer.numbers if isinstance(answer.numbers, Wide) else np.asarray(answer.numbers)
    result = Result(kind, None, tuple(axes), accuracy=answer.accuracy)
    if isinstance(numbers, np.ndarray) and is_exact(numbers):
        result.exact, numbers = shaped(numbers), Wide.of(numbers)
    result.value = shaped(as_floats(numbers))
    if isinstance(numbers, Wide) and numbers.out_of_range().any():
        result.log = shaped(numbers.log())
    remarks: list[str] = []
    if answer.accuracy.stderr is not None:
        stderr = _stderr_in_doubles(answer.accuracy.stderr, numbers, remarks)
        result.accuracy = answer.accuracy._replace(stderr=shaped(stderr))
    for column, entries in (columns or {}).items():
        result.columns[column] = shaped(_column_in_doubles(column, entries, remarks))
    return result.with_provenance(remarks=tuple(remarks)) if remarks else result


def _stderr_in_doubles(stderr: Numbers, numbers: Numbers, remarks: list[str]) -> Floats:
    """An error too small for a double becomes the smallest one, because 0 would claim that there is no error."""
    if not isinstance(stderr, Wide):
        return as_floats(np.asarray(stderr))
    if (faint := (stderr > 0) & (stderr < SMALLEST)).any():
        logs = np.asarray(stderr.log())[faint]
        shares = np.exp(logs - np.maximum(np.asarray(Wide.of(numbers).log())[faint], logs))
        remarks.append(f"the standard error is beyond a double: at most {shares.max():.2g} of the value")
    return np.where(faint, SMALLEST, stderr.floats())


def _column_in_doubles(column: Column, entries: Numbers, remarks: list[str]) -> Floats:
    """An entry beyond a double is left empty: 0 or inf would be false, and a column has no logarithm to give."""
    if not isinstance(entries, Wide):
        return as_floats(np.asarray(entries))
    if (beyond := entries.out_of_range()).any():
        largest = scalars.exp(Decimal(float(np.asarray(entries.log())[beyond].max())))
        remarks.append(f'"{column.name}" is left out where it is beyond a double; its largest there is {largest:.6g}')
    return np.where(beyond, np.nan, entries.floats())


def result_from(numbers: Value, axes: Sequence[Axis] = (), exact: bool = False) -> Result:
    """A number or a vector as a result, which keeps their digits for further arithmetic."""
    size = math.prod(shape := tuple(len(axis.labels) for axis in axes))
    unrounded: object = None
    if not (exact or is_rounded(numbers)):
        each = expanded(numbers, size)
        unrounded = np.array(each, dtype=object).reshape(shape) if axes else each[0]
    accuracy = Accuracy(rounding=None if exact else ROUNDING, unrounded=unrounded)
    return result_of(Answer(as_numbers(numbers, size, exact), accuracy), axes)


def without_fractions(result: Result) -> Result:
    """An exact result as it would print if it were computed. Arithmetic on it still uses the fractions."""
    if result.parts is not None:
        whole = Result.of_parts(result.axes[0], list(map(without_fractions, result.parts.values())))
        return replace(whole, provenance=result.provenance, graph=result.graph)
    return replace(result, exact=None, accuracy=Accuracy(rounding=ROUNDING, unrounded=result.exact))


def rounded_to_doubles(value: Held) -> Held:
    """A value without the fractions behind its results, which can be far too long for later arithmetic."""
    rounded: object = value
    if isinstance(value, list):
        rounded = [rounded_to_doubles(part) for part in walked(value)]
    elif isinstance(value, Result) and value.parts is not None:
        rounded = replace(value, parts={key: rounded_to_doubles(part) for key, part in value.parts.items()})
    elif isinstance(value, Result) and value.accuracy.unrounded is not None:
        rounded = value.with_accuracy(unrounded=None, rounding=ROUNDING)
    return cast(Held, rounded)


def is_unrounded(result: Result) -> bool:
    return result.exact is not None or result.accuracy.unrounded is not None


def cells(result: Result) -> Value:
    """A numeric result's values as one flat vector, with all the range and exactness that they have."""
    if result.kind not in NUMERIC:
        if result.kind == "plain" and result.axes and result.value.dtype == np.bool_:
            return np.ravel(result.value)
        way_out = "name it with let, and give it a step, as in f(10) or f(0..10)" if result.kind == "formula" else None
        raise MclError(f"expected numbers, but this is {_KINDS.get(result.kind, described(result))}", way_out)
    values = np.ravel(result.value).astype(np.float64, copy=False)
    if is_unrounded(result):
        behind = result.accuracy.unrounded if result.exact is None else result.exact
        return vector_of(list(map(_as_number, np.ravel(np.asarray(behind, dtype=object)).tolist())))
    if result.log is None:
        return values
    logs = np.ravel(result.log)
    beyond = np.flatnonzero(np.isfinite(logs) & ((np.abs(values) < SMALLEST) | np.isinf(values)))
    if not len(beyond):
        return values
    numbers = Wide(values)
    numbers[beyond] = Wide.from_log(logs[beyond]) * np.copysign(1, values[beyond])
    return numbers


def _as_number(entry: Number | float) -> Number:
    """Among fractions, an infinite or an empty entry is a float."""
    return Decimal(entry) if isinstance(entry, float) else simplest(entry) if isinstance(entry, Fraction) else entry


_KINDS = {"path": "a path", "cases": "a table of cases", "parts": "a result in several parts", "formula": "a formula"}


def contents(value: Value) -> Value:
    """A result that holds one truth, path or map, as that. A number stays a result, which keeps its error."""
    if isinstance(value, Result) and not value.axes and value.kind not in (*NUMERIC, "formula", "model", "plot"):
        return from_python(value.to_dict())
    return value


def estimate(value: Value) -> Value:
    """As `contents`, but a result that holds one number gives that, and its error is left behind."""
    if isinstance(value, Result) and not value.axes and value.kind in NUMERIC:
        return expanded(cells(value), 1)[0]
    return contents(value)


def plain(value: Value) -> Value:
    """As `estimate`, for a place that has no room for an error, such as a model's rules; also inside a tuple or a set.

    A sampled number is refused. A computed one goes on knowing its rounding, in case that is later magnified.
    """
    if type(value) is tuple:
        return tuple(map(plain, walked(value)))
    if type(value) is Set:
        return Set(list(map(plain, walked(value.parts))))
    if not isinstance(value, Result) or value.axes or value.kind not in NUMERIC:
        return contents(value)
    _require_computed(value)
    return with_error_bound(estimate(value), error_bounds_of(value))


def with_error_bound(number: Value, error_bound: Number | float | None) -> Value:
    return (
        rounded(number, float(error_bound))
        if error_bound and isinstance(number, Decimal) and number.is_finite()
        else number
    )


def plain_cells(result: Result) -> Value:
    """As `cells`, for a place that has no room for an error."""
    numbers = cells(result)
    _require_computed(result)
    return numbers


def _require_computed(result: Result) -> None:
    if result.stderr is not None and np.any(np.asarray(result.stderr) > 0):
        raise MclError(
            "a sampled result cannot be used as a plain number, because its error would be lost", _ways_out(result)
        )
    if (result.bound or 0) > USABLE:
        raise UndecidedError("this has too few right digits to be used as a plain number", ASK_DIRECTLY)


def _ways_out(sample: Result) -> str:
    """Rounding keeps four digits of the smallest entry, so that no rare event becomes impossible."""
    sizes = np.abs(np.ravel(sample.value))
    if not len(sizes := sizes[np.isfinite(sizes) & (sizes > 0)]):
        return "compute it instead: this sample never saw the event"
    as_exact = f"round(r, {max(3 - math.floor(math.log10(sizes.min())), 0)})"
    if sample.kind == "distribution":
        as_exact += f" / sum({as_exact})" if len(sample.axes) == 1 else " normalize=true"
    whole = ", or round(r) for a count" if not sample.axes and sizes.min() > 1 else ""
    return f"compute it instead; or, to take the estimate r as if it were exact, write {as_exact}{whole}"


def from_python(value: Any) -> Value:
    """The contents of a result's dict or list, as values."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else Decimal(repr(value))
    if isinstance(value, dict):
        return {key: from_python(part) for key, part in value.items()}
    return [from_python(part) for part in value] if isinstance(value, list) else value


def error_bounds_of(result: Result) -> Any:
    """The error that rounding and iteration may have left in each entry, as `Accuracy.error_bounds`; or None."""
    accuracy = result.accuracy
    if accuracy.unrounded is not None:
        return None
    if accuracy.error_bounds is not None or not (accuracy.rounding or accuracy.bound) or result.kind not in NUMERIC:
        return accuracy.error_bounds
    share: Any = (accuracy.rounding or 0) + (accuracy.bound or 0)
    if accuracy.ones_are_proved:
        share = share * (result.value != 1)
    if result.log is None:
        return share * (np.isfinite(result.value) & (result.value != 0))
    # A value beyond a double is held as its logarithm, whose rounding grows with its size.
    return np.where(np.isfinite(result.log), share + 2 * ROUNDING * np.abs(result.log), 0)


def rounding_error(value: Value) -> float:
    """The most that the rounding of results may have spoiled a number in a model, relative to its size."""
    numbers = value.values if type(value) is Categorical else [value]
    return max((relative_error(number) for number in numbers if came_from_result(number)), default=0)


def require_digits(value: Value) -> None:
    """Check a number for a model that was worked out from results, which may have cancelled."""
    if (error := rounding_error(value)) > USABLE:
        raise UndecidedError(
            "the rounding of the results in this leaves too few digits where they cancel", ASK_DIRECTLY
        )
    if error > PROMISED:
        report_lost_digits()
