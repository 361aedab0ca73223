"""One step of a chain, backward over values and forward over mass, in any number type."""

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.engines.chains.chain import Chain, Start
from mcl.numerics.arithmetic import indicator, plus, positive, scattered, summed, times, where
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.wide import Numbers, as_floats, sum_by


def select_rows(rows: CsrMatrix, states: Ints) -> CsrMatrix:
    """The rows of some ascending states."""
    if len(states) == rows.size:
        return rows
    lengths = rows.indptr[states + 1] - rows.indptr[states]
    indptr = np.append(0, np.cumsum(lengths))
    entries = np.arange(indptr[-1]) + np.repeat(rows.indptr[states] - indptr[:-1], lengths)
    return CsrMatrix(indptr, rows.indices[entries], rows.data[entries])


def _entries_into(rows: CsrMatrix, mask: Bools) -> tuple[Ints, Ints]:
    """The entries whose column is in a set, and their rows."""
    entries = np.flatnonzero(mask.take(rows.indices) if mask.any() else [])
    return entries, np.searchsorted(rows.indptr, entries, side="right") - 1


def links_into(rows: CsrMatrix, mask: Bools) -> Numbers:
    """Each row's total over the columns in a set."""
    entries, sources = _entries_into(rows, mask)
    return sum_by(sources, rows.data[entries], rows.size)


def probability_into(chain: Chain, mask: Bools) -> Numbers:
    """From each state, the probability that the next is in a set."""
    linked = links_into(chain.rows, mask)
    if chain.jump is None:
        return linked
    return plus(linked, times(chain.jump.chance, summed(chain.jump.target[mask])))


def leaving_chances(chain: Chain) -> Numbers:
    """1 − P(i, i), without the subtraction."""
    rows = chain.rows
    linked = rows._replace(data=where(rows.indices != rows.sources(), rows.data, 0)).totals()
    if chain.jump is None:
        return linked
    chance, target = chain.jump
    likely = as_floats(target) > 0.6  # at most one state, and the only one for which the difference could cancel
    return plus(linked, times(chance, where(likely, summed(where(~likely, target, 0)), summed(target) - target)))


def matvec(chain: Chain, values: Numbers, states: Ints | None = None) -> Numbers:
    """From each state, or those given, the mean value of the next."""
    rows = chain.rows if states is None else select_rows(chain.rows, states)
    linked = rows._replace(data=times(rows.data, values[rows.indices])).totals()
    if chain.jump is None:
        return linked
    chance = chain.jump.chance if states is None else chain.jump.chance[states]
    return plus(linked, times(chance, summed(times(chain.jump.target, values))))


def vecmat(chain: Chain, mass: Numbers, within: Bools | None = None) -> Numbers:
    """Where some mass is one step later. Given a set, only the entries within it mean anything."""
    if within is None:
        states = np.flatnonzero(positive(mass))
        rows = select_rows(chain.rows, states)
        targets, flows = rows.indices, times(rows.data, mass[states][rows.sources()])
    else:
        entries, sources = _entries_into(chain.rows, within)
        targets, flows = chain.rows.indices[entries], times(chain.rows.data[entries], mass[sources])
    linked = sum_by(targets, flows, len(chain))
    if chain.jump is None:
        return linked
    return plus(linked, times(chain.jump.target, summed(times(chain.jump.chance, mass))))


def start_mass(chain: Chain, start: Start, which: int) -> Numbers:
    """One of a start's distributions, over all the states."""
    if start.weights is None:
        return indicator(np.arange(len(chain)) == start.states[which], chain.rows.data)
    return scattered(start.weights, start.states, len(chain))


def mean_over_start(start: Start, values: Numbers) -> Numbers:
    """One row for each answer that a start asks for, from one row for each of its states."""
    if start.weights is None:
        return values
    return summed(times(start.weights if len(values.shape) == 1 else start.weights[:, None], values))
