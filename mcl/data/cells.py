"""What the text of a cell stands for: a number, a state, or a name spelt a little differently."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from mcl.core.labels import label_of
from mcl.core.states import States
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault, excerpt
from mcl.numerics.arrays import Floats

_NUMBER = re.compile(r"([-+]?(?:\d{1,400}(?:[.,]\d{0,400})?|[.,]\d{1,400}))(?:[eE]([-+]?\d{1,4}))?\s?(%?)")
_FRACTION = re.compile(r"[-+]?\d{1,300}/0{0,9}[1-9]\d{0,299}")
_STATE = re.compile(r"-?(?:0|[1-9][0-9]{0,99})(\.[0-9]{1,20})?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:[.,'\s]\d{3})+(?:[.,]\d+)?")
_RESPELT = re.compile(r"-?(?:0|[1-9][0-9]{0,30})(?:(?:\.[0-9]{1,40})?[eE][-+]?[0-9]{1,2}|\.[0-9]{1,40}|,00?)")
_NOT_PLAIN = re.compile(r"[^0-9.eE+\-;]")


def plain_number(word: str) -> str | None:
    """A number as Python spells it: `0,5` is 0.5 and `94%` is 94e-2."""
    word = word.replace("−", "-")
    if not (match := _NUMBER.fullmatch(word)):
        return word if _FRACTION.fullmatch(word) else None
    exponent = int(match[2] or 0) - 2 * len(match[3])
    return match[1].replace(",", ".") + (f"e{exponent}" if exponent else "")


def floats(words: Sequence[str]) -> Floats:
    """The value of each word, or nan."""
    values = np.empty(len(words))
    for first in range(0, len(words), 1024):
        some = words[first : first + 1024]
        values[first : first + 1024] = _plain_floats(some) or [_float(word) for word in some]
    return values


def _plain_floats(words: Sequence[str]) -> list[float] | None:
    try:
        return None if _NOT_PLAIN.search(";".join(words)) else list(map(float, words))
    except ValueError:
        return None


def _float(word: str) -> float:
    number = plain_number(word) or "nan"
    return float(Fraction(number) if "/" in number else number)


def is_dressed_number(word: str) -> bool:
    """Whether the word is a number as a spreadsheet formats it: 1,200,000 or $12.50."""
    bare = word.strip("$€£¥ \xa0")
    return bool(_GROUPED.fullmatch(bare) or (bare != word and plain_number(bare)))


def not_a_number(word: str, line: int | None) -> Fault:
    help = "write it without thousands separators or a currency sign" if is_dressed_number(word) else None
    return Fault(f"{excerpt(word)} is not a number" if word else "a number is missing", help, line)


def suggests_grouping_points(words: Sequence[str]) -> bool:
    """Whether there is a decimal comma, or 1.250 beside a bare 30, which no format of decimals would print."""
    text = "\n".join(words)
    has = [re.search(rf"^{number}$", text, re.MULTILINE) for number in (r"\d+,\d+", r"[1-9]\d{0,2}\.\d\d0", r"\d+")]
    return bool(has[0] or (has[1] and has[2]))


def require_clear_marks(words: Sequence[str], doubts_points: bool, line_of: Callable[[int], int | None]) -> None:
    """Refuse a number such as 1,250 unless the others show that its mark is a decimal one."""
    has_commas = "," in "".join(words)
    if not has_commas and not doubts_points:
        return
    unclear = [place for place, word in enumerate(words) if _THOUSANDS.fullmatch(word)]
    clear = set("".join(word for word in words if not _THOUSANDS.fullmatch(word)) if unclear else "")
    for place in unclear:
        word = words[place]
        if word[-4] not in clear or ("." in clear and "," in clear):
            raise Fault(
                f"{word} could be {word[:-4] + word[-3:]} or {word[:-4]}.{word[-3:]}",
                "write it without a thousands separator, or with a fourth decimal",
                line_of(place),
            )


def exact_number(word: str) -> int | Fraction | None:
    if (number := plain_number(word)) is None:
        return None
    value = Fraction(number)
    return value.numerator if value.denominator == 1 else value


def as_state(name: str) -> int | Fraction | str:
    """A number, where the name is one that prints back the same."""
    if match := _STATE.fullmatch(name):
        number = Fraction(name) if match[1] else int(name)
        if label_of(number) == name:
            return number
    return name


def standard_spelling(word: str) -> str:
    """One spelling for `1`, `1.0` and `1.000e+00`, and one for `TRUE` and `true`. `007` and `5%` are names."""
    if _RESPELT.fullmatch(word):
        number = Fraction(word.replace(",", "."))
        # A double that is printed in full, such as 1.000000000000000056e-01, stands for its shortest decimal.
        return label_of(number if number.denominator == 1 else Fraction(repr(float(number))))
    return word.lower() if word.lower() in ("true", "false") else word


def without_point(word: str) -> str:
    """`3` for `3.0`, as a whole number is written in a column that once had a gap. `1.10` may be a name, and stays."""
    return spelt if ("." in word or "+" in word) and "." not in (spelt := standard_spelling(word)) else word


def cell_text(value: object) -> str:
    """A value from a workbook or a data frame, as a file would hold it."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", value).strip()
    if isinstance(value, list | np.ndarray):  # a whole sequence, for split=">"
        return " > ".join(map(cell_text, value))
    if type(value).__name__ in ("NoneType", "NAType") or value != value:  # nan
        return ""
    if isinstance(value, np.floating):
        value = float(str(value))  # so that a float32 keeps its short decimal
    return label_of(value)


def states_of(cells: Sequence[str]) -> States:
    return States.of([as_state(unguarded(cell)) for cell in cells])


def loose(name: str) -> str:
    """A key that is the same for `Rain` and `rain`, `Wet grass` and `wet_grass`, or `1` and `1.0`."""
    if (number := exact_number(name)) is not None:
        return label_of(number)
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def matcher(names: Sequence[str]) -> Callable[[str], int | None]:
    """A way to find a name's place: as it is spelt, or else loosely, where only one name fits."""
    exactly = {name: place for place, name in enumerate(names)}
    loosely: dict[str, int | None] = {}
    for place, key in enumerate(map(loose, names)):
        loosely[key] = None if key in loosely else place
    return lambda name: exactly[name] if name in exactly else loosely.get(loose(name))
