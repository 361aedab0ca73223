"""What an engine is asked for when it samples, and what it hands back."""

from typing import Literal, NamedTuple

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


class Answer(NamedTuple):
    """Numbers, with what is known of their error. A mean given an impossible event is nan."""

    numbers: Numbers
    stderr: Numbers | None = None
    run: Run | None = None
    bound: float | None = None  # of an iterated answer: the proved error, relative to each entry
