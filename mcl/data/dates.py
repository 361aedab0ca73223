"""Dates as people write them. Nothing is guessed: every format that reads all of a column is a reading of it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from itertools import product

import numpy as np

from mcl.data.columns import Cells
from mcl.numerics.arrays import Ints
from mcl.runtime.context import progress

SECOND = 10**6  # a date is a count of microseconds since 1970
DAY = 86_400 * SECOND
DURATIONS = {"week": 7 * DAY, "day": DAY, "hour": 3600 * SECOND, "minute": 60 * SECOND, "second": SECOND}

_CLOCK = re.compile(
    r"(?:^|T|,? +)(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d{1,12})?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:Z|UTC|GMT|([-+])(\d\d):?(\d\d)?)?$",
    re.IGNORECASE,
)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?Z?")
_EXTRAS = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +|(?<=\d)(?:st|nd|rd|th)\b|(?<=sep)t\b", re.I)
_QUARTER = re.compile(r"(\d{4})[-/ ]?Q([1-4])|Q([1-4])[-/ ]?(\d{4})", re.IGNORECASE)
_MONTH = re.compile(r"(\d{4})[mM](\d\d?)")  # as Stata and Eurostat write it
_WEEK = re.compile(r"\d{4}-?W\d\d")
_FIELD = re.compile(r"(\d+|[^\W\d_]+)")
_ORDERS = ("ymd", "dmy", "mdy", "ym", "my", "dm", "md", "m")
_PACKED = {8: "%Y%m%d", 6: "%Y%m"}
_LONGEST = 60  # characters


class NotADateError(Exception):
    def __init__(self, place: int) -> None:
        self.place = place  # among the words


def looks_dated(word: str) -> bool:
    """Whether some format reads it as a date with a year, or as a time of day."""
    if len(word) > _LONGEST or re.fullmatch(r"[-+\d]\d*(?:[.,]\d*)?|\d\d?-\d\d?|(?:\d\d?\.){2}\d", word):
        return False  # a number, a range such as 1-5, or a version
    day, clock = _split(word)
    return bool(clock and not day) or any(
        "%y" in form.lower() and _day(day, form) is not None for form in _formats(day)
    )


def readings(words: Sequence[str], given: str | None = None) -> dict[str, Ints]:
    """By format, the different ways to read all the words. If there is none, the error has the furthest word reached.

    A time of day may follow any format, so `given` need not describe it.
    """
    if given and (clock := re.search(r"[ T]*%[HIX]", given)):
        with suppress(NotADateError):
            return readings(words, given[: clock.start()] or None)
        return {given: _microseconds([_moment(word, given) for word in words])}
    if not given and (moments := _iso_moments(words)) is not None:
        return {"%Y-%m-%d": moments}
    parts = list(map(_split, words))
    (days, day_places), (clocks, clock_places) = (Cells.of(part[side] for part in parts).distinct() for side in (0, 1))
    if days and day_places.min() < 0:
        raise NotADateError(int(day_places.argmin()))
    times, offsets = np.array([*map(_clock, clocks), (0, 0)], dtype=np.int64)[clock_places].T
    if times.min() < 0:
        raise NotADateError(int(times.argmin()))
    # Days at one local time stay a day apart when the clocks change.
    times = times if not np.ptp(times) and np.ptp(offsets) <= 3600 * SECOND else times - offsets
    if not days:
        return {"": times}
    found: dict[str, Ints] = {}
    furthest = 0
    for form in [given] if given else _formats(days[0]):
        try:
            midnights = _microseconds(_days(days, form))
        except NotADateError as fault:
            furthest = max(furthest, fault.place)
            continue
        ticks = midnights[day_places] + times
        if not any(np.array_equal(ticks, other) for other in found.values()):
            found[form] = ticks
    if not found:
        raise NotADateError(int((day_places == furthest).argmax()))
    return found


def _iso_moments(words: Sequence[str]) -> Ints | None:
    """A log has millions of different moments. numpy reads the usual form of them ten times faster."""
    if all(map(_ISO_MOMENT.fullmatch, words)):
        with suppress(ValueError):
            return np.array([word.removesuffix("Z") for word in words], dtype="datetime64[us]").view(np.int64)
    return None


def _split(word: str) -> tuple[str, str]:
    """The day, in a plain spelling, and the time of day."""
    clock = _CLOCK.search(word[:_LONGEST]) if ":" in word else None
    return (word[: clock.start()], word[clock.start() :]) if clock else (word, "")


def _plain(day: str) -> str:
    if quarter := _QUARTER.fullmatch(day):
        return f"{quarter[1] or quarter[4]}-{3 * int(quarter[2] or quarter[3]) - 2}"
    if month := _MONTH.fullmatch(day):
        return f"{month[1]}-{month[2]}"
    if _WEEK.fullmatch(day):
        with suppress(ValueError):
            return date.fromisoformat(day).isoformat()
    return _EXTRAS.sub("", day[:_LONGEST])


def _formats(day: str) -> Iterator[str]:
    """The formats that have the shape of this day."""
    pieces = _FIELD.split(_plain(day).replace("%", "%%"))
    fields = pieces[1::2]
    if len(fields) == 1 and fields[0].isdecimal():
        yield from [_PACKED[len(day)]] if len(day) in _PACKED else []
        return
    for order in (order for order in _ORDERS if len(order) == len(fields)):
        for directives in product(*map(_directives, order, fields)):
            pieces[1::2] = directives
            yield "".join(pieces)


def _directives(part: str, field: str) -> tuple[str, ...]:
    if not field.isdecimal():
        return ("%b", "%B") if part == "m" else ()
    if part == "y":
        return {4: ("%Y",), 2: ("%y",)}.get(len(field), ())
    return (f"%{part}",) if len(field) <= 2 else ()


def _days(days: Sequence[str], form: str) -> list[datetime | None]:
    """Up to the first that the format does not read."""
    moments: list[datetime] = []
    year = 2001 if "%y" in form.lower() or all(_day(day, form, 2001) for day in days) else 2000  # 29 February
    for day in days:
        if (moment := _day(day, form, year)) is None:
            return [*moments, None]
        moments.append(moment)
        progress("reading dates")
    if "%y" not in form:
        return [*moments]
    # strptime puts 68 a century after 69. The century turns, rather, where the data leave the widest gap.
    years = sorted({moment.year for moment in moments})
    gaps = np.diff([years[-1] - 100, *years])
    turn = years[gaps.argmax()] if gaps.argmax() else years[-1] + 1
    return [moment.replace(moment.year - 100) if moment.year >= turn > 2000 else moment for moment in moments]


def _day(day: str, form: str, year: int = 2000) -> datetime | None:
    """`year` stands in, where the format has none."""
    return _moment(_plain(day), form) if "%y" in form.lower() else _moment(f"{year} {_plain(day)}", f"%Y {form}")


def _moment(word: str, form: str) -> datetime | None:
    with suppress(ValueError, re.error, OverflowError):
        moment = datetime.strptime(word, form)
        return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    return None


def _microseconds(moments: Iterable[datetime | None]) -> Ints:
    ticks: list[int] = []
    for moment in moments:
        if moment is None:
            raise NotADateError(len(ticks))
        ticks.append((moment - datetime(1970, 1, 1)) // timedelta(microseconds=1))
        progress("reading dates")
    return np.array(ticks, dtype=np.int64)


def _clock(text: str) -> tuple[int, int]:
    """The time of day, or -1 if there is no such time; and its offset from UTC."""
    if not (found := _CLOCK.fullmatch(text)):
        return -1, 0
    hour, minute, second = int(found[1]), int(found[2]), float((found[3] or "0").replace(",", "."))
    if hour > (12 if found[4] else 24) or minute > 59 or second >= 61:
        return -1, 0
    if found[4]:
        hour = hour % 12 + 12 * (found[4].lower() == "p")
    offset = (int(found[6] or 0) * 60 + int(found[7] or 0)) * (-60 if found[5] == "-" else 60)
    return round((3600 * hour + 60 * minute + second) * SECOND), offset * SECOND
