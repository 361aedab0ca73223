"""How far apart the observations of a sequence are, in numbers, in days or in the calendar's months."""

from typing import NamedTuple

import numpy as np

from mcl.core.labels import label_of
from mcl.data.columns import ranked
from mcl.data.dates import DAY, DURATIONS, SECOND
from mcl.data.times import Times
from mcl.engines.learning.options import Step
from mcl.errors import MclError, counted
from mcl.numerics.arrays import Bools, Ints

_TURN_OF_MONTH = 4  # days in which a month's first, or its last, working day lies


class Spacing(NamedTuple):
    """The gaps between neighbours, in the unit in which they are regular, if there is one."""

    times: Times  # of the observations in order
    gaps: Ints  # from each to the next, in ticks
    are_joined: Bools  # whether the next is in the same sequence
    in_months: bool = False  # whether that is what the ticks count

    @property
    def regular_gap(self) -> int | None:
        """The commonest gap, if it is also the smallest and divides all the others."""
        gaps, slack = self.gaps[self.are_joined & (self.gaps != 0)], self.times.slack
        if not len(gaps) or (least := int(gaps.min())) <= 1000 * slack:
            return None
        if is_commonest := 2 * np.count_nonzero(gaps == least) > len(gaps):  # as is usual
            gaps = gaps[gaps != least]
        multiples = (gaps + least // 2) // least
        if (np.abs(gaps - multiples * least) > slack * (multiples + 1)).any():
            return None
        return least if is_commonest or np.bincount(ranked(multiples)[1]).argmax() == 0 else None

    def longer_than(self, gap: int) -> Bools:
        return self.are_joined & (self.gaps > gap + 2 * self.times.slack)

    def text(self, gap: int) -> str:
        """Such as `1 day` or `0.5`."""
        if self.times.per_unit:
            return f"{float(gap / self.times.per_unit):.10g}"
        units = {"year": 12, "month": 1} if self.in_months else DURATIONS
        unit = next((name for name, size in units.items() if gap % size == 0), None)
        return counted(gap // units[unit], unit) if unit else f"{label_of(gap / SECOND)} seconds"


def spacing_of(times: Times, groups: Ints, allows_months: bool = True) -> Spacing:
    """Months differ in length, so dates that are all whole months apart are counted in months."""
    are_joined = groups[1:] == groups[:-1]
    gaps = np.diff(times.ticks[times.ranks])
    spacing = Spacing(times, gaps, are_joined)
    moves = are_joined & (gaps != 0)
    if not (allows_months and times.is_dated) or np.abs(gaps[moves]).min(initial=99 * DAY) < 24 * DAY:
        return spacing
    months, days, days_left = _calendar(times.ticks)
    before, after = times.ranks[:-1][moves], times.ranks[1:][moves]
    are_aligned = days[before] == days[after]
    for distance in (days, days_left):
        are_aligned |= np.maximum(distance[before], distance[after]) < _TURN_OF_MONTH
    if not are_aligned.all():
        return spacing
    return Spacing(times._replace(ticks=months), np.diff(months[times.ranks]), are_joined, in_months=True)


def _calendar(ticks: Ints) -> tuple[Ints, Ints, Ints]:
    """Of each date: its month, counted from 1970, and the days before it and after it in that month."""
    days = ticks.astype("datetime64[us]").astype("datetime64[D]")
    months = days.astype("datetime64[M]")
    return months.astype(np.int64), (days - months).astype(np.int64), (months + 1 - days).astype(np.int64) - 1


def step_later(spacing: Spacing, groups: Ints, step: Step, name: str) -> Ints:
    """For each observation, the place of the one in its sequence that is just a step later, or -1."""
    following = np.full(len(groups), -1)
    for targets in _ticks_later(spacing, step, name):
        following = np.where(following < 0, _found_at(spacing.times, groups, targets), following)
    return following


def _ticks_later(spacing: Spacing, step: Step, name: str) -> list[Ints]:
    """For each distinct time, the one a step later. A second array has another, to try if there is none then."""
    times, size = spacing.times, step.size
    if times.per_unit and step.unit:
        raise MclError(f"{name} holds numbers, not dates", "give the step as a number, such as step=1")
    if times.is_dated and not step.unit:
        if np.ptp(times.ticks % DAY):
            raise MclError(f"{name} holds times of day, so a step needs a unit", f'write step="{label_of(size)} hours"')
        size *= DAY
    if step.unit == "month" and not spacing.in_months:
        months, days, days_left = _calendar(times.ticks)
        first, beyond = ((months + int(size) + n).astype("datetime64[M]").astype("datetime64[D]") for n in (0, 1))
        length, start = (beyond - first).astype(np.int64), first.astype(np.int64) * DAY + times.ticks % DAY
        never = np.iinfo(np.int64).min // 2
        same_day = np.where(days < length, start + days * DAY, never)
        return [same_day, np.where(days_left == 0, start + (length - 1) * DAY, never)]
    ticks = size * (times.per_unit or 1)
    is_possible = (ticks.denominator == 1 or times.slack) and 2 * times.slack < ticks < 2**62
    return [times.ticks + round(ticks)] if is_possible else []


def _found_at(times: Times, groups: Ints, targets: Ints) -> Ints:
    """For each observation, the place of the one in its sequence that is at its time's target, or -1."""
    low = np.searchsorted(times.ticks, targets - times.slack)
    high = np.searchsorted(times.ticks, targets + times.slack, side="right")
    offsets = groups.astype(np.int64) * len(times.ticks)
    keys = np.append(offsets + times.ranks, np.iinfo(np.int64).max)
    found = np.searchsorted(keys, offsets + low[times.ranks])
    return np.where(keys[found] < offsets + high[times.ranks], found, -1)
