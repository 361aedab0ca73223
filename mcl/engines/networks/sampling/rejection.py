"""Unweighted draws from the posterior: from an exact proposal, or by rejection under a proved bound on the weight."""

import math
from contextlib import closing
from itertools import repeat

import numpy as np

from mcl.engines.networks.sampling.batches import Batch, largest_batch
from mcl.engines.networks.sampling.bounding import Effort
from mcl.engines.networks.sampling.planning import ProposalPlanner
from mcl.engines.networks.sampling.program import Program
from mcl.engines.networks.sampling.tallying import pilot_total
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.estimates import MOST_DEAD_DRAWS
from mcl.runtime import thresholds
from mcl.runtime.blocks import run_blocks
from mcl.runtime.context import limits, progress


def accepted_states(plan: ProposalPlanner, count: int, seed: int) -> Ints:
    """`count` rows of every variable's state, numbered among its possible ones."""
    program, rate = _bounded_program(plan, count)
    if rate:
        instead = "posterior and prob, which weigh their draws, need far less"
        limits().check("operations", count / rate * program.cost, "drawing unweighted cases by rejection", instead)
    block = max(1, math.ceil(min(thresholds.BLOCK_WORK / program.cost, count / rate if rate else math.inf)))
    states, variables = np.zeros((count, len(plan.target.sizes)), np.int64), list(program.columns)
    filled = drawn = 0
    with closing(run_blocks(_accepted, program, seed, repeat(block), parallel=block * rate < count)) as blocks:
        while filled < count:
            progress("drawing cases", filled / count)
            rows = next(blocks)[: count - filled]
            states[filled : filled + len(rows), variables] = rows
            filled, drawn = filled + len(rows), drawn + block
            if not filled and drawn * (rate or 1) > MOST_DEAD_DRAWS:
                raise plan.none_found(drawn)
    return states


def _bounded_program(plan: ProposalPlanner, count: int) -> tuple[Program, float]:
    """A program whose weights are at most exp(constant), and the share of its draws that would be accepted."""
    everything = range(len(plan.target.sizes))
    first = plan.laid_out(plan.proposal(plan.leaves_within(thresholds.FREE_CELLS)), (), everything)
    if not first.components:
        return first._replace(constant=0.0), 1.0
    total, price = pilot_total(first), count * first.cost
    proposal = plan.bounded(
        total, Effort(thresholds.MOST_CHECKING, price, math.log(max(limits().operations / price, 1)))
    )
    program = plan.laid_out(proposal, (), everything)
    total = max(total, pilot_total(program))
    rate = math.exp(np.clip(total - proposal.constant, -600, 0)) if total > -math.inf else 0.0
    return program._replace(constant=program.constant - proposal.constant), rate


def _accepted(program: Program, size: int, random: np.random.Generator) -> Array:
    batch = Batch(program, min(size, largest_batch(program)), "independent", random, size * program.cost)
    kept = []
    for _ in range(0, size, batch.count):
        batch.draw()
        chance = batch.weights[-1] * math.exp(program.constant + batch.scales[-1]) if program.components else 1
        kept.append(batch.states[1:].T[random.random(batch.count) < chance])
    return np.concatenate(kept)
