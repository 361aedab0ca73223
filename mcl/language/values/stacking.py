"""One result from several: side by side, or as their function."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

import numpy as np

from mcl.core.results import NUMERIC, Axis, Provenance, Result
from mcl.language.values.result_values import error_bounds_of
from mcl.numerics.accuracy import Accuracy, Run, weakest_check, worst
from mcl.numerics.arrays import Floats

Said = TypeVar("Said")


def inheriting(whole: Result, sources: Sequence[Result]) -> Result:
    """Keep what the sources agree on, and the worst that any of them says of its sample."""
    run = None
    if runs := [source.accuracy.run for source in sources if source.accuracy.run]:
        run = Run(
            n=_agreed(each.n for each in runs),
            ess=min((each.ess for each in runs if each.ess is not None), default=None),
            gain=_agreed(each.gain for each in runs),
            doubt=next((each.doubt for each in runs if each.doubt), None),
            check=None if any(each.doubt for each in runs) else weakest_check(each.check for each in runs),
        )
    uses_stderr = any(source.accuracy.uses_stderr for source in sources)
    whole.accuracy = whole.accuracy._replace(run=run, uses_stderr=uses_stderr)
    whole.provenance = whole.provenance._replace(
        model=_agreed(source.model for source in sources),
        method=_agreed(source.method for source in sources),
        seed=_agreed(source.seed for source in sources),
    )
    return whole


def _agreed(said: Iterable[Said | None]) -> Said | None:
    distinct = set(said) - {None}
    return distinct.pop() if len(distinct) == 1 else None


def stacked(axis: Axis, results: Sequence[Result]) -> Result:
    """Results side by side, under a new first axis."""
    first = results[0]
    is_even = all(r.kind in NUMERIC and (r.axes is first.axes or r.labels == first.labels) for r in results)
    whole = _as_one_array(axis, results) if is_even else Result.of_parts(axis, results)
    whole.accuracy = whole.accuracy._replace(
        bound=worst(result.bound for result in results),
        rounding=worst(result.accuracy.rounding for result in results),
        ones_are_proved=all(result.accuracy.ones_are_proved for result in results),
    )
    whole.provenance = Provenance(
        remarks=tuple(text for text in first.remarks if all(text in r.remarks for r in results))
    )
    return inheriting(whole, results)


def _as_one_array(axis: Axis, results: Sequence[Result]) -> Result:
    def stack(fields: list[Any], implied: Callable[[Result], Any] | None = None, dtype: type = np.float64) -> Any:
        """A field that some results lack is `implied` for them, or else is lost."""
        if all(field is None for field in fields) or (not implied and any(field is None for field in fields)):
            return None
        pairs = zip(fields, results, strict=True)
        return np.array([implied(result) if implied and field is None else field for field, result in pairs], dtype)

    first = results[0]
    shared = [column for column in first.columns if all(column in result.columns for result in results)]
    return Result(
        first.kind if all(result.kind == first.kind for result in results) else "numbers",
        stack([result.value for result in results]),
        (axis, *first.axes),
        exact=stack([result.exact for result in results], dtype=object),
        log=stack([result.log for result in results], _logarithms),
        columns={column: stack([result.columns[column] for result in results]) for column in shared},
        accuracy=Accuracy(
            stderr=stack([result.stderr for result in results], _zeros),
            error_bounds=stack([result.accuracy.error_bounds for result in results], _error_bounds),
            unrounded=stack([result.accuracy.unrounded for result in results], dtype=object),
        ),
    )


def _zeros(result: Result) -> Floats:
    return np.zeros(np.shape(result.value))


def _logarithms(result: Result) -> Any:
    with np.errstate(divide="ignore"):
        return np.log(np.abs(result.value))


def _error_bounds(result: Result) -> Any:
    return _zeros(result) if (bounds := error_bounds_of(result)) is None else bounds
