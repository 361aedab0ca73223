"""`reachable`: the states that a start can reach, found a whole frontier at a time."""

from collections.abc import Callable

import numpy as np

from mcl.core.coding import Coding, found_among
from mcl.core.csr import CsrMatrix
from mcl.engines.chains.structure import reachable
from mcl.errors import MclError
from mcl.numerics.arrays import Array, Ints
from mcl.runtime import thresholds
from mcl.runtime.context import limits, progress

# Given ascending codes: for each transition out of them, the row of its source and the code of its target.
Successors = Callable[[Array], tuple[Ints, Array]]


class _Seen:
    """A set of codes, as sorted runs that double in length: adding n codes costs n log n in all."""

    def __init__(self) -> None:
        self.runs: list[Array] = []
        self.count = 0

    def unseen(self, codes: Array) -> Array:
        codes = _distinct(codes)
        for run in reversed(self.runs):
            codes = codes[~found_among(codes, run)[1]]
        return codes

    def add(self, codes: Array, title: str) -> None:
        self.count += len(codes)
        limits().check("states", self.count, title)
        while self.runs and len(self.runs[-1]) <= 2 * len(codes):
            codes = np.sort(np.concatenate([self.runs.pop(), codes]), kind="stable")
        if len(codes):
            self.runs.append(codes)


def _distinct(codes: Array) -> Array:
    codes = np.sort(codes, kind="stable" if codes.dtype.kind == "S" else None)  # Only integers have a faster sort.
    return codes[np.append(True, codes[1:] != codes[:-1])] if len(codes) else codes


def explore(starts: Array, successors: Successors, coding: Coding, title: str) -> Array:
    """The ascending codes of all that the starts can reach.

    A long, thin chain would take a level per state. There the next levels are guessed and evaluated together, and only
    those guesses that turn out to be reached are kept, so a wrong guess costs time and never changes the answer.
    """
    seen = _Seen()
    frontier = seen.unseen(starts)
    seen.add(frontier, title)
    trail: list[Array] = []
    levels = 0
    while len(frontier):
        progress("finding the reachable states")
        levels += 1
        trail = [*trail, frontier] if len(frontier) < thresholds.THIN_LEVEL else []
        if len(trail) >= thresholds.THIN_LEVELS:
            if coding.product <= levels * thresholds.STATES_PER_LEVEL:
                frontier, levels = _leap(frontier, coding.array(np.arange(coding.product)), successors, seen, title), 0
            else:
                frontier = _follow_pattern(trail, successors, seen, coding, title)
            trail = []
        else:
            frontier = seen.unseen(successors(frontier)[1])
            seen.add(frontier, title)
    return np.sort(np.concatenate(seen.runs), kind="stable")


def _follow_pattern(trail: list[Array], successors: Successors, seen: _Seen, coding: Coding, title: str) -> Array:
    """Repeat the last levels along the shifts of their lowest and highest codes, twice as far each time."""
    frontier, product, trail = trail[-1], coding.product, [coding.integers(level) for level in trail]
    patterns = {pattern for end in (0, -1) if (pattern := _pattern([int(level[end]) for level in trail]))}
    first, last = 1, 16
    while patterns and len(frontier):
        guesses = []
        for period, shift in patterns:
            base = np.concatenate(trail[-period:])
            turns = range(first, min(last, first + thresholds.MOST_GUESSES // len(base), product // abs(shift)) + 1)
            guesses.append((np.array(turns, dtype=base.dtype)[:, None] * shift + base).ravel())
        guessed, before = np.concatenate(guesses), seen.count
        frontier = _leap(frontier, coding.array(guessed[(guessed >= 0) & (guessed < product)]), successors, seen, title)
        if seen.count - before < max(last - first, len(guessed) // 16):
            break
        first, last = last, last + min(last, thresholds.MOST_GUESSES // sum(map(len, trail[-max(patterns)[0] :])))
    return frontier


def _pattern(codes: list[int]) -> tuple[int, int] | None:
    """The shortest period with which these codes advance by a constant shift, and that shift."""
    recent = codes[len(codes) // 4 :]
    for period in range(1, len(recent) // 2):
        shifts = {after - before for before, after in zip(recent, recent[period:], strict=False)}
        if len(shifts) == 1:
            return period, shifts.pop()
    return None


def _leap(frontier: Array, guesses: Array, successors: Successors, seen: _Seen, title: str) -> Array:
    """Go as far through the guesses as transitions lead, and return the frontier beyond them."""
    batch = _distinct(np.concatenate([frontier, seen.unseen(guesses)]))
    try:
        sources, targets = successors(batch)
    except MclError:  # The rules need not make sense in a state that is never reached.
        return frontier
    places, inside = found_among(targets, batch)
    links = CsrMatrix.from_edges(len(batch), sources[inside], places[inside])
    reached = reachable(links, np.searchsorted(batch, frontier))
    seen.add(seen.unseen(batch[reached]), title)
    frontier = seen.unseen(targets[reached[sources] & ~inside])
    seen.add(frontier, title)
    return frontier
