"""Results recast so that they can be drawn."""

import math
from dataclasses import replace

import numpy as np

from mcl.core.results import NUMERIC, Axis, Result, beyond_double
from mcl.errors import MclError
from mcl.numerics.accuracy import Accuracy
from mcl.numerics.arrays import Floats


def in_logarithms(result: Result) -> Result:
    """The result with each value's logarithm to base 10 in its place, or nan where it has none."""
    if result.parts is not None:
        return Result.of_parts(result.axes[0], [in_logarithms(part) for part in result.parts.values()])
    if result.kind not in (*NUMERIC, "plain"):
        return result
    values = doubles(result)
    with np.errstate(all="ignore"):
        logs = np.log(values)
        if result.log is not None:
            known = np.asarray(result.log, dtype=float)
            logs = np.where(beyond_double(values, known) & ~np.signbit(values), known, logs)
        errors = None if result.stderr is None else result.stderr / values / math.log(10)
    return replace(result.with_accuracy(stderr=errors), value=logs / math.log(10), exact=None, log=None, facts={})


def doubles(result: Result) -> Floats:
    try:
        values = np.asarray(result.value)
        if values.dtype.kind in "US" or any(isinstance(item, str) for item in values.flat[:1]):
            raise ValueError
        return values.astype(np.float64, copy=False)
    except (TypeError, ValueError, OverflowError):
        raise MclError("only numbers can be plotted", "plot a distribution, a series, a path or a model") from None


def sweep_inside(result: Result) -> Result:
    """A sweep of parts as parts that are swept, so that `posterior *` gives curves along the sweep."""
    if result.parts is None or result.axes[0].role != "sweep":
        return result
    turns = list(result.parts.values())
    if any(turn.parts is None or turn.labels != turns[0].labels for turn in turns):
        return result
    series = [[turn.pick(key) for turn in turns] for key in turns[0]]
    if any(part.kind not in NUMERIC or part.labels != parts[0].labels for parts in series for part in parts):
        return result
    return Result.of_parts(turns[0].axes[0], [_stacked(result.axes[0], parts) for parts in series])


def _stacked(sweep: Axis, parts: list[Result]) -> Result:
    def stack(field: str, default: float) -> Floats | None:
        found = [getattr(part, field) for part in parts]
        if all(each is None for each in found):
            return None
        return np.stack([np.full(np.shape(parts[0].value), default) if each is None else each for each in found])

    axes = (sweep, *parts[0].axes)
    return Result(
        parts[0].kind, stack("value", np.nan), axes, log=stack("log", np.nan), accuracy=Accuracy(stack("stderr", 0))
    )
