"""The check by a bound: draws from a proposal whose weights are at most U look for the mass that another one starves.

Under such a proposal, a region that holds a share s of the probability Z of the evidence is drawn with a chance of at
least s Z / U. So m of these scouts leave no region unseen whose share is well above U / (m Z).
"""

import math
from collections import Counter
from contextlib import closing
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.sampling.batches import Batch, largest_batch
from mcl.engines.networks.sampling.program import Program
from mcl.numerics.arrays import Floats
from mcl.runtime import thresholds
from mcl.runtime.blocks import run_blocks
from mcl.runtime.context import progress
from mcl.runtime.stopwatch import STOPWATCH

_FIRST_STREAM = 1 << 58  # no run reaches it
_LEVELS_PER_NAT = 4


class Scouting(NamedTuple):
    """Sums over scouts, whose weights are shares of U."""

    bound: float  # the logarithm of U
    draws: int
    weight: float
    square: float
    # The scouts' weight, by a component of the program that is checked and the level of its own weight there.
    levels: dict[tuple[int, int], float]

    @property
    def total(self) -> float:
        """The logarithm of the scouts' own estimate of the probability of the evidence."""
        return self.bound + math.log(self.weight / self.draws) if self.weight else -math.inf

    def resolution(self, total: float) -> float:
        """The share of a total, given as a logarithm, that one scout can stand for."""
        return math.exp(min(self.bound - max(total, self.total), 700)) / self.draws

    def missed(self, heaviest: Floats, total: float) -> float:
        """The share of the posterior where a weight would pass the heaviest of a sample, which has found `total`."""
        beyond = sum(
            weight for (part, level), weight in self.levels.items() if level / _LEVELS_PER_NAT > heaviest[part]
        )
        if not beyond:
            return 0.0
        mass = self.bound + math.log(beyond / self.draws)
        return math.exp(mass - np.logaddexp(mass, total))

    def heaviest(self, means: Floats, total: float, draws: float) -> Floats:
        """About the heaviest weight that so many draws will meet in each component, given its mean; in logarithms."""
        heaviest, hits = means.copy(), np.zeros(len(means))
        for (part, level), weight in sorted(self.levels.items(), reverse=True):
            log = level / _LEVELS_PER_NAT
            if hits[part] < 1:
                hits[part] += math.exp(
                    min(math.log(draws * weight / self.draws) + self.bound - total + means[part] - log, 0)
                )
                heaviest[part] = log if hits[part] >= 1 else heaviest[part]
        return heaviest


def scouting(bounded: Program, checked: Program, draws: int, seed: int, deadline: float) -> Scouting:
    """At least so many scouts, or as many as the time allows. `bounded` must draw all that `checked` weighs."""
    batch, cost = min(draws, largest_batch(bounded), largest_batch(checked)), bounded.cost + checked.cost
    block = batch * max(1, min(int(thresholds.BLOCK_WORK / cost / batch), math.ceil(draws / batch / 4)))
    sizes, parallel = [block] * math.ceil(draws / block), draws * cost > thresholds.BLOCK_WORK
    drawn, weight, square, levels = 0, 0.0, 0.0, Counter[tuple[int, int]]()
    with closing(run_blocks(_scout, (bounded, checked, batch), seed, sizes, _FIRST_STREAM, parallel=parallel)) as parts:
        for part in parts:
            drawn, weight, square = drawn + part.draws, weight + part.weight, square + part.square
            levels.update(part.levels)
            progress("looking for what the sample may miss", min(drawn / draws, 1))
            if STOPWATCH.now() > deadline:
                break
    return Scouting(bounded.constant, drawn, weight, square, dict(levels))


def _scout(job: tuple[Program, Program, int], size: int, random: np.random.Generator) -> Scouting:
    bounded, checked, count = job
    scouts, judge = (Batch(program, count, "independent", random, size * program.cost) for program in job[:2])
    variables = checked.weighed
    columns = [bounded.columns[variable] for variable in variables]
    weights, logs = np.empty(size), np.empty((checked.components, size))
    for start in range(0, size, count):
        scouts.draw()
        weights[start : start + count] = scouts.weights[-1] * math.exp(scouts.scales[-1])
        logs[:, start : start + count] = judge.weigh(variables, scouts.states[columns])
    levels: dict[tuple[int, int], float] = {}
    for part, own in enumerate(logs):
        alive = (weights > 0) & (own > -np.inf)
        # Rounding must not lift a weight that was drawn to a level above itself.
        found, where = np.unique(np.floor(own[alive] * _LEVELS_PER_NAT - 1e-6), return_inverse=True)
        levels |= {
            (part, int(level)): float(w) for level, w in zip(found, np.bincount(where, weights[alive]), strict=True)
        }
    return Scouting(bounded.constant, size, float(weights.sum()), float(weights @ weights), levels)
