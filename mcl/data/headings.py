"""What a column's heading suggests that it holds. A suggestion picks a column only where no other reading is left."""

import re
from collections.abc import Sequence
from itertools import takewhile

from mcl.data.cells import loose

_TIME = re.compile(
    r"(?:.* )?(?:date|time|datetime|timestamp|year|quarter|month|week|day|hour|period|wave|cycle|step)s?"
    r"|(?:date|year|quarter|month|week|day|period|wave|step|time) (?:of \w+|no|num|number|id|index|utc)"
    r"|(?:created|updated|observed) (?:at|on)|t|ts|yr|visit|seq|mob|as of|snapshot|unixts"
    r"|fecha|año|anio|mes|d[ií]a|semana|datum|jahr|année"
)
_PARTS = {
    "date": "date fecha datum",
    "year": "year yr año anio jahr",
    "quarter": "quarter qtr",
    "month": "month mo mes monat",
    "week": "week semana",
    "day": "day dy día dia tag",
    "time": "time hour hr hora",
}
_COUNT = re.compile(r"n|counts?|freq|frequency|weights?|wt|peso|frecuencia|anzahl")
_AMOUNT = re.compile(rf"(?:.* )?(?:{_COUNT.pattern}|total|num|size|len|cases)|(?:n|num|number|count|total) .*|0")
_PROBABILITY = re.compile(r"probability|prob|p|probabilidad|proportion")
_ID = re.compile(r"(?:.* )?(?:id|index|idx|key)|no|nr|row|#")
_UNIT = re.compile(r"(?:.* )?id|user|visitor|customer|client|patient|subject|person|firm|company|session|run")
_UNNAMED = re.compile(r"Unnamed: \d+|\.\.\.\d+")
_TOTAL = re.compile(r"all|sum|suma|summe|somme|gesamt(ergebnis)?|(\w+ )?total(s|e|es)?( \w+)?")
_MADE_UP = re.compile(r"(?:v|x|column ?)?(\d{1,9})")

_EARLIER = ("from", "source", "src", "origin", "origen", "desde", "previous", "prev", "old", "before", "start", "lag")
_LATER = (
    "to",
    "target",
    "tgt",
    "dst",
    "dest",
    "destination",
    "destino",
    "hasta",
    "next",
    "new",
    "after",
    "end",
    "lead",
)
_RANKS = dict.fromkeys(_EARLIER, -1) | dict.fromkeys(_LATER, 1) | {"current": 0}
_VERTEX = re.compile(r"\b(?:node|state|vertex)?(?: ?id)?$")
_RUN_TOGETHER = re.compile(rf"^({'|'.join(_RANKS)})(?=(?:node|state|vertex)?(?:id)?$)")
_NOT_VERTICES = ("valid", "effective")
_MOST_HEADINGS = 200


def _words(heading: str) -> str:
    """`ObsDate`, `obs.date` and `Obs date (UTC)` all become `obs date`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])[.-](?=[a-zA-Z])", " ", heading[:100])
    return loose(re.sub(r" ?\(.*\)$", "", spaced))


def suggests_time(heading: str) -> bool:
    return bool(_TIME.fullmatch(_words(heading)))


def calendar_part(heading: str) -> str | None:
    """Which part of a date and a time it names, if it is one of those in `_PARTS`."""
    word = _words(heading).rpartition(" ")[2]
    return next((part for part, words in _PARTS.items() if word in words.split()), None)


def suggests_count(heading: str) -> bool:
    return bool(_COUNT.fullmatch(_words(heading)))


def suggests_amount(heading: str) -> bool:
    """Looser than a count: `n_users`, `size`, or the 0 that pandas puts above the sizes of groups."""
    return bool(_AMOUNT.fullmatch(_words(heading)))


def suggests_weight(heading: str) -> bool:
    return suggests_count(heading) or bool(_PROBABILITY.fullmatch(_words(heading)))


def suggests_id(heading: str) -> bool:
    return bool(_ID.fullmatch(_words(heading)))


def suggests_sequences(heading: str) -> bool:
    """Whether it names whoever was observed, as `patient` and `user_id` do."""
    return bool(_UNIT.fullmatch(_words(heading)))


def as_first_written(headings: Sequence[str]) -> list[str]:
    """pandas and readr make up a heading for an index that they have read back. It had none."""
    count = len(list(takewhile(lambda heading: not heading or _UNNAMED.fullmatch(heading), headings)))
    return [""] * count + list(headings[count:])


def suggests_total(heading: str) -> bool:
    return bool(_TOTAL.fullmatch(loose(heading)))


def made_up(count: int) -> list[str]:
    """For a table with no header."""
    return [f"V{place + 1}" for place in range(count)]


def are_made_up(headings: Sequence[str]) -> bool:
    """Whether they only count the columns, as R's V1, V2, … and pandas' 0, 1, … do."""
    numbers = [found and int(found[1]) for found in map(_MADE_UP.fullmatch, map(loose, headings))]
    return any(numbers == list(range(first, first + len(numbers))) for first in (0, 1))


def link_ends(headings: Sequence[str]) -> tuple[int, int] | None:
    """The places of the source and the target, if two headings say which comes first.

    They speak of the same thing, as `from` and `to`, `prev_state` and `state`, or `rating_2020` and `rating_2021` do.
    """
    if len(headings) > _MOST_HEADINGS:
        return None
    if {"de", "a"} <= set(names := list(map(loose, headings))):  # Each is too short to say anything alone.
        return names.index("de"), names.index("a")
    by_subject: dict[str, dict[int, int]] = {}
    for place, heading in enumerate(headings):
        subject, rank = _subject_and_rank(heading)
        if heading and not (subject in _NOT_VERTICES or _TIME.fullmatch(subject) or suggests_weight(subject)):
            by_subject.setdefault(subject, {}).setdefault(rank, place)
    # Plain from and to are the surest, and then any two that are both marked.
    for _, places in sorted(by_subject.items(), key=lambda each: (not {-1, 1} <= each[1].keys(), bool(each[0]))):
        if len(places) == 2 or {-1, 1} <= places.keys():
            return places[min(places)], places[max(places)]
    return None


def suggests_target(heading: str) -> bool:
    return _subject_and_rank(heading)[1] == 1


def _subject_and_rank(heading: str) -> tuple[str, int]:
    """What a heading is about, and a number that is lower for the earlier of two."""
    words = _RUN_TOGETHER.sub(r"\1 ", _words(heading)).split()
    rank = 0
    for place in (0, -1) if words else ():
        word = words[place]
        is_counted = len(words) > 1 and (
            re.fullmatch(r"(19|20)\d\d", word) or (words[0] == "level" and word.isdecimal())
        )
        if is_counted or word in _RANKS:
            rank = int(words.pop(place)) if is_counted else _RANKS[words.pop(place)]
            break
    subject = " ".join(words)
    return subject if suggests_id(subject) and not rank else _VERTEX.sub("", subject).strip(), rank
