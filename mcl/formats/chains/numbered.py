"""Lines of two whole numbers and perhaps a weight: the body of an edge list, a MatrixMarket file or a .tra file."""

import json
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.states import States
from mcl.data.cells import as_state
from mcl.data.columns import Cells
from mcl.data.faults import Fault, excerpt
from mcl.errors import counted
from mcl.formats.chains.links import Links
from mcl.formats.chains.transitions import blocks, in_doubles
from mcl.formats.tables.bulk import read_in_bulk
from mcl.formats.tables.grid import SPACES
from mcl.formats.tables.separated import read_grid
from mcl.numerics.arrays import Array
from mcl.runtime.context import limits

_STATE_NAME = re.compile(r'^[#%] state (".*")[ \t]*$', re.MULTILINE)


def read_links(text: str, start: int, first: int, size: int | None, count: int | None, weighted: bool = True) -> Links:
    """The links from `start` on, between states numbered from `first`. A header may have given their size and count."""
    columns = read_in_bulk(text, start, SPACES)
    denominator = 1
    if columns is None or len(columns) != 2 + weighted:
        columns, denominator = _read_by_cells(text, start, weighted)
    sources, targets, *weights = columns

    def line_of(link: int) -> int:
        line = next(islice(re.compile(r"\S.*").finditer(text, start), link, None), None)
        return text.count("\n", 0, line.start() if line else start) + 1

    if count is not None and count != (found := len(sources)):
        message = f"the header promises {counted(count, 'link')}, but the file has {found:,}"
        raise Fault(message, "is it cut short?" if found < count else None, line_of(min(found - 1, count)))
    low, high = np.minimum(sources, targets), np.maximum(sources, targets)
    size = int(high.max()) + 1 - first if size is None else size
    limits().check("states", size, "this chain")
    for link in np.flatnonzero((low < first) | (high >= first + size))[:1]:
        state = low[link] if low[link] < first else high[link]
        raise Fault(f"{state} is not among the states, {first} to {first + size - 1}", line=line_of(int(link)))
    states = States.of(range(first, first + size))
    chances = weights[0] if weights else None
    return Links(states, sources - first, targets - first, chances, line_of, lambda: text, denominator)


def _read_by_cells(text: str, start: int, weighted: bool) -> tuple[list[Array], int]:
    """The columns, and a common denominator of any fractions."""
    grid = read_grid(text[start:], "", SPACES, lines_above=text.count("\n", 0, start))
    grid.drop_empty_rows()
    width = 2 + weighted
    # PRISM may add the name of an action.
    named = grid.is_text()[:, 3] if weighted and grid.width > 3 else False
    for row in np.flatnonzero(grid.lengths - named != width)[:1]:
        raise grid.fault(row, f"expected {width} numbers, but this line has {counted(grid.lengths[row], 'item')}")
    whole = np.array([word.isdecimal() and len(word) < 16 for word in grid.words.texts])
    for row, column in np.argwhere(~whole[grid.codes[:, :2]])[:1]:
        raise grid.fault(row, f"{excerpt(grid.texts(row)[column])} is not the number of a state")
    ends = list(grid.words.values[grid.codes[:, :2]].astype(np.int64).T)
    if not weighted:
        return ends, 1
    weights = Cells(grid.codes[:, 2], grid.words)
    return [*ends, weights.weights(grid.line)], weights.denominator()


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
