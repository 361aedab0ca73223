"""Streaming ratio estimates, their standard errors, and when to stop drawing.

Draws come in independent units: single draws, pairs or batches. Unit u has weight W and weighted total Y. The estimate
is r = ΣY / ΣW, with variance Σ(Y − rW)² / (ΣW)². Without weights, W counts the unit's draws and r is the plain mean.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from typing import Any, NamedTuple

import numpy as np

from mcl.numerics.accuracy import Run
from mcl.numerics.answer import Sampling
from mcl.numerics.arrays import Floats
from mcl.runtime.blocks import run_blocks
from mcl.runtime.context import current, limits, progress
from mcl.runtime.stopwatch import STOPWATCH

FEWEST_UNITS = 32
LEAST_ESS = 100
# The variance is itself a weighted mean, with the squared weights. It needs this many effective draws.
LEAST_ESS_OF_SQUARES = 12
# An outcome that m draws all missed may have a probability of a few in m; this many counts as one standard error.
UNSEEN = 2.0
MOST_DEAD_DRAWS = 2_000_000  # before a run that stops by its error gives up
NO_SCALE = -1e300  # of weights that are all zero; finite, so that scales can be subtracted


def ratio(top: Any, bottom: Any) -> Floats:
    """top / bottom, and 0 where the bottom is 0."""
    return np.asarray(top / np.where(bottom == 0, np.inf, bottom))


class Moments(NamedTuple):
    """Sums over units, centred on the estimate so that a small variance is not lost. The fields broadcast."""

    weight: Any  # ΣW
    square: Any  # ΣW²
    mean: Any  # r
    cross: Any  # ΣW(Y − rW)
    spread: Any  # Σ(Y − rW)²

    @staticmethod
    def of(totals: Floats, weights: Floats) -> "Moments":
        """From Y and W, with one unit along each step of the first axis."""
        weight = weights.sum(axis=0)
        mean = ratio(totals.sum(axis=0), weight)
        off = totals - mean * weights
        return Moments(weight, (weights**2).sum(axis=0), mean, (weights * off).sum(axis=0), (off**2).sum(axis=0))

    @staticmethod
    def of_sums(weight: Any, square: Any, total: Any, cross: Any, total_square: Any) -> "Moments":
        """From ΣW, ΣW², ΣY, ΣWY and ΣY²."""
        return Moments(weight, square, 0.0, cross, total_square).about(ratio(total, weight))

    def about(self, mean: Any) -> "Moments":
        shift = mean - self.mean
        spread = np.maximum(self.spread - shift * (2 * self.cross - shift * self.square), 0)
        return Moments(self.weight, self.square, mean, self.cross - shift * self.square, spread)

    def scaled(self, by: Any) -> "Moments":
        return Moments(self.weight * by, self.square * by**2, self.mean, self.cross * by**2, self.spread * by**2)

    def merged(self, other: "Moments") -> "Moments":
        weight = self.weight + other.weight
        mean = ratio(self.weight, weight) * self.mean + ratio(other.weight, weight) * other.mean
        mean = np.where(self.mean == other.mean, self.mean, mean)
        one, two = self.about(mean), other.about(mean)
        return Moments(weight, one.square + two.square, mean, one.cross + two.cross, one.spread + two.spread)


class Tally(NamedTuple):
    """All that is kept of a sample. Its size does not depend on the number of draws."""

    draws: int
    units: int
    by_unit: Moments
    by_draw: Moments  # as if each draw were a unit: for the effective sample size and the gain
    fourth: Any = 0.0  # the sum of the draws' weights to the fourth power; 0 where weights are only 0 and 1
    scale: Any = 0.0  # the true weights are exp(scale) times those summed here

    @staticmethod
    def of(values: Floats, weights: Floats | None = None, paired: bool = False) -> "Tally":
        """From one value per draw along the first axis. Draws 2i and 2i + 1 are a pair.

        `weights` has as many axes as `values` and broadcasts to it; 0 leaves a draw out of a conditional mean.
        """
        if weights is None:
            weights = np.ones((len(values),) + (1,) * (values.ndim - 1))
        totals = np.where(weights > 0, values, 0) * weights
        singles = Moments.of(totals, weights)
        fourth = 0.0 if np.all((weights == 0) | (weights == 1)) else (weights**4).sum(axis=0)
        if not paired:
            return Tally(len(values), len(values), singles, singles, fourth)
        pairs = Moments.of(totals[::2] + totals[1::2], weights[::2] + weights[1::2])
        return Tally(len(values), len(values) // 2, pairs, singles, fourth)

    @staticmethod
    def joined(tallies: "Sequence[Tally]") -> "Tally":
        """The entries of several tallies of as many draws, end to end. Each must have every field per entry."""
        fields = [np.concatenate(parts) for parts in zip(*(tally._per_entry() for tally in tallies), strict=True)]
        return tallies[0]._with(fields)

    def part(self, entries: slice) -> "Tally":
        return self._with([field[entries] for field in self._per_entry()])

    def _per_entry(self) -> list[Any]:
        return [*self.by_unit, *self.by_draw, self.fourth, self.scale]

    def _with(self, fields: list[Any]) -> "Tally":
        return Tally(self.draws, self.units, Moments(*fields[:5]), Moments(*fields[5:10]), *fields[10:])

    def merged(self, other: "Tally") -> "Tally":
        scale = np.maximum(self.scale, other.scale)
        mine, theirs = np.exp(self.scale - scale), np.exp(other.scale - scale)
        return Tally(
            self.draws + other.draws,
            self.units + other.units,
            self.by_unit.scaled(mine).merged(other.by_unit.scaled(theirs)),
            self.by_draw.scaled(mine).merged(other.by_draw.scaled(theirs)),
            self.fourth * mine**4 + other.fourth * theirs**4,
            scale,
        )

    @property
    def mean(self) -> Floats:
        """nan where no draw had any weight."""
        return np.where(self.by_unit.weight > 0, self.by_unit.mean, np.nan)

    @property
    def ess(self) -> Floats:
        return ratio(self.by_draw.weight**2, self.by_draw.square)

    def stderr(self, reach: Any = 1.0, least: Any = 0.0) -> Floats:
        """`reach` is how far from the mean a draw that never came up could lie: 1 for a probability, 0 if proved.

        Such draws add an error of at `least` this much.
        """
        # The variance of Student's t, since few units understate their own spread.
        measured = ratio(self.by_unit.spread, self.by_unit.weight**2) * self.units / max(self.units - 3, 1)
        error = np.hypot(np.sqrt(measured), np.maximum(reach * self.unseen, least))
        # Draws that all agree but for rounding are still no surer than that rounding.
        return np.asarray(np.where(error > 0, np.maximum(error, 2.0**-46 * np.abs(self.by_unit.mean)), error))

    @property
    def unseen(self) -> Floats:
        """The share of the weight that draws which never came up may hold, if they are among the heavier ones."""
        heavy = np.sqrt(np.where(self.fourth > 0, ratio(self.fourth, self.by_draw.square), 1))
        return np.where(self.by_draw.weight > 0, np.minimum(UNSEEN * ratio(heavy, self.by_draw.weight), 0.5), 0.5)

    @property
    def least_ess(self) -> float:
        """The more uneven the weights, the more effective draws it takes to have met the heavy ones."""
        return min(max(LEAST_ESS, self.draws / 30), 10 * LEAST_ESS) if np.any(self.fourth) else LEAST_ESS

    def run(self, paired: bool) -> Run:
        ess = float(self.ess.min())
        doubt = self._doubt(ess)
        # A gain is a ratio of two variances, so it means nothing where they are in doubt.
        return Run(self.draws, ess, self._gain() if paired and not doubt else None, doubt)

    def _gain(self) -> float | None:
        alone, together = (float(ratio(m.spread, m.weight**2).sum()) for m in (self.by_draw, self.by_unit))
        return alone / together if alone > 1e-24 and together > 1e-12 * alone else None

    def _doubt(self, ess: float) -> str | None:
        if ess < self.least_ess:
            return f"the effective sample size is only {ess:.3g}"
        if self.units < FEWEST_UNITS:
            return f"only {self.units} independent batches were drawn"
        if np.any(self.by_draw.square**2 < LEAST_ESS_OF_SQUARES * self.fourth):
            return "a few draws carry far more weight than the rest"
        return None


def draw_until(
    task: Callable[[Any, int, np.random.Generator], Tally],
    payload: Any,
    sampling: Sampling,
    block: int,
    worst_error: Callable[[Tally], float] = lambda tally: float(tally.stderr().max()),
    *,
    cost: float = 1.0,
    started: float | None = None,
    first: int = 0,
    parallel: bool = True,
) -> Tally:
    """Merge blocks of `block` draws (an even number), in order, until one of the stopping rules is met.

    A draw takes `cost` operations. `seconds` runs from `started`, on the clock of STOPWATCH.
    """
    started = STOPWATCH.now() if started is None else started
    wanted = None if sampling.n is None else sampling.n + (sampling.n % 2 if sampling.method == "antithetic" else 0)
    if wanted and sampling.error is None and sampling.seconds is None:
        limits().check("operations", min(wanted, 10**290) * cost, "this sample", "ask for fewer draws")
    total: Tally | None = None
    blocks: Any = run_blocks(task, payload, sampling.seed, _sizes(wanted, block), first, parallel=parallel)
    asked = STOPWATCH.now()
    with closing(blocks):
        for tally in blocks:
            if total is None and current().executor:
                started += STOPWATCH.now() - asked  # workers start up and compile out of the stopwatch's sight
            total = tally if total is None else total.merged(tally)
            done = total.draws / wanted if wanted else 0.0
            if sampling.seconds is not None:
                done = max(done, (STOPWATCH.now() - started) / sampling.seconds)
            if sampling.error is not None:
                done = max(done, _share_of_error(total, worst_error(total), sampling, cost))
            if done >= 1:
                break
            progress("sampling", done)
    assert total is not None
    return total


def _sizes(wanted: int | None, block: int) -> Iterator[int]:
    while wanted is None or wanted > 0:
        yield block if wanted is None else min(block, wanted)
        wanted = None if wanted is None else wanted - block


def _share_of_error(tally: Tally, worst: float, sampling: Sampling, cost: float) -> float:
    """The share of the draws that the error asks for which have been made."""
    assert sampling.error is not None
    ess = float(tally.ess.min())
    if ess == 0:
        return tally.draws / MOST_DEAD_DRAWS
    excess = min(worst / sampling.error, 1e100)
    if sampling.n is None and sampling.seconds is None:
        # An error falls no faster than 1/n, and as 1/√n once the sample is large.
        # By then, too, the effective sample size grows no faster than n.
        needed = tally.draws * (max(excess**2, tally.least_ess / ess) if tally.draws > 1e6 else excess)
        limits().check("operations", needed * cost, f"an error of {sampling.error:g}", "allow a larger error")
    return min(1 / max(excess**2, 1), ess / tally.least_ess, tally.units / FEWEST_UNITS)
