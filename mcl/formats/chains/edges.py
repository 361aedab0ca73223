"""Edge lists: on each line a source, a target and perhaps a weight."""

import re
from collections.abc import Sequence

import numpy as np

from mcl.core.states import States
from mcl.data.cells import loose, not_a_number, note_doubtful_states, plain_number, states_of
from mcl.data.faults import Fault, excerpt
from mcl.errors import counted
from mcl.formats.chains.links import Links
from mcl.formats.chains.numbered import COMMENT_LINE, blank_comments, read_in_bulk
from mcl.formats.tables.grid import SPACES, CellGrid, find_separator
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note

_SOURCE = re.compile(r"(from|source|src|origin|origen|desde|current)( ?(node|state|vertex))?( ?id)?|de")
_TARGET = re.compile(r"(to|target|dst|dest|destination|destino|hasta|next)( ?(node|state|vertex))?( ?id)?|a")
_WEIGHT = re.compile(r"weight|probability|prob|p|count|n|freq|frequency|peso|probabilidad")
_MOST_TITLES = 20  # lines above the first edge


def _heading_order(cells: Sequence[str]) -> list[int] | None:
    """The columns of the source, the target and any weight, if these cells are headings such as from and to."""
    names = [loose(cell) for cell in cells] if len(cells) <= 30 else []
    found = [[n for n, name in enumerate(names) if word.fullmatch(name)] for word in (_SOURCE, _TARGET, _WEIGHT)]
    order = found[0][:1] + found[1][:1]
    if len(order) < 2:
        return None
    others = [place for place, name in enumerate(names) if name and place not in order]
    return order + others if len(others) < 2 else order + found[2] if len(found[2]) == 1 else None


def read(text: str, file: str) -> Links:
    bare = blank_comments(text)
    separator = find_separator(bare, spaces=True)
    if links := _numbered_edges(bare, separator):
        return links
    if bare is text:
        return _named_edges(CellGrid(text, separator), file)
    # Where a name may hold spaces, as "Room # 1" does, only whole lines are comments.
    links = _named_edges(CellGrid(bare if separator == SPACES else COMMENT_LINE.sub("", text), separator), file)
    if not links.states.variables[0].holds_integers:
        _require_clear_comments(text, separator, links.states)
    return links


def _require_clear_comments(text: str, separator: str, states: States) -> None:
    """Refuse a line such as `#rstats,python`, which is as likely to be an edge from a hashtag."""
    for comment in COMMENT_LINE.finditer(text):
        cells = [cell.strip() for cell in comment[0].split(None if separator == SPACES else separator)]
        is_edge = len(cells) in (2, 3) and cells[0][1:2].isalnum() and all(map(plain_number, cells[2:]))
        if is_edge and (cells[0] in states or cells[1] in states or cells[1][:1] == cells[0][0]):
            raise Fault(
                f"{excerpt(comment[0])} could be a comment or an edge",
                f"put a name such as {cells[0]} in quotes, or a space after the {cells[0][0]} of a comment",
                text.count("\n", 0, comment.start()) + 1,
            )


def _numbered_edges(text: str, separator: str) -> Links | None:
    """The usual large file: whole numbers for ids, and at most a heading above them."""
    first = re.match(r"\s*(.*)", text)
    assert first
    headings = first[1].split(None if separator == SPACES else separator)
    order = _heading_order(headings)
    if order and (order != list(range(len(headings))) or not all(_WEIGHT.fullmatch(loose(h)) for h in headings[2:])):
        return None
    columns = read_in_bulk(text, first.end() if order else 0, separator)
    if columns is None or (order and len(order) != 2 + (columns.weights is not None)):
        return None
    if separator == ";" and columns.weights is not None:  # there, 1.250 may mean 1250
        return None
    ids, sources, targets = _renumbered(columns.sources, columns.targets)
    return Links(States.of(ids), sources, targets, columns.weights)


def _renumbered(sources: Ints, targets: Ints) -> tuple[Ints, Ints, Ints]:
    """The ids in ascending order, and the two ends of each link as places among them."""
    low, high = int(min(sources.min(), targets.min())), int(max(sources.max(), targets.max()))
    if low < 0 or high > 16 * len(sources):
        ids, places = np.unique(np.append(sources, targets), return_inverse=True)
        return ids, places[: len(sources)], places[len(sources) :]
    used = np.zeros(high + 1, dtype=bool)
    used[sources] = used[targets] = True
    place_of = np.cumsum(used, dtype=np.int32) - 1
    return np.flatnonzero(used), place_of[sources], place_of[targets]


def _named_edges(table: CellGrid, file: str) -> Links:
    table.drop_footnotes()
    table.drop_empty_rows()
    if not take_headed_columns(table, file):
        _drop_titles(table, file)
        table.drop_empty_columns()
    filled = np.count_nonzero(table.grid, axis=1)
    for row in np.flatnonzero(table.grid[:, 3:].any(axis=1) | (filled < 2))[:1]:
        message = (
            f"an edge is a source, a target and perhaps a weight, but this line has {counted(filled[row], 'item')}"
        )
        raise table.fault(row, message, "a matrix is read by load, with normalize=true" if filled[row] > 3 else None)
    links = links_in_columns(table, file, weight_is_optional=True)
    (vertices,) = links.states.variables
    if not vertices.holds_integers:
        return links
    ids, sources, targets = _renumbered(vertices.integers(links.sources), vertices.integers(links.targets))
    return links._replace(states=States.of(ids), sources=sources, targets=targets)


def take_headed_columns(table: CellGrid, file: str) -> bool:
    """If a row near the top has headings such as from and to, keep only the links below it."""
    for row, cells in enumerate(table.grid[:_MOST_TITLES]):
        headings = table.texts(cells)
        if not (order := _heading_order(headings)):
            continue
        names_weight = len(order) == 3 and _WEIGHT.fullmatch(loose(headings[order[2]]))
        if not names_weight and table.recurs(row, cells[order[:2]]):
            continue
        for long in row + np.flatnonzero(table.grid[row:, table.lengths[row] :].any(axis=1))[:1]:
            raise table.fault(long, "this row has more cells than the header", table.comma_help)
        if row + 1 == len(table.grid):
            raise table.fault(row, "there is nothing below the header")
        if len(order) == 3 and not names_weight:
            note(f"{file}: the column {excerpt(headings[order[2]])} is read as the weight of each link")
        table.keep(slice(row + 1, None))
        table.grid, table.lengths = table.grid[:, order], np.full(len(table.grid), len(order))
        return True
    return False


def _drop_titles(table: CellGrid, file: str) -> None:
    """Drop what stands above the first edge."""
    top = [table.texts(row[row > 0]) for row in table.grid[:_MOST_TITLES]]
    first = next((row for row, cells in enumerate(top) if any(map(plain_number, cells[:3]))), 0)
    numbered = not np.isnan(table.values[table.grid[first:, :2]]).any()
    weighted = table.grid.shape[1] > 2 and table.grid[first:, 2].all()
    if not (numbered or weighted):
        first = next((row for row, cells in enumerate(top) if len(cells) > 1), 0)
    elif first and not any(table.recurs(row, table.grid[row, :2]) for row in range(first)):
        note(f"{file}: the edges start on line {table.line(first)}, and what is above it is read as a heading")
    else:
        first = 0
    table.keep(slice(first, None))
    is_table = table.separator != SPACES and len(table.grid) > 2
    if is_table and not (numbered or weighted or table.recurs(0, table.grid[0, :2])):
        message = f"{excerpt(', '.join(top[first]))} could be a heading or an edge"
        raise table.fault(0, message, "head the columns from and to")


def links_in_columns(table: CellGrid, file: str, weight_is_optional: bool = False) -> Links:
    """Links from the columns from, to and weight. The states come in the order of their first link out."""
    ends = table.grid[:, :2]
    for row in np.flatnonzero(~ends.all(axis=1))[:1]:
        raise table.fault(row, f"this link has no {'target' if ends[row, 0] else 'source'}")
    weights = None
    if table.grid.shape[1] > 2:
        weights = table.weights(0, slice(2, 3))[:, 0]
        missing = table.grid[:, 2] == 0
        for row in np.flatnonzero(missing & ((table.lengths > 2) | (not weight_is_optional)))[:1]:
            raise not_a_number("", table.line(row))
        weights[missing] = 1
    names, places = table.distinct(ends.T.ravel())
    sources, targets = places.reshape(2, -1)
    words = table.texts(names)
    note_doubtful_states(words, file)
    return Links(
        states_of(words),
        sources,
        targets,
        weights,
        table.line,
        table.printed,
        table.denominator(table.grid[:, 2:3]),
    )
