"""The names in a column: which cells are missing values, and which spellings are one name."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import numpy as np

from mcl.data.cells import standard_spelling
from mcl.data.columns import Cells, LineOf, first_row
from mcl.data.faults import Fault, excerpt
from mcl.numerics.arrays import Ints

USUALLY_MISSING = ("NA", "N/A", "NaN", "null", "?", "#N/A", "<NA>")
_FAILED_FORMULA = re.compile(r"#(?:DIV/0!|REF!|VALUE!|NUM!|NULL!|NAME\?|SPILL!|CALC!)")

IsMissing = Callable[[str], bool]


def missing_values(words: Iterable[str] | None = None) -> IsMissing:
    """The test for these words, or for the usual ones, in any letter case. An empty cell is always missing."""
    known = {"", *(standard_spelling(word).casefold() for word in (USUALLY_MISSING if words is None else words))}
    if any(word[-1:].isdecimal() for word in known):
        return lambda word: standard_spelling(word).casefold() in known
    return lambda word: word.casefold() in known


def names_in(
    cells: Cells, line: LineOf, is_missing: IsMissing, ignore_case: bool | None, spelling: Callable[[str], str]
) -> tuple[list[str], Ints]:
    """The names in the order of their first appearance, and each cell's place among them: -1 if it is missing."""
    words, places = cells.distinct()
    spelt = ["" if is_missing(word) else spelling(word) for word in words]
    return merged(spelt, places, line, ignore_case)


def merged(words: Sequence[str], places: Ints, line: LineOf, ignore_case: bool | None) -> tuple[list[str], Ints]:
    """Make equal words one name, and empty ones missing. Words that differ only in style need `ignore_case`."""
    for word in filter(_FAILED_FORMULA.fullmatch, () if ignore_case is False else words):
        raise Fault(f"{word} is a formula that failed", line=line(first_row(places == words.index(word))))
    keys = list(words) if ignore_case is False else _folded(words)
    if len(distinct := set(keys)) == len(words) and "" not in distinct:
        return list(words), places
    if len(distinct) < len(set(words)):
        first: dict[str, str] = {}
        folded = list(map(first.setdefault, keys, words))
        if ignore_case is None:
            place = next(place for place, word in enumerate(words) if word != folded[place])
            raise Fault(
                f"{excerpt(folded[place])} and {excerpt(words[place])} could be one name or two",
                "add ignore_case=true for one, or ignore_case=false for two",
                line(first_row(places == place)),
            )
        words = folded
    codes, names = Cells.of([*words, ""])
    return names.texts[1:], (codes - np.int32(1))[places]


def _folded(words: Sequence[str]) -> list[str]:
    """The same for `Dry`, `dry.` and `ｄｒｙ`."""
    return [word.rstrip(".") or word for word in map(str.casefold, map(partial(unicodedata.normalize, "NFKC"), words))]
