"""Tables with named columns: a column as a map, and observations to fit."""

import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mcl.data.cells import (
    as_state,
    exact_number,
    is_dressed_number,
    loose,
    matcher,
    not_a_number,
    note_doubtful_states,
    require_clear_marks,
    states_of,
)
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault, excerpt
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.engines.learning.chains import fit_sequences
from mcl.engines.learning.networks import fit_tables
from mcl.engines.networks.network import Network
from mcl.errors import counted, did_you_mean, listing
from mcl.formats.tables.grid import CellGrid
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note

Cell = int | Fraction | str
_MOST_TITLES = 30  # rows above the header
_ROWS_DATED = 1000  # enough to see which way time runs
_ISO_DATE = re.compile(r"\d{4}[-/]\d\d")
_YEAR_LAST = re.compile(r"(\d\d?)[-/.](\d\d?)[-/.](\d{4}|\d\d)\b")


class _Records:
    """The rows below a header, which is the first row that names the columns wanted."""

    def __init__(self, text: str, wanted: Sequence[str]) -> None:
        self.table = table = CellGrid(text)
        table.drop_footnotes()
        if table.grid.shape[1] > 1:  # in a single column, an empty row is an empty cell
            table.drop_empty_rows()
        table.keep(slice(self._header_row(wanted), None))
        table.drop_empty_columns()
        self.names = [unguarded(word) for word in table.texts(table.grid[0])]
        self._find = matcher(self.names)
        width = table.lengths[0]
        for row in np.flatnonzero(table.lengths > width)[:1]:
            message = f"this row has {counted(table.lengths[row], 'cell')}, but the header has {width}"
            raise table.fault(row, message, table.comma_help)
        if width > 1:
            for name in wanted:
                self.column(name)
            table.require_full_rows()
            repeats_header = (table.grid == table.grid[0]).all(axis=1)
            repeats_header[0] = False
            if wanted and repeats_header.any():
                table.keep(~repeats_header)

    def _header_row(self, wanted: Sequence[str]) -> int:
        first = int(self.table.grid.any(axis=1).argmax())
        top = self.table.grid[first : first + _MOST_TITLES]
        keys = set(map(loose, wanted))
        named = [len(keys.intersection(loose(unguarded(word)) for word in self.table.texts(row))) for row in top]
        filled = np.count_nonzero(top, axis=1)
        is_wide = filled >= min(2, filled.max())
        fits_body = self.table.lengths[first : first + len(top)] == self.table.lengths[first + len(top) - 1]
        if (is_wide & fits_body)[:-1].any() and not any(named):
            is_wide &= fits_body
        return first + max(range(len(top)), key=lambda row: (is_wide[row], named[row]))

    def column(self, name: str) -> int:
        place = self._find(name)
        if place is None:
            help = did_you_mean(name, self.names) or f"the columns are {listing(map(excerpt, self.names))}"
            raise self.table.fault(0, f"there is no column {name}", help)
        if self.names.count(self.names[place]) > 1:
            raise self.table.fault(0, f"two columns are named {name}")
        return place

    def only_column(self, besides: int | None, more_help: str = "") -> int:
        others = [place for place, name in enumerate(self.names) if place != besides and name]
        if len(others) != 1:
            names = listing((excerpt(self.names[place]) for place in others), last="or")
            raise self.table.fault(
                0, "it is not clear which column to read", f"add column=, with {names}{more_help}" if others else None
            )
        return others[0]

    def body(self, column: int, has_header: bool = True) -> Ints:
        cells = self.table.grid[int(has_header) :, column]
        if not cells.any():
            raise self.table.fault(0, f"there is nothing below {excerpt(self.names[column])}")
        return cells


def read_column(text: str, name: str | None) -> dict[Cell, Cell]:
    """A column keyed by the first. A row whose cell is empty has no entry."""
    records = _Records(text, [name] if name else [])
    table = records.table
    key_column = 1 if len(records.names) > 2 and table.has_row_numbers() else 0
    column = records.column(name) if name else records.only_column(besides=key_column)
    has_header = bool(name) or exact_number(records.names[column]) is None
    rows = np.flatnonzero(records.body(column, has_header)) + has_header
    keys, words = table.texts(table.grid[rows, key_column]), table.texts(table.grid[rows, column])
    for cells in (keys, words):
        require_clear_marks(cells, table.separator, lambda place: table.line(rows[place]))
    found: dict[Cell, Cell] = {}
    for row, key, word in zip(rows.tolist(), keys, words, strict=True):
        label = _value(key) if key[:1] != "0" or not key[1:2].isdecimal() else key
        if not key or label in found:
            raise table.fault(row, f"the key {excerpt(key)} comes twice" if key else "this row has no key")
        found[label] = _value(word)
    texts = [place for place, value in enumerate(found.values()) if isinstance(value, str)]
    is_slip = 2 * len(texts) < len(found)  # in a column of numbers
    if texts and (is_slip or all(is_dressed_number(words[place]) for place in texts)):
        raise not_a_number(words[texts[0]], table.line(rows[texts[0]]))
    return found


def _value(word: str) -> Cell:
    number = exact_number(word)
    return unguarded(word) if number is None else number


def fit_chain(text: str, file: str, name: str | None, by: str | None, prior: Fraction) -> WeightedGraph:
    records = _Records(text, [wanted for wanted in (name, by) if wanted])
    table = records.table
    group_column = records.column(by) if by else None
    by_help = "" if by else "; and by=, if a column tells several sequences apart"
    column = records.column(name) if name else records.only_column(group_column, by_help)
    if column == group_column:
        raise Fault(f"{by} cannot be both the column of states and the one that splits them")
    has_header = bool(name or by) or _has_header(records, column, file)
    cells = records.body(column, has_header)
    groups = None if group_column is None else records.body(group_column)
    if groups is not None:
        for row in np.flatnonzero((groups == 0) & (cells != 0))[:1]:
            raise table.fault(row + 1, f"this row has no {by}, so its sequence is not known")
    _note_newest_first(records, group_column, file)
    codes, _ = table.distinct(cells[cells != 0])
    values = [as_state(word) for word in table.texts(codes)]
    if not any(isinstance(value, str) for value in values):
        codes = codes[sorted(range(len(values)), key=values.__getitem__)]
    words = table.texts(codes)
    note_doubtful_states(words, file)
    state_of = np.full(len(table.words), -1)
    state_of[codes] = np.arange(len(codes))
    return fit_sequences(states_of(words), state_of[cells], groups, prior)


def _note_newest_first(records: _Records, group_column: int | None, file: str) -> None:
    """Exports often put the latest row on top, and a fit of that is the chain run backwards."""
    top = records.table.grid[1:_ROWS_DATED]
    if group_column is not None:
        top = top[top[:, group_column] == top[:1, group_column]]
    for name, cells in zip(records.names, top.T, strict=True):
        if _run_backwards(records.table.texts(cells)):
            note(f"{file}: {excerpt(name)} runs backwards, and fit reads in file order; put the oldest row first")


def _run_backwards(dates: list[str]) -> bool:
    """Whether these are dates that fall, read with the day first or with the month first."""
    readings: list[list[Any]] = [dates] if all(map(_ISO_DATE.match, dates)) else []
    if all(found := list(map(_YEAR_LAST.match, dates))):
        readings += [
            [[int(date[part]) for part in order] for date in found if date] for order in ((3, 2, 1), (3, 1, 2))
        ]
    return any(len(set(map(str, keys))) > 2 and keys == sorted(keys, reverse=True) for keys in readings)


def _has_header(records: _Records, column: int, file: str) -> bool:
    """With no column named, the first cell is an observation if it comes again."""
    cells = records.table.grid[:, column]
    if cells[0] in cells[1:]:
        return False
    below = cells[1:][cells[1:] != 0]
    if exact_number(records.names[column]) is not None or (len(below) and below[0] not in below[1:]):
        message = "it is not clear where the heading ends and the observations begin"
        raise records.table.fault(0, message, "give the column a heading, and name it with column=")
    note(f"{file}: {excerpt(records.names[column])} is read as a heading, not as an observation")
    return True


def fit_network(text: str, shape: Network, prior: Fraction) -> Network:
    records = _Records(text, [node.name for node in shape])
    table = records.table
    columns = [records.column(node.name) for node in shape]
    cases = []
    state_of = np.full(len(table.words), -1, dtype=np.int32)
    for node, column in zip(shape, columns, strict=True):
        if columns.count(column) > 1 and records.names[column] != node.name:
            raise table.fault(0, f"there is no column {node.name}")
        cells, find = table.grid[1:, column], matcher(node.states)
        for code in (np.flatnonzero(np.bincount(cells)[1:]) + 1).tolist():
            word = table.words[code]
            if (state := find(unguarded(word))) is None:
                help = f"its states are {listing(node.states)}; for a missing value, leave the cell empty"
                raise table.fault(1 + (cells == code).argmax(), f"{excerpt(word)} is not a state of {node.name}", help)
            state_of[code] = state
        cases.append(state_of[cells])
    if len(table.grid) < 2:
        raise table.fault(0, "there are no cases below the header")
    return fit_tables(shape, cases, prior)
