"""What a column's heading suggests that it holds. A suggestion picks a column only where no other reading is left."""

import re
from collections.abc import Sequence

from mcl.data.cells import loose

_TIME = re.compile(
    r"(?:.* )?(?:date|time|datetime|timestamp|year|quarter|month|week|day|hour|period|wave|cycle|step)s?"
    r"|(?:date|year|quarter|month|week|day|period|wave|step|time) (?:of \w+|no|num|number|id|index|utc)"
    r"|(?:created|updated|observed) (?:at|on)|t|ts|yr|unixts|fecha|año|anio|mes|d[ií]a|semana|datum|jahr|année"
)
_COUNT = re.compile(r"n|counts?|freq|frequency|weights?|wt|peso|frecuencia|anzahl")
_AMOUNT = re.compile(rf"(?:.* )?(?:{_COUNT.pattern}|total|num|size|len|cases)|(?:n|num|number|count|total) .*|0")
_PROBABILITY = re.compile(r"probability|prob|p|probabilidad|proportion")
_ID = re.compile(r"(?:.* )?(?:id|index|idx|key)|no|nr|row|#")
_UNIT = re.compile(r"(?:.* )?id|user|visitor|customer|client|patient|subject|person|firm|company|session|run")
_UNNAMED = re.compile(r"Unnamed: \d+|\.\.\.\d+")
_TOTAL = re.compile(r"all|sum|suma|summe|somme|gesamt(ergebnis)?|(\w+ )?total(s|e|es)?( \w+)?")
_MADE_UP = re.compile(r"(?:v|x|column ?)?(\d{1,9})")

_SOURCE = r"from|source|src|origin|origen|desde|current|previous|prev"
_TARGET = r"to|target|tgt|dst|dest|destination|destino|hasta|next"
_PLAIN = r"(?: ?(?:node|state|vertex))?(?: ?id)?"
# The surest come first. After those, the two must be said of the same thing, as in rating_from and rating_to.
_ENDS = [
    (rf"(?:{_SOURCE}){_PLAIN}|de", rf"(?:{_TARGET}){_PLAIN}|a"),
    (rf"(?:{_SOURCE}) (?P<of>.+)", rf"(?:{_TARGET}) (?P<of>.+)"),
    (rf"(?P<of>.+) (?:{_SOURCE}|before)", rf"(?P<of>.+) (?:{_TARGET}|after)"),
    ("level 0", "level 1"),  # of a table that pandas has stacked
]
_NOT_VERTICES = ("valid", "effective")
_MOST_HEADINGS = 200


def _words(heading: str) -> str:
    """`ObsDate`, `obs.date` and `Obs date (UTC)` all become `obs date`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[a-zA-Z])[.-](?=[a-zA-Z])", " ", heading[:100])
    return loose(re.sub(r" ?\(.*\)$", "", spaced))


def suggests_time(heading: str) -> bool:
    return bool(_TIME.fullmatch(_words(heading)))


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


def as_first_written(heading: str) -> str:
    """pandas and readr make up a heading for a column that had none, such as an index that they have read back."""
    return "" if _UNNAMED.fullmatch(heading) else heading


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
    """The places of the source and the target, if there are headings such as from and to."""
    if len(headings) > _MOST_HEADINGS:
        return None
    names = list(map(_words, headings))
    for patterns in _ENDS:
        sources, targets = (_subjects(pattern, names) for pattern in patterns)
        for subject in sources:
            if subject in targets and not (subject in _NOT_VERTICES or _TIME.fullmatch(subject)):
                return sources[subject], targets[subject]
    return None


def _subjects(pattern: str, names: Sequence[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for place, name in enumerate(names):
        if match := re.fullmatch(pattern, name):
            found.setdefault(match.groupdict().get("of", ""), place)
    return found
