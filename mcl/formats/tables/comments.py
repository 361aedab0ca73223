"""Comments above a table. The last may be its header, as numpy and SNAP write it."""

import re
from collections.abc import Callable, Sequence

from mcl.data.cells import loose, plain_number
from mcl.data.headings import link_ends
from mcl.formats.tables.grid import SPACES
from mcl.formats.tables.separated import cells_of, find_separator
from mcl.runtime.context import note

_NUMPY_COMMENTS = re.compile(r"(?:[ \t]*(?:#+(?:[ \t].*)?)?\n)*")
_ANY_COMMENTS = re.compile(r"(?:[ \t]*(?:[#%].*)?\n)*")
_MARKS = re.compile(r"\s*[,;|\t]\s*")
_PROSE = re.compile(r"matrix|transitions?|probabilities|chain|model|data|of|the|for|by|.*\.", re.IGNORECASE)


def top_comments(text: str, pattern: re.Pattern[str] = _ANY_COMMENTS) -> str:
    found = pattern.match(text)
    return found[0] if found else ""


def without_comments(text: str, source: str, spaces: bool, wanted: Sequence[str]) -> str:
    """Blank the `# ` lines at the top. The last is the header if it names what is wanted, or stands above numbers."""
    top = top_comments(text, _NUMPY_COMMENTS)
    if "#" not in top:
        return text
    separator = find_separator(text[len(top) :], spaces)

    def is_header(headings: list[str], first: list[str], is_marked: bool) -> bool:
        if wanted:
            return set(map(loose, wanted)) <= set(map(loose, headings)) - set(map(loose, first))
        if link_ends(headings):
            return not link_ends(first)
        is_parted_alike = is_marked or separator.isspace()
        if found := is_parted_alike and all(map(plain_number, first)) and not any(map(_PROSE.fullmatch, headings)):
            note(f"{source}: the comment above the numbers is read as their header")
        return found

    return _uncommented(text, top, separator, is_header) or "\n" * top.count("\n") + text[len(top) :]


def with_link_header(text: str, separator: str) -> str:
    """For an edge list, in which only headings such as from and to make a header of a comment."""
    top = top_comments(text)
    return _uncommented(text, top, separator, lambda headings, first, _: bool(link_ends(headings))) or text


def _uncommented(
    text: str, top: str, separator: str, is_header: Callable[[list[str], list[str], bool], bool]
) -> str | None:
    """The text with its last comment as a header, if that has a cell for each column and passes the test."""
    last = top.rstrip().rpartition("\n")[2].lstrip("#% \t")
    is_marked = bool(_MARKS.search(last))
    headings = _MARKS.split(last) if is_marked else last.split()
    first = cells_of(text[len(top) : len(top) + 1_000_000].partition("\n")[0], separator)
    if len(headings) != len(first) or not is_header(headings, first, is_marked):
        return None
    header = separator.join(
        f'"{heading}"' if separator == SPACES and " " in heading else heading for heading in headings
    )
    return "\n" * (top.count("\n") - 1) + ("" if link_ends(first) else header) + "\n" + text[len(top) :]
