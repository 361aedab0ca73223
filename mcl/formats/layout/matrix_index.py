"""Of a table that holds a chain: whether it lists links, or is a matrix, and then which column labels its rows.

In the examples, a slash ends a row.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mcl.data import headings
from mcl.data.cells import floats, loose, matcher, plain_number
from mcl.data.columns import Column
from mcl.data.csv_text import unguarded
from mcl.data.table import Table
from mcl.formats.rounding import MOST
from mcl.numerics.arrays import Array
from mcl.runtime.context import note


def lists_links(table: Table) -> bool:
    """Whether each row is a link, and not the row of a matrix."""
    if is_labelled_matrix(table):
        return False
    names = [column.name for column in table.fields]
    if not (ends := table.has_header and headings.link_ends(names)):
        return len(names) == 3 and lists_three_columns(table)
    if table.height != len(names) or not all(column.holds_numbers for column in table.fields):
        return True
    # The headings of a square of numbers may be states, such as start and end.
    is_plain = loose(names[ends[0]]) in ("from", "source") or any(map(headings.suggests_weight, names))
    return is_plain and not _rows_are_whole(table.fields)


def lists_three_columns(table: Table) -> bool:
    """Whether three columns with no telling headings are links. Only a short table could be a matrix."""
    if table.height + table.has_header > 4:
        return True
    rows = np.stack([column.numbers for column in table.fields], axis=1)
    rows = rows[1:] if not table.has_header and np.isnan(rows[0, 2]) else rows  # That may be a header.
    if np.isnan(rows[:, :2]).any(axis=0).all():  # a,b,1 / b,a,1
        return True
    is_full = all(len(column.sample) == table.height for column in table.fields)
    if not (is_full and (np.abs(rows) < 1e100).all()) or are_totals(rows[-3:].sum(axis=1)):
        return False
    if len(rows) == 4 and len(set(rows[0].tolist())) < 3:  # 0,0,5 / …, whose first row can be no header
        return True
    by_source = np.bincount(np.unique(rows[:, 0], return_inverse=True)[1], rows[:, 2])
    return bool(by_source.any()) and are_totals(by_source)  # 1,1,0.5 / 1,2,0.5 / 2,1,1


def _labels_rows(table: Table) -> bool:
    first, *others = table.columns
    if _holds_words(first) or not first.name:
        return True
    if not table.has_header:  # 5,0.5,0.5 / 7,0.1,0.9
        return table.height == len(others) and are_labels(first.cells.texts(), table.source, "column")
    if table.height == len(table.columns) and (plain_number(first.name) or _rows_are_whole(table.columns)):
        return False  # 0,1 / 3,2 / 1,9 is square as it stands.
    is_square_without = table.height == len(others) and first.holds_integers and len(set(first.sample)) > 1
    return is_square_without or is_labelled_matrix(table)


def _rows_are_whole(columns: Sequence[Column]) -> bool:
    return are_totals(np.nansum([column.numbers.clip(0, 1e100) for column in columns], axis=0))


def are_labels(words: list[str], source: str, side: str) -> bool:
    """Whether the row or column that keeps a matrix from being square names its states."""
    numbers = floats(words).clip(-1e100, 1e100)
    if np.isnan(numbers).any():
        return True
    if (numbers != numbers.round()).any() and (numbers <= 1).all():
        return False  # these are probabilities, so a row or a column is missing
    if len(set(words)) == len(words):
        note(f"{source}: the first {side} is read as the names of the states")
    return True


def names_rows(columns: list[str], rows: list[str]) -> bool:
    """Whether these could be the labels of a matrix: no two alike, and at least half the rows named by a column."""
    if "" in columns or len(set(columns)) < len(columns) or not 0 < len(rows) <= 2 * len(columns):
        return False
    found = [place for place in map(matcher(columns), map(unguarded, rows)) if place is not None]
    return 2 * len(set(found)) >= len(rows) and len(set(rows)) == len(rows)


def are_totals(totals: Array) -> bool:
    return any(bool(np.all(np.abs(totals[totals != 0] / whole - 1) <= MOST)) for whole in (1, 100))


def is_labelled_matrix(table: Table) -> bool:
    """Whether the first column and the header name the same states."""
    first, *others = table.columns
    if not table.has_header or table.height > 2 * len(others) or _holds_words(others[0]):
        return False
    if first is table.index and table.height > len(others) and first.counts_rows:
        return False  # these are row numbers
    return names_rows([column.name for column in others], first.cells.texts())


def without_row_numbers(table: Table) -> Table:
    """If labels stand beside row numbers, the table that begins with the labels."""
    if table.index and table.index.holds_integers and len(table.columns) > 2:
        unnumbered, labels = replace(table, columns=table.columns[1:]), table.columns[1]
        if _holds_words(labels) or (not plain_number(labels.name) and is_labelled_matrix(unnumbered)):
            return unnumbered
    return table


def row_labels(table: Table) -> tuple[Column | None, list[Column]]:
    """The column that labels the rows of a matrix, if there is one, and the columns of numbers."""
    first, *others = table.columns
    return (first, others) if others and _labels_rows(table) else (None, list(table.columns))


def _holds_words(column: Column) -> bool:
    return bool(column.sample) and not column.holds_numbers
