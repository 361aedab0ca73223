"""Choosing a proposal, by counting operations and running pilots, and remembering what was built."""

import math
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from mcl.engines.networks.network import Finding, Network
from mcl.engines.networks.problem import minimal_conflict
from mcl.engines.networks.sampling.bounding import Effort, tightest
from mcl.engines.networks.sampling.bucket_proposal import bucket_proposal
from mcl.engines.networks.sampling.program import Program, program_of
from mcl.engines.networks.sampling.proposal import Proposal
from mcl.engines.networks.sampling.tallying import PILOT_DRAWS, Question, expected_draws, pilot
from mcl.engines.networks.sampling.target import Target, target_of, weighting_proposal
from mcl.engines.networks.sampling.tree_proposal import LEAVES, PRUNE, tree_proposal
from mcl.errors import MclError
from mcl.numerics.answer import Sampling
from mcl.numerics.arrays import Bools
from mcl.runtime import thresholds
from mcl.runtime.caches import RecentCache
from mcl.runtime.context import limits
from mcl.runtime.stopwatch import STOPWATCH

Built = TypeVar("Built")

CELL_COST = 3.0  # of building one cell, in variable-draws
BUILDING_SHARE = 0.4  # the most of a run's operations that go into the proposal
GROWTH = 6  # in cells, from one proposal to the next
_LATEST = 0.7  # the share of `seconds` after which a proposal is finished roughly
_THINNED_COST = 5  # of a bucket that is too large, beside one that just fits
_REMEMBERED = 24


class Impossible(Exception):
    """The findings are proved to have probability 0."""


class ProposalPlanner:
    """The target of one question, and the proposals for it. Raises Impossible wherever that comes to light."""

    def __init__(self, network: Network, evidence: Sequence[Finding], nodes: Sequence[int] | None, plain: bool) -> None:
        self._memory: RecentCache[Hashable, Any] = network.remember(
            "sampling", lambda: RecentCache(_REMEMBERED, thresholds.MOST_CELLS)
        )
        findings = tuple((found.node, found.intervention, found.likelihood.tobytes()) for found in evidence)
        self._key = (findings, None if nodes is None else tuple(nodes), plain, limits().cells)
        self.network, self.evidence, self.plain, self._deadline = network, evidence, plain, math.inf
        target = self._recall("target", lambda: target_of(network, evidence, nodes, plain))
        if target is None or any(table.logs.max() == -np.inf for table in target.tables):
            raise Impossible
        self.target: Target = target

    def possible(self, node: int) -> Bools:
        """Which of a node's states the target has."""
        return self.target.possible[self.network.offsets[node] : self.network.offsets[node + 1]]

    def none_found(self, draws: int) -> MclError:
        """The error for a run in which every draw died."""
        if refuted(self.network, self.evidence):
            return impossible_error(self.network, self.evidence)
        return MclError(
            f"no configuration that agrees with the findings was found in {draws:,} draws",
            "they may be merely unlikely: draw more, or use antithetic without plain=true, leaves= or prune=",
        )

    def program(self, sampling: Sampling, started: float, tallied: Sequence[int], watched: Sequence[int]) -> Program:
        """The program for a run that began at `started`."""
        target, seconds = self.target, math.inf if sampling.seconds is None else sampling.seconds
        self._deadline = started + seconds * _LATEST

        if sampling.method == "weighting":
            return self.laid_out(self._weighting(), tallied, watched)
        if sampling.plain or sampling.prune is not None:
            shrinking = sampling.leaves or LEAVES, PRUNE if sampling.prune is None else sampling.prune
            trees = partial(tree_proposal, target.tables, target.sizes, target.order, *shrinking, self._deadline)
            return self.laid_out(self._named(shrinking, lambda: target.completed(trees())), tallied, watched)
        proposal = self.proposal(sampling.leaves, is_asked=True) if sampling.leaves else self._grown(sampling)
        return self.laid_out(proposal, tallied, watched)

    def laid_out(self, proposal: Proposal, tallied: Sequence[int], watched: Sequence[int]) -> Program:
        key = (proposal.name, tuple(tallied), tuple(watched))
        return self._recall(key, lambda: program_of(self.target, proposal, tallied, watched, self.plain))

    def proposal(self, leaves: float, is_asked: bool = False) -> Proposal:
        target = self.target

        def build() -> Proposal:
            tables, beliefs = target.balanced if leaves < target.messages.max(initial=0) else (target.tables, {})
            return target.completed(
                bucket_proposal(tables, target.sizes, target.order, beliefs, leaves, self._deadline, is_asked)
            )

        return self._named(("buckets", leaves, is_asked), build)

    def bounded(self, total: float, effort: Effort, deadline: float = math.inf) -> Proposal:
        """A proposal under which no weight passes exp(constant). `total` is the logarithm of a guess at their mean."""
        affordable = min(BUILDING_SHARE * effort.most / CELL_COST, 10 * effort.price)
        if self.leaves_within(max(thresholds.FREE_CELLS, affordable)) == math.inf:
            return self.proposal(math.inf)
        name = ("bounded", total, effort)
        mini_buckets = self._named(name, lambda: tightest(self.target, total, effort, deadline))
        return min(mini_buckets, self._weighting(), key=lambda proposal: proposal.constant)

    def _weighting(self) -> Proposal:
        return self._named("weighting", lambda: weighting_proposal(self.target))

    def _named(self, name: Hashable, build: Callable[[], Proposal]) -> Proposal:
        def built() -> Proposal:
            proposal = build()._replace(name=name)
            if proposal.hurried:  # It serves this question alone, and so does whatever is built from it.
                self._memory = self._memory.copy()
            return proposal

        proposal = self._recall(name, built)
        if proposal.constant == -math.inf:  # No approximation turns a positive value into 0, so this is a proof.
            raise Impossible
        return proposal

    def leaves_within(self, cells: float) -> float:
        """The largest limit on a message under which a proposal takes about so many cells; inf if all is exact."""
        messages, sizes = self.target.messages, self.target.sizes[self.target.order]
        cells = min(cells, thresholds.MOST_CELLS, limits().cells / 3)

        def cost(leaves: float) -> float:
            return float((np.minimum(messages, leaves * _THINNED_COST) * sizes).sum())

        if cost(math.inf) <= cells:
            return math.inf
        leaves = 4
        while cost(2 * leaves) <= cells:
            leaves *= 2
        return leaves

    def _grown(self, sampling: Sampling) -> Proposal:
        """Grow the proposal while the draws that uneven weights waste are worth more than the next one."""
        cost = 1.0 + np.count_nonzero(self.target.sizes > 1)
        budget = expected_draws(sampling, cost) * cost / CELL_COST
        timed = sampling.seconds is not None
        ceiling = (
            max(thresholds.FREE_CELLS, min(BUILDING_SHARE * budget, thresholds.MOST_CELLS))
            if timed
            else thresholds.MOST_CELLS
        )
        cells = max(thresholds.FREE_CELLS, min(BUILDING_SHARE * budget, thresholds.MOST_CELLS) / GROWTH)
        if self.leaves_within(min(2 * cells, ceiling)) == math.inf:
            return self.proposal(math.inf)
        best = self.proposal(self.leaves_within(cells))
        efficiency = self._efficiency(best)
        while 2 * cells <= ceiling and STOPWATCH.now() < self._deadline:
            cells = min(GROWTH * cells, ceiling)
            # In a fixed time, the waste is a share of the budget. Otherwise it is what making it good would take.
            if cells > budget * (1 - efficiency) / (1 if timed else max(efficiency, 1e-9)):
                break
            found = self._efficiency(larger := self.proposal(self.leaves_within(cells)))
            # Pilots flatter a poor proposal, whose heaviest weights they miss, so a larger one need not quite match.
            if found >= efficiency / 2:
                best, efficiency = larger, found
        return best

    def _efficiency(self, proposal: Proposal) -> float:
        def measure() -> float:
            if proposal.exact:
                return 1.0
            return float(pilot(Question(program_of(self.target, proposal)), PILOT_DRAWS).ess.min()) / PILOT_DRAWS

        return self._recall((proposal.name, "efficiency"), measure)

    def _recall(self, name: Hashable, build: Callable[[], Built]) -> Built:
        """Build something, unless it is among the latest that were built for this network."""
        key = (self._key, name)
        built: Built = self._memory.get(key) or build()
        self._memory.put(key, built, getattr(built, "cells", 0))
        return built


def refuted(network: Network, evidence: Sequence[Finding]) -> bool:
    """Whether a cheap elimination proves the findings impossible."""
    try:
        plan = ProposalPlanner(network, evidence, (), plain=False)
        plan.proposal(plan.leaves_within(thresholds.FREE_CELLS))
    except Impossible:
        return True
    return False


def impossible_error(network: Network, evidence: Sequence[Finding]) -> MclError:
    return minimal_conflict(network, evidence, lambda findings: refuted(network, findings))
