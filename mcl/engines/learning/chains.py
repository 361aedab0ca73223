"""A chain estimated from observed sequences, by counting their transitions."""

import math
from fractions import Fraction

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.states import States
from mcl.data.cells import plain_number
from mcl.data.columns import ranked
from mcl.data.faults import Fault
from mcl.data.table import Table
from mcl.engines.chains.chain import Chain, Fit, Start
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.engines.learning.counts import logliks, smoothed, tally
from mcl.engines.learning.options import FitOptions
from mcl.engines.learning.sequences import sequences_in
from mcl.engines.learning.states import found_states, known_states, require_clear_null
from mcl.engines.learning.steps import steps_of
from mcl.errors import LimitError, MclError, counted, listing
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import as_floats
from mcl.runtime.context import limits, note

_Z = 1.959963984540054  # the normal distribution's 97.5% point


def fit_chain(table: Table, options: FitOptions, shape: Chain | None = None) -> WeightedGraph:
    """A shape gives the states, and the transitions that are possible."""
    has_codes = any(map(plain_number, options.missing or ()))  # such as -99, which may stand for an id or a time too
    sequences = sequences_in(table.in_words() if has_codes else table, options)
    cells, weights = sequences.cells, sequences.weights
    if weights is not None:  # A state that is seen only where nothing counts is not seen.
        cells = cells._replace(codes=np.where(weights[sequences.groups] > 0, cells.codes, 0))
    if shape:
        states, seen = shape.states, known_states(cells, sequences.line, shape.states, "the shape", options)
    else:
        states, seen = found_states(cells, sequences.line, options)
    places, groups, following = steps_of(sequences, seen, options.step, table.source)
    if options.missing is None and not (shape or options.columns):
        require_clear_null(cells, places, groups, sequences.line)
    seen, choices = seen[places], len(states)
    if options.step:
        _note_early_ends(states, seen, groups, following)
    if options.order > 1:
        states, seen = _histories(states, seen, following, options)
    limits().check("states", len(states), "this chain")
    later = np.append(seen, np.int32(-1))[following]
    moves = (seen >= 0) & (later >= 0)
    if not moves.any():
        raise MclError("no observation is one step after another, so there are no transitions to count")
    counts = _counted(len(states), seen[moves], later[moves], None if weights is None else weights[groups[moves]])
    possible = shape.rows if shape else _every_move(len(states), choices) if options.prior else counts
    if (entries := _entries(possible, counts)).min() < 0:
        entry = int(entries.argmin())
        source, target = int(counts.sources()[entry]), int(counts.indices[entry])
        line = sequences.line(int(places[following[((seen == source) & (later == target)).argmax()]]))
        message = f"this is a move from {states[source]} to {states[target]}, which the shape rules out"
        raise Fault(message, "give that move a chance in the shape, or mend the data", line)
    counts = possible._replace(data=np.bincount(entries, as_floats(counts.data), len(possible.indices)))
    rows, fit = _estimate(counts, options.prior, np.diff(shape.rows.indptr) if shape else np.full(len(states), choices))
    return WeightedGraph(states, rows, start=_start(seen, groups, weights), fit=fit)


def _note_early_ends(states: States, seen: Ints, groups: Ints, following: Ints) -> None:
    """A long step misses the deaths or defaults that come sooner, if the rows stop there."""
    are_joined = groups[1:] == groups[:-1]
    if (following - np.arange(len(following))).max() <= 1:
        return
    is_followed = np.zeros(len(states) + 1, dtype=bool)
    is_followed[seen[:-1][are_joined]] = is_followed[-1] = True
    if len(ends := np.unique(seen[1:][are_joined & ~is_followed[seen[1:]]])):
        note(
            f"the rows of a sequence stop at {listing(states.texts(ends))}, so this step misses those that get there "
            "sooner, and that chance is too low; leave out step=, and ask about several steps"
        )


def _histories(states: States, seen: Ints, following: Ints, options: FitOptions) -> tuple[States, Ints]:
    """Tuples of observations, oldest first, as states; and the tuple that begins at each observation."""
    size, order = len(states), options.order
    if order * math.log2(max(size, 2)) >= 62:
        raise LimitError(f"order={order} is too high for {counted(size, 'state')}", "make it lower")
    seen, following = np.append(seen, -1).astype(np.int64), np.append(following, -1)
    codes, ends = seen, np.arange(len(seen))
    for _ in range(order - 1):
        ends = following[ends]
        codes = np.where((codes >= 0) & (seen[ends] >= 0), codes * size + seen[ends], -1)
    if options.prior:
        return States(states.variables * order), codes[:-1]
    used, places = ranked(codes)  # The last is -1, so that comes first.
    return States(states.variables * order, used[1:]), places[:-1] - 1


def _counted(size: int, sources: Ints, targets: Ints, weights: Floats | None) -> CsrMatrix:
    pairs, places = ranked(sources.astype(np.int64) * size + targets)
    return CsrMatrix.from_edges(size, pairs // size, pairs % size, tally(places, weights))


def _every_move(size: int, choices: int) -> CsrMatrix:
    """From each state to any other; from a tuple, to those that drop its oldest observation and add one."""
    limits().check("cells", size * choices, f"a prior on every move of {size:,} states", "leave out prior=")
    targets = (np.arange(size * choices) % size).astype(np.int32)
    return CsrMatrix(np.arange(size + 1) * choices, targets, np.ones(len(targets)))


def _entries(possible: CsrMatrix, counts: CsrMatrix) -> Ints:
    """For each count, its place among the possible transitions, or -1."""
    keys, wanted = (rows.sources().astype(np.int64) * rows.size + rows.indices for rows in (possible, counts))
    found = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[found] == wanted, found, -1)


def _estimate(counts: CsrMatrix, prior: Fraction, choices: Ints) -> tuple[CsrMatrix, Fit]:
    """`choices` has the number of moves that each state could make. One with a single move needs no data."""
    sources, seen = counts.sources(), as_floats(counts.data)
    weights = smoothed(seen, prior)
    weights[(choices[sources] == 1) & (weights == 0)] = 1
    kept = weights > 0
    sources, targets, seen, weights = sources[kept], counts.indices[kept], seen[kept], weights[kept]

    def by_state(numbers: Floats) -> Floats:
        return np.bincount(sources, numbers, counts.size).astype(np.float64)

    is_free, successes = choices[sources] > 1, seen + float(prior)
    low, high = np.ones((2, len(seen)))
    low[is_free], high[is_free] = wilson_interval(successes[is_free], by_state(successes)[sources][is_free])
    observations = by_state(seen)
    loglik = by_state(logliks(seen, weights / by_state(weights)[sources]))
    scores = np.stack([loglik, np.where(observations > 0, choices - 1, 0), observations], axis=1)
    whole = seen if (seen % 1).any() or seen.max() > 2**53 else seen.astype(np.int64)
    return CsrMatrix.from_edges(counts.size, sources, targets, weights), Fit(sources, targets, whole, low, high, scores)


def _start(seen: Ints, groups: Ints, weights: Floats | None) -> Start:
    """The distribution of the sequences' first observations."""
    if seen.min() < 0:
        seen, groups = seen[seen >= 0], groups[seen >= 0]
    firsts = np.append(True, groups[1:] != groups[:-1])
    counts = tally(seen[firsts], None if weights is None else weights[groups[firsts]])
    return Start(np.flatnonzero(counts), counts[counts > 0])


def wilson_interval(successes: Floats, trials: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% score interval. Unlike p ± 1.96 standard errors, it has width at 0 and 1, and stays between them."""
    failures = trials - successes
    spread = _Z * np.sqrt(successes * failures / trials + _Z**2 / 4)
    # The ends are roots of a quadratic; taking the near one from their product avoids cancellation.
    low = successes**2 / trials / (successes + _Z**2 / 2 + spread)
    high = 1 - failures**2 / trials / (failures + _Z**2 / 2 + spread)
    return low, high
