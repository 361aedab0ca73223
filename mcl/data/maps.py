"""One column of a table, keyed by another."""

from fractions import Fraction

import numpy as np

from mcl.data.cells import exact_number, is_dressed_number, not_a_number, require_clear_marks
from mcl.data.columns import Column
from mcl.data.csv_text import unguarded
from mcl.data.faults import excerpt
from mcl.data.table import Table, titles
from mcl.runtime.context import limits

Cell = int | Fraction | str


def column_map(table: Table, name: str | None, key_name: str | None) -> dict[Cell, Cell]:
    """The key is the first column unless one is named. A row whose cell is empty has no entry."""
    key_column = table.column(key_name) if key_name else _key(table)
    column = table.column(name) if name else table.only_column(key_column)
    others = [other for other in table.besides(column, key_column) if other.name]
    choose = f"to key it by another column, add key=, with {titles(others, 'or')}" if others else None
    if column is key_column and len(table.columns) > 1:
        raise table.header_fault(f"{excerpt(column.title)} would be both the keys and the values", choose)
    limits().check("items", table.height, "this column")
    rows = np.flatnonzero(column.cells.codes)
    if not len(rows):
        raise table.header_fault(f"there is nothing below {excerpt(column.title)}")
    keys, words = (each.cells.words.at(each.cells.codes[rows]) for each in (key_column, column))
    for cells in (keys, words):
        require_clear_marks(cells, column.cells.words.may_group_by_points, lambda place: table.line(rows[place]))
    found: dict[Cell, Cell] = {}
    for row, key, word in zip(rows.tolist(), keys, words, strict=True):
        label = _value(key) if key[:1] != "0" or not key[1:2].isdecimal() else key
        if not key or label in found:
            raise table.fault(row, f"the key {excerpt(key)} comes twice" if key else "this row has no key", choose)
        found[label] = _value(word)
    texts = [place for place, value in enumerate(found.values()) if isinstance(value, str)]
    is_slip = 2 * len(texts) < len(found)  # in a column of numbers
    if texts and (is_slip or all(is_dressed_number(words[place]) for place in texts)):
        raise not_a_number(words[texts[0]], table.line(rows[texts[0]]))
    return found


def _key(table: Table) -> Column:
    index = table.index
    if index is None or len(table.columns) == 2 or not index.holds_integers:
        return table.columns[0]
    if index.counts_rows:
        return table.columns[1]
    raise table.header_fault(
        "the first column could be the keys, or numbers that the rows once had",
        f"add key=index for the first, or key= with {titles(table.columns[1:], 'or')}",
    )


def _value(word: str) -> Cell:
    number = exact_number(word)
    return unguarded(word) if number is None else number
