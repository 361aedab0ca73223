"""Lines of two whole numbers and perhaps a weight: the body of an edge list, a MatrixMarket file or a .tra file."""

import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.states import States
from mcl.data.cells import as_state
from mcl.data.faults import Fault, excerpt
from mcl.errors import counted
from mcl.formats.chains.links import Links
from mcl.formats.chains.transitions import blocks, in_doubles
from mcl.formats.tables.grid import LARGEST_WEIGHT, SPACES, CellGrid
from mcl.numerics.arrays import Array, Floats, Ints
from mcl.numerics.wide import SMALLEST
from mcl.runtime import thresholds
from mcl.runtime.context import limits, progress

COMMENT_LINE = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_COMMENT = re.compile(rf"{COMMENT_LINE.pattern}|[ \t]#(?: .*|$)", re.MULTILINE)
_STATE_NAME = re.compile(r'^[#%] state (".*")[ \t]*$', re.MULTILINE)


class NumberedColumns(NamedTuple):
    sources: Ints
    targets: Ints
    weights: Floats | None
    denominator: int = 1


def blank_comments(text: str) -> str:
    """The text with its comments taken out and its lines where they were."""
    last = max(text.rfind("#"), text.rfind("%"))
    if last < 0:
        return text
    end = text.find("\n", last) + 1 or len(text)
    return _COMMENT.sub("", text[:end]) + text[end:]


def read_in_bulk(text: str, start: int, separator: str) -> NumberedColumns | None:
    """The columns from `start` on, or None unless every line is plain and faultless. Others go to the full reader."""
    first = re.compile(r"\s*(.*)").match(text, start)
    assert first
    delimiter = None if separator.isspace() else separator
    width = len(first[1].split(delimiter))
    if width not in (2, 3):
        return None
    parts = []
    while start < len(text):
        end = text.find("\n", start + thresholds.READ_CHUNK) + 1 or len(text)
        chunk, start = text[start:end], end
        if not chunk.isspace():
            if (part := _read_chunk(chunk, delimiter, width)) is None:
                return None
            parts.append(part)
            progress("reading links", start / len(text))
    sources, targets = (np.concatenate([p[:, n] for p in parts], dtype=np.int64, casting="unsafe") for n in (0, 1))
    return NumberedColumns(
        sources, targets, np.concatenate([p[:, 2] for p in parts], dtype=np.float64) if width == 3 else None
    )


def _read_chunk(chunk: str, delimiter: str | None, width: int) -> Array | None:
    if not chunk.isascii() or _has_padded_id(chunk):
        return None
    is_whole = not any(letter in chunk for letter in ".eEnN")  # integers are quicker to read, and exact past 2^53
    try:
        part = np.loadtxt(chunk.split("\n"), np.int64 if is_whole else np.float64, None, delimiter, ndmin=2)
    except ValueError:
        return None
    if part.shape[1] != width or (width == 3 and not _are_weights(part[:, 2], chunk)):
        return None
    ids = part[:, :2]
    return part if is_whole or ((np.abs(ids) < 2**53) & (ids == np.floor(ids))).all() else None


def _has_padded_id(chunk: str) -> bool:
    """Whether a word starts as 007 does, which makes it a name."""
    letters = np.frombuffer(f" {chunk}".encode(), dtype=np.uint8)
    before = letters[:-2]
    starts_word = (before <= ord(",")) & (before != ord("+")) | (before == ord(";")) | (before == ord("|"))
    return bool((starts_word & (letters[1:-1] == ord("0")) & (letters[2:] - np.uint8(ord("0")) < 10)).any())


def _are_weights(weights: Array, chunk: str) -> bool:
    least = weights.min()
    may_have_underflowed = least < SMALLEST and re.search(r"-\d{3}|0{300}", chunk)
    return bool(least >= 0 and weights.max() < LARGEST_WEIGHT and not may_have_underflowed)


def read_links(text: str, start: int, first: int, size: int | None, count: int | None, weighted: bool = True) -> Links:
    """The links from `start` on, between states numbered from `first`. A header may have given their size and count."""
    columns = read_in_bulk(text, start, SPACES)
    if columns is None or weighted != (columns.weights is not None):
        columns = _read_by_cells(text, start, weighted)

    def line_of(link: int) -> int:
        line = next(islice(re.compile(r"\S.*").finditer(text, start), link, None), None)
        return text.count("\n", 0, line.start() if line else start) + 1

    if count is not None and count != (found := len(columns.sources)):
        message = f"the header promises {counted(count, 'link')}, but the file has {found:,}"
        raise Fault(message, "is it cut short?" if found < count else None, line_of(min(found - 1, count)))
    low, high = np.minimum(columns.sources, columns.targets), np.maximum(columns.sources, columns.targets)
    size = int(high.max()) + 1 - first if size is None else size
    limits().check("states", size, "this chain")
    for link in np.flatnonzero((low < first) | (high >= first + size))[:1]:
        state = low[link] if low[link] < first else high[link]
        raise Fault(f"{state} is not among the states, {first} to {first + size - 1}", line=line_of(int(link)))
    states = States.of(range(first, first + size))
    sources, targets = columns.sources - first, columns.targets - first
    return Links(states, sources, targets, columns.weights, line_of, lambda: text, columns.denominator)


def _read_by_cells(text: str, start: int, weighted: bool) -> NumberedColumns:
    table = CellGrid(text[start:], SPACES, lines_above=text.count("\n", 0, start))
    table.drop_empty_rows()
    width = 2 + weighted
    # PRISM may add the name of an action.
    named = np.isnan(table.values[table.grid[:, 3]]) if weighted and table.grid.shape[1] > 3 else False
    for row in np.flatnonzero(table.lengths - named != width)[:1]:
        raise table.fault(row, f"expected {width} numbers, but this line has {counted(table.lengths[row], 'item')}")
    whole = np.array([word.isdecimal() and len(word) < 16 for word in table.words])
    for row, column in np.argwhere(~whole[table.grid[:, :2]])[:1]:
        raise table.fault(row, f"{excerpt(table.words[table.grid[row, column]])} is not the number of a state")
    sources, targets = table.values[table.grid[:, :2]].astype(np.int64).T
    return NumberedColumns(
        sources,
        targets,
        table.weights(0, slice(2, 3))[:, 0] if weighted else None,
        table.denominator(table.grid[:, 2:3]),
    )


def with_state_names(links: Links, text: str) -> Links:
    """The links, with the names that `state_comments` wrote, if the text has any."""
    if ' state "' not in text or not (quoted := _STATE_NAME.findall(text)):
        return links
    try:
        names = json.loads(f"[{','.join(quoted)}]")
        "".join(names).encode()
    except (ValueError, TypeError, RecursionError):
        raise Fault("a comment that names a state is not well quoted") from None
    if len(names) != len(links.states):
        raise Fault(f"the comments name {counted(len(names), 'state')}, but there are {len(links.states):,}")
    return links._replace(states=States.of(list(map(as_state, names))))


def state_comments(states: States, first: int, sign: str) -> Iterator[str]:
    """Comments that keep the states' names, unless those are the numbers that the format gives them."""
    if any(map(str.__ne__, states, map(str, range(first, first + len(states))))):
        for name in states:
            yield f"{sign} state {json.dumps(name)}\n"


def write_links(rows: CsrMatrix, first: int) -> Iterator[str]:
    for block in blocks(rows, in_doubles(rows)):
        yield "".join([f"{source + first} {target + first} {chance!r}\n" for source, target, chance in block])
