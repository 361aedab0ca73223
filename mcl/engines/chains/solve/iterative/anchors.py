"""Finding often-visited states. A path soon comes back to one, so iteration with such a state taken out is quick."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain
from mcl.engines.chains.matvec import leaving_chances
from mcl.engines.chains.solve.iterative.bicgstab import Stalled
from mcl.engines.chains.solve.iterative.equations import Equations
from mcl.engines.chains.solve.iterative.excursions import Excursions
from mcl.engines.chains.structure import Groups, components
from mcl.numerics.arithmetic import over, plus, times
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import Wide, as_floats
from mcl.runtime.context import progress

LIFETIME = 1e11  # jumps after which a path is stopped in the search for traps, on average
TRAPPED = 1e9  # jumps for each state of a set, and so for each path that starts there, that make it a trap
BUSY = 1e4  # crossings of a link that keep its ends in one trap
MOST_SWEEPS = 100


def traps(excursions: Excursions) -> Ints:
    """The busiest state of each set that is almost never left, the fullest first. A search that stalls finds none."""
    rows = excursions.rows
    leaving = plus(leaving_chances(Chain(rows)), excursions.leak)
    states, leak = excursions.in_order(excursions.inside), plus(excursions.leak, times(leaving, 1 / LIFETIME))
    jumps = np.zeros(rows.size)
    with suppress(Stalled), np.errstate(all="ignore"):
        jumps[states] = replace(excursions, leak=leak).rough_jumps(states)
    sources = rows.sources()
    busy = np.flatnonzero(as_floats(times(over(rows.data, leaving[sources]), jumps[sources])) > BUSY)
    component, _ = components(CsrMatrix.from_edges(rows.size, sources[busy], rows.indices[busy]), excursions.inside)
    sizes, totals = np.bincount(component + 1), np.bincount(component + 1, jumps)
    found = _highest(Groups(component + 1, totals > TRAPPED * sizes), jumps)
    return found[np.argsort(-totals[component[found] + 1], kind="stable")]


def busiest(rows: CsrMatrix, ends: Groups) -> Ints:
    """A state of each closed class at which mass gathers, by sweeps that go on while it drains from anywhere."""
    states = np.sort(ends.members[np.repeat(np.diff(ends.bounds) > 1, np.diff(ends.bounds))])
    equations, flows = Equations(rows, np.zeros(rows.size), states, left=True), np.zeros(rows.size)
    scaled, nothing = equations.flat(np.ones(len(states))), np.zeros(len(states))
    mass = scaled.first
    for _ in range(MOST_SWEEPS // 4):
        progress("finding a busy state")
        mass, earlier = scaled.matrix.smoothed(nothing, mass, 4), mass
        if (mass / mass.sum() >= earlier / earlier.sum() / 2).all() and earlier is not scaled.first:
            break
    flows[states] = (Wide(mass, scaled.units) * equations.leaving).floats()
    return _highest(ends, flows)


def _highest(groups: Groups, heights: Floats) -> Ints:
    if not len(groups):
        return groups.members
    heights = heights[groups.members]
    best = np.flatnonzero(
        heights == np.repeat(np.maximum.reduceat(heights, groups.bounds[:-1]), np.diff(groups.bounds))
    )
    return np.asarray(groups.members[best[np.searchsorted(best, groups.bounds[:-1])]])
