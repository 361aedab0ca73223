"""What an engine is asked for when it samples, and what it hands back."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

import numpy as np

from mcl.numerics.wide import Numbers

PROMISED = 1e-9  # the error of a computed entry, relative to its size, above which an answer states its bound
ROUNDING = 2.0**-53


def rounding(count: int) -> float:
    """An estimate of the relative error from `count` states. Along a line of like ones, it all leans one way."""
    return ROUNDING * (16 + count / 4)


class Sampling(NamedTuple):
    """How to sample. Drawing stops at the first of `n`, `error` and `seconds` that is met; at least one is set."""

    method: Literal["sample", "antithetic", "weighting"]
    seed: int
    n: int | None = None
    error: float | None = None  # the largest standard error allowed
    seconds: float | None = None
    plain: bool = False
    leaves: int | None = None
    prune: float | None = None


class Run(NamedTuple):
    """How a sample went."""

    n: int
    ess: float
    gain: float | None = None  # variance of independent draws over that measured, with pairs and any strata
    doubt: str | None = None  # why the error bars cannot be trusted


def weakest(runs: Iterable[Run | None]) -> Run:
    """The run that speaks for several, of which those that drew nothing are left out."""
    drawn = [run for run in runs if run and run.n]
    if not drawn:
        return Run(0, 0.0)
    worst = min(drawn, key=lambda run: (run.doubt is None, run.ess))
    gains = [run.gain for run in drawn if run.gain is not None]
    return worst._replace(gain=float(np.median(gains)) if gains else None)


class Answer(NamedTuple):
    """Numbers, with what is known of their error. A mean given an impossible event is nan."""

    numbers: Numbers
    stderr: Numbers | None = None
    run: Run | None = None
    bound: float | None = None  # of an iterated answer: the proved error, relative to each entry
