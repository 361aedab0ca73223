"""Which observation is one step after which: by their times, or by the order of their rows."""

from typing import NamedTuple

import numpy as np

from mcl.data.faults import Fault
from mcl.data.times import Times
from mcl.engines.learning.options import Step
from mcl.engines.learning.sequences import Sequences
from mcl.engines.learning.spacing import spacing_of, step_later
from mcl.engines.learning.time_columns import TimeColumn
from mcl.errors import MclError, counted
from mcl.numerics.arrays import Bools, Ints
from mcl.runtime.context import note, progress

_MANY_TIES = 1 / 3  # of the pairs of neighbours. Two sequences that are taken for one have a half.


class Steps(NamedTuple):
    """Observations, sequence by sequence and in order."""

    places: Ints  # of each among those of the source
    groups: Ints
    following: Ints  # for each, the place here of the one a step later, or -1


def steps_of(sequences: Sequences, states: Ints, step: Step | None, source: str) -> Steps:
    """`states` has the state of each observation, or -1 where it is missing."""
    progress("ordering the observations")
    if sequences.time:
        return _by_time(sequences, sequences.time, states, step, source)
    places = _stable_order(sequences.groups)
    groups = sequences.groups[places]
    _require_order(sequences, places, groups)
    if step and (step.unit not in ("", "row") or step.size.denominator > 1):
        raise MclError("with no time=, a step is a whole number of rows", "name the column of times with time=")
    return Steps(places, groups, _rows_later(groups, int(step.size) if step else 1))


def _stable_order(keys: Ints) -> Ints:
    """For keys from 0 up. To sort them with their places in the low bits is several times quicker than argsort."""
    if (keys[1:] >= keys[:-1]).all():
        return np.arange(len(keys))
    bits = len(keys).bit_length()
    if int(keys.max()) >> (63 - bits):
        return np.argsort(keys, kind="stable")
    packed = np.left_shift(keys, bits, dtype=np.int64)
    packed |= np.arange(len(keys))
    packed.sort()
    packed &= (1 << bits) - 1
    return packed


def _are_many(ties: Bools, are_joined: Bools) -> bool:
    return bool(ties.sum() >= _MANY_TIES * are_joined.sum())


def _rows_later(groups: Ints, lag: int) -> Ints:
    following = np.full(len(groups), -1)
    if lag < len(groups):
        following[:-lag] = np.where(groups[lag:] == groups[:-lag], np.arange(lag, len(groups)), -1)
    return following


# ---- In the order of the rows


def _require_order(sequences: Sequences, places: Ints, groups: Ints) -> None:
    """Refuse rows that a column of times shows not to be one step after another."""
    faults: list[tuple[bool, Fault]] = []
    is_vouched_for = False
    for column in sequences.unnamed_times:
        found = [_disorder(column.name, times, sequences, places, groups) for times in column.readings]
        is_dated = column.readings[0].is_dated
        if None in found:
            is_vouched_for |= is_dated and column.readings[0].ranks.min() >= 0
        elif found[0]:
            falls, fault = found[0]
            faults.append((is_dated and falls, fault))
    # Beside dates that are in order, a year, a month or a date of birth may repeat.
    for is_decisive, fault in sorted(faults, key=lambda each: not each[0]):
        if is_decisive or not is_vouched_for:
            raise fault


def _disorder(name: str, times: Times, sequences: Sequences, places: Ints, groups: Ints) -> tuple[bool, Fault] | None:
    """What is wrong, if anything, and whether it is that the times fall."""
    ranks = times.ranks[places]
    if ranks.min() < 0:
        places, groups, ranks = places[ranks >= 0], groups[ranks >= 0], ranks[ranks >= 0]
    spacing = spacing_of(times._replace(ranks=ranks), groups)
    falls, ties = (spacing.are_joined & found for found in (ranks[1:] < ranks[:-1], ranks[1:] == ranks[:-1]))
    gap = None if falls.any() else spacing.regular_gap
    by = f"add time={name}, and by= with any column that tells sequences apart"
    if falls.any():
        found, what, advice = falls, "goes back here", f"to sort the rows by it, {by}"
    elif ties.any() and (gap or _are_many(ties, spacing.are_joined)):
        found, what, advice = ties, "repeats here", f"if it says when each row was observed, {by}"
    elif gap and (found := spacing.longer_than(gap)).any():
        what, advice = (
            f"skips a step of {spacing.text(gap)} here",
            f"to count only pairs that far apart, add time={name}",
        )
    else:
        return None
    advice += "; if each row is one step after the one above, add time=false"
    return bool(falls.any()), Fault(f"{name} {what}", advice, sequences.line(int(places[found.argmax() + 1])))


# ---- In the order of time


def _by_time(sequences: Sequences, column: TimeColumn, states: Ints, step: Step | None, source: str) -> Steps:
    (times,) = column.readings
    places = _time_order(sequences, column, states)
    groups, times = sequences.groups[places], times._replace(ranks=times.ranks[places])
    for at in np.flatnonzero((groups[1:] == groups[:-1]) & (places[1:] < places[:-1]))[:1] if times.wraps else ():
        message = f"{column.name} has no year, so this row could come before those above it, or after them"
        raise Fault(
            message, "give whole dates; or, if the rows are in order, add time=false", sequences.line(int(places[at]))
        )
    spacing = spacing_of(times, groups, allows_months=not step or step.unit == "month")
    ties = spacing.are_joined & (times.ranks[1:] == times.ranks[:-1])
    gap = None if step else spacing.regular_gap
    if (step and step.unit == "row") or not (step or gap):
        if ties.any():
            _allow_ties(sequences, column, states, places, ties, is_asked=bool(step), source=source)
        if not step:
            note(f"{source}: the gaps in {column.name} are uneven, so each row is a step; step= counts one gap alone")
        return Steps(places, groups, _rows_later(groups, int(step.size) if step else 1))
    if ties.any():
        for at in np.flatnonzero(
            ties if _are_many(ties, spacing.are_joined) else ties & (np.diff(states[places]) != 0)
        )[:1]:
            raise _clash(sequences, column, places, at)
        note(f"{source}: repeats of a {column.name} and its state are left out: {np.count_nonzero(ties):,}")
        kept = np.append(True, ~ties)
        places, groups, times = places[kept], groups[kept], times._replace(ranks=times.ranks[kept])
        spacing = spacing_of(times, groups, spacing.in_months)
    if gap:
        holes = spacing.longer_than(gap)
        if count := np.count_nonzero(holes):
            left_out = (
                f"{counted(int(count), 'longer gap')} in {column.name} {'is' if count == 1 else 'are'} not counted"
            )
            note(f"{source}: a step is {spacing.text(gap)}, so {left_out}")
        return Steps(
            places, groups, np.append(np.where(spacing.are_joined & ~holes, np.arange(1, len(places)), -1), -1)
        )
    assert step
    following = step_later(spacing, groups, step, column.name)
    if 0 < 2 * (count := np.count_nonzero(following >= 0)) < np.count_nonzero(spacing.are_joined):
        note(f"{source}: only {count:,} of {counted(len(places), 'observation')} have another one step later")
    return Steps(places, groups, following)


def _time_order(sequences: Sequences, column: TimeColumn, states: Ints) -> Ints:
    (times,) = column.readings
    keys = sequences.groups.astype(np.int64) * len(times.ticks) + times.ranks
    if times.ranks.min() >= 0:
        return _stable_order(keys)
    for at in np.flatnonzero((times.ranks < 0) & (states >= 0))[:1]:
        raise Fault(f"this row has no {column.name}, so its place is not known", line=sequences.line(int(at)))
    kept = np.flatnonzero(times.ranks >= 0)
    return kept[_stable_order(keys[kept])]


def _allow_ties(
    sequences: Sequences, column: TimeColumn, states: Ints, places: Ints, ties: Bools, is_asked: bool, source: str
) -> None:
    """Rows at one time keep their order, if they are few and their sequence was in order."""
    clashes = ties & (np.diff(states[places]) != 0)
    groups = sequences.groups[places]
    are_joined = groups[1:] == groups[:-1]
    was_unsorted = np.isin(groups[1:], groups[1:][are_joined & (places[1:] < places[:-1])])
    doubtful = ties if _are_many(ties, are_joined) else clashes & was_unsorted
    for at in () if is_asked else np.flatnonzero(doubtful)[:1]:
        raise _clash(sequences, column, places, at)
    if count := np.count_nonzero(clashes):
        note(f"{source}: rows with the same {column.name} keep their order, in {counted(int(count), 'place')}")


def _clash(sequences: Sequences, column: TimeColumn, places: Ints, at: int) -> Fault:
    return Fault(
        f"this row has the same {column.name} as {sequences.unit} {sequences.line(int(places[at]))}",
        "if a column tells their sequences apart, name it with by=; if each is a step, in the order given, "
        "add step=row; if one repeats the other, drop it",
        sequences.line(int(places[at + 1])),
    )
