"""All that is known about how far some numbers may be from the truth."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, NamedTuple, get_args

import numpy as np

PROMISED = 1e-9  # the error of a computed entry, relative to its size, above which an answer states its bound
ROUNDING = 2.0**-53


def rounding(count: int) -> float:
    """An estimate of the relative error from `count` states. Along a line of like ones, it all leans one way."""
    return ROUNDING * (16 + count / 4)


Check = Literal["exact", "bound", "restarts"]  # from the strongest to the weakest


class Run(NamedTuple):
    """How a sample went. A field is None where it has no one value, as after arithmetic on two samples."""

    n: int | None = None
    ess: float | None = None  # the effective sample size
    gain: float | None = None  # variance of independent draws over that measured, with pairs and any strata
    doubt: str | None = None  # why the error bars cannot be trusted
    check: Check | None = None  # that an importance sample passed, for the mass that it may have missed


class Accuracy(NamedTuple):
    """The accuracy of an engine's answer or of a result. With every field at its default, the numbers are exact.

    `stderr`, `error_bounds` and `unrounded` have an entry for each number.
    """

    # Of a sample.
    stderr: Any = None
    run: Run | None = None
    uses_stderr: bool = False  # made with `stderr(r)`, so a comparison with it is about estimates, not true values

    # Of a computed answer. Both errors are relative to each entry.
    bound: float | None = None  # proved, and shown to the user
    rounding: float | None = None  # estimated and not shown: arithmetic reads it to tell when it has lost digits
    ones_are_proved: bool = False  # an entry of 1 comes from the graph, so it has no rounding

    # After arithmetic.
    error_bounds: Any = None  # relative to each entry, or absolute where the entry is 0
    unrounded: Any = None  # the fractions or 50-digit numbers behind the doubles, where there are some

    def each_entry(self, change: Callable[[Any], Any]) -> "Accuracy":
        """The accuracy of numbers that `change` has picked from or rearranged."""
        if self.stderr is self.error_bounds is self.unrounded is None:
            return self
        stderr, error_bounds, unrounded = (
            None if field is None else change(field) for field in (self.stderr, self.error_bounds, self.unrounded)
        )
        return self._replace(stderr=stderr, error_bounds=error_bounds, unrounded=unrounded)


def worst(errors: Iterable[float | None]) -> float | None:
    return max((error for error in errors if error is not None), default=None)


def weakest_check(checks: Iterable[Check | None]) -> Check | None:
    return max(filter(None, checks), key=get_args(Check).index, default=None)


def weakest(runs: Iterable[Run | None]) -> Run:
    """The run that speaks for several, of which those that drew nothing are left out."""
    drawn = [run for run in runs if run and run.n]
    if not drawn:
        return Run(0, 0.0)
    least = min(drawn, key=lambda run: (run.doubt is None, run.ess or 0))
    gains = [run.gain for run in drawn if run.gain is not None]
    return least._replace(gain=float(np.median(gains)) if gains else None)
