"""Checking a sample for the mass that it has missed.

A proposal that never draws some region has even weights and a wrong answer, and no test on its own sample can tell.
So other draws look for the region where a weight would pass the heaviest that was met. Its share joins the error.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.sampling.bounding import Effort
from mcl.engines.networks.sampling.planning import ProposalPlanner
from mcl.engines.networks.sampling.program import Program
from mcl.engines.networks.sampling.restarts import Restarts, landscape_of, restarts
from mcl.engines.networks.sampling.scouts import Scouting, scouting
from mcl.engines.networks.sampling.tallying import PILOT_DRAWS, Question, expected_draws, mean_weight, pilot
from mcl.numerics.accuracy import Check
from mcl.numerics.answer import Sampling
from mcl.numerics.estimates import Tally, ratio
from mcl.runtime import thresholds

MOST_MISSED = 0.02  # the share of the posterior that a trusted sample may miss, and that its check may overlook
_SHARE = 0.2  # of a run's work, that its check always gets
_MOST_SHARE = 20  # and that it may take, unless the run is timed
_LATEST = 0.8  # the share of `seconds` by which the check ends
_FEWEST_CHAINS, _MOST_CHAINS = 256, 4096
_PROOF_PREMIUM = 5  # how much coarser than restarts a bound may be, and still be preferred


class Verdict(NamedTuple):
    margin: float  # the share of the posterior that the sample may have missed, as a standard error
    check: Check | None = None
    doubt: str | None = None


class Audit(NamedTuple):
    """A program, and what was found out about it before its run. With no scouting, its own weights are bounded."""

    program: Program
    scouts: Scouting | None = None
    restarts: Restarts | None = None

    def verdict(self, tally: Tally, batch: int) -> Verdict:
        """On a run of the program, whose tally ends with the entries of its components."""
        if not self.program.components:
            return Verdict(0.0, "exact")
        total, parts = mean_weight(self.program, tally, batch).log, tally.part(slice(-self.program.components, None))
        heaviest, scouts = parts.scale, self.scouts or Scouting(self.program.constant, tally.draws, 0.0, 0.0, {})
        missed, resolution = scouts.missed(heaviest, total), scouts.resolution(total)
        if missed > MOST_MISSED:
            share = "nearly all" if missed > 0.99 else f"about {100 * missed:.2g}%"
            return Verdict(missed, doubt=f"the draws miss {share} of the probability of the findings")
        # A region of lighter weights can be missed by chance, if its share is about that of the heaviest draw.
        by_chance = float(ratio(1, parts.by_unit.weight).max())
        if self.restarts and not self.restarts.strayed(heaviest):
            margin = max(missed, self.restarts.missed(heaviest)) + 1 / self.restarts.cooled
            if margin <= min(MOST_MISSED, missed + resolution):
                return Verdict(max(margin, by_chance), "restarts")
        if resolution <= MOST_MISSED:
            return Verdict(max(math.hypot(missed, resolution), by_chance), "bound")
        return Verdict(missed, doubt="neither a bound nor restarts could rule out that the draws miss probable cases")


def audited_program(
    plan: ProposalPlanner, sampling: Sampling, started: float, tallied: Sequence[int], watched: Sequence[int]
) -> Audit:
    """The program for a run that began at `started`. Unless one was asked for, a bounded one may take its place."""
    program = plan.program(sampling, started, tallied, watched)
    if not program.components:
        return Audit(program)
    draws = expected_draws(sampling, program.cost)
    deadline = math.inf if sampling.seconds is None else started + _LATEST * sampling.seconds
    least = _SHARE * draws * program.cost
    most = max(least, min(_MOST_SHARE * draws * program.cost, thresholds.MOST_CHECKING), thresholds.FREE_CHECKING)
    most = most if sampling.seconds is None else least
    wanted = min(0.1 / math.sqrt(draws), (sampling.error or 1) / 3, MOST_MISSED / 2)  # a resolution that adds little

    size = int(np.clip(draws, 2, PILOT_DRAWS))
    trial = pilot(Question(program), size)
    total = mean_weight(program, trial, size).log
    cost = 2 * program.cost  # of a scout, which both proposals weigh
    bounded = plan.bounded(total, Effort(most, cost / wanted, math.log(max(most / cost * MOST_MISSED, 1))), deadline)
    is_free = not sampling.plain and sampling.method != "weighting" and sampling.leaves is sampling.prune is None
    if is_free and bounded.exact:
        return Audit(plan.laid_out(bounded, tallied, watched))
    scout = plan.laid_out(bounded, (), program.weighed)

    def scouted(count: float) -> Scouting:
        return scouting(scout, program, max(math.ceil(count), size), sampling.seed, deadline)

    # A first few scouts may find a total far above the pilot's, and with it that the bound is tight after all.
    scouts = scouted(size)
    needed = scouts.resolution(total) * scouts.draws / wanted
    if needed * wanted / MOST_MISSED <= most / cost and (count := np.clip(needed, least / cost, most / cost)) > size:
        scouts = scouted(count)

    if is_free and _bounded_is_better(scouts, program, trial, total, draws):
        return Audit(plan.laid_out(bounded, tallied, watched))
    resolution = scouts.resolution(total)
    if resolution <= max(wanted, _PROOF_PREMIUM / _MOST_CHAINS):
        return Audit(program, scouts)
    landscape = landscape_of(plan.target.tables)
    chains = int(np.clip(most / landscape.cost, _FEWEST_CHAINS, _MOST_CHAINS))
    if resolution <= min(_PROOF_PREMIUM / chains, MOST_MISSED / 2):
        return Audit(program, scouts)
    return Audit(program, scouts, restarts(landscape, program, chains, sampling.seed, deadline))


def _bounded_is_better(scouts: Scouting, program: Program, trial: Tally, total: float, draws: float) -> bool:
    """Whether so many draws from the scouts' proposal would leave a smaller error than as many from the program."""
    resolution = scouts.resolution(total) * scouts.draws / draws
    if not scouts.weight or resolution > MOST_MISSED / 2:
        return False
    if not trial.ess.min():
        return True
    parts = trial.part(slice(-program.components, None))
    means = np.log(parts.by_unit.weight / trial.draws) + parts.scale
    missed = scouts.missed(scouts.heaviest(means, total, draws), total)
    own = math.hypot(0.5 / math.sqrt(draws * trial.ess.min() / trial.draws), missed)
    other = math.hypot(0.5 * math.sqrt(scouts.square * scouts.draws / draws) / scouts.weight, resolution)
    return bool(other < own or missed > MOST_MISSED / 2)
