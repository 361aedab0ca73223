"""In which closed class a chain ends, and after how many steps."""

from typing import NamedTuple

import numpy as np

from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.matvec import probability_into, start_mass, vecmat
from mcl.engines.chains.solve.system import Solver
from mcl.engines.chains.structure import closed_classes
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import indicator, narrowed, over, plus, positive, rearranged, short_of_one, where
from mcl.numerics.checks import require_agreement
from mcl.numerics.wide import Numbers
from mcl.runtime.context import limits, progress


class Absorption(NamedTuple):
    probability: Answer
    steps: Numbers  # the mean, given that end; nan for an end that cannot happen


def absorb(chain: Chain, start: Start) -> Absorption:
    solver, (chances, steps) = _endings(chain, start, moments=2)
    means = where(positive(chances), over(steps, chances), np.nan)
    return Absorption(solver.answer(_normalized(chances, solver), 3), narrowed(means))


def ending_chances(chain: Chain, start: Start) -> Answer:
    """The probabilities alone."""
    solver, (chances,) = _endings(chain, start, moments=1)
    return solver.answer(_normalized(chances, solver), 2)


def _normalized(chances: Numbers, solver: Solver) -> Numbers:
    """An only end gets exactly 1, and no other does."""
    totals = chances.sum(axis=1)[:, None]
    require_agreement(totals, 1, "the chances of the closed classes do not total 1", solver.error(1))
    return short_of_one(over(chances, totals), positive(chances).sum(axis=1)[:, None] > 1)


def _endings(chain: Chain, start: Start, moments: int) -> tuple[Solver, list[Numbers]]:
    """P(end), and then E[steps; end]: solved start by start, or class by class if the classes are fewer."""
    ends = closed_classes(chain)
    limits().check("result", start.count * len(ends), "an answer for each start and closed class")
    solver = Solver(chain, ends.of_state < 0, solves=min(start.count, len(ends)))

    def from_one_start(which: int) -> list[Numbers]:
        mass = start_mass(chain, start, which)
        visits = solver.left(mass)
        arrivals = [plus(mass, vecmat(chain, visits, ~solver.inside))]
        if moments > 1:
            arrivals.append(vecmat(chain, solver.left(visits), ~solver.inside))
        return [ends.totals(each) for each in arrivals]

    def to_one_class(which: int) -> list[Numbers]:
        end = ends.of_state == which
        chance = solver.right(probability_into(chain, end))
        values = [plus(chance, indicator(end, chance))]
        if moments > 1:
            values.append(solver.right(chance))
        return [each[start.states] for each in values]

    by_start = start.count <= len(ends)
    found, count = [], min(start.count, len(ends))
    for which in range(count):
        progress("solving", which / count)
        found.append(from_one_start(which) if by_start else to_one_class(which))
    return solver, [rearranged(np.vstack if by_start else np.column_stack, lines) for lines in zip(*found, strict=True)]
