"""A table that holds a transition matrix."""

import re
from itertools import islice

import numpy as np

from mcl.core.states import States
from mcl.data.cells import as_state, exact_number, matcher, plain_number
from mcl.data.columns import Column
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import are_made_up, suggests_target, suggests_total
from mcl.data.table import Table
from mcl.errors import counted, did_you_mean, listing
from mcl.formats.chains.delimited import state_names
from mcl.formats.chains.links import Links
from mcl.formats.layout.matrix_header import OTHER_USES
from mcl.formats.layout.matrix_index import row_labels
from mcl.formats.rounding import MOST
from mcl.numerics.arrays import Floats
from mcl.runtime.context import note

_TO_FROM = re.compile(r"to\W+from", re.IGNORECASE)
_TRIMMINGS = re.compile(r"^\[(?:-> )?|(?: ->)?\]$")  # of TraMineR's labels
_R_NAME = re.compile(r"^X(?=\d)|\W")  # what R changes to make a name


def read(table: Table) -> Links:
    labels, body = row_labels(table)
    weights, printed, denominator = table.weights(body)
    columns = [column.name for column in body] if table.has_header else None
    rows = list(map(unguarded, labels.cells.texts())) if labels else None
    columns, rows = (names and state_names(table, names) for names in (columns, rows))
    first = 0
    if rows and columns and labels:
        first, rows, columns, weights = _without_totals(rows, columns, weights)
        _require_no_sizes(table, rows, columns, weights)
        names, sources = _matched(table, labels, rows, columns, first)
    else:
        _require_square(weights)
        names, sources = columns or rows or [], list(range(len(weights)))
        _require_distinct(table, names, "column" if columns else "row")
    width, corner = weights.shape[1], labels.name if labels and table.has_header else ""
    return Links(
        States.of(list(map(as_state, names)) if names else range(1, width + 1)),
        np.repeat(np.array(sources, dtype=np.int32), width),
        np.tile(np.arange(width, dtype=np.int32), len(sources)),
        weights.ravel(),
        lambda link: table.line(first + link // width),
        printed,
        denominator,
        by_columns=bool(_TO_FROM.fullmatch(corner)) or (suggests_target(corner) and "from" not in corner.casefold()),
    )


def _require_square(weights: Floats) -> None:
    height, width = weights.shape
    if height != width:
        shape = f"{counted(height, 'row')} and {counted(width, 'column')}"
        help = (
            OTHER_USES
            if height > width + 1
            else "a number with a decimal comma needs quotes"
            if width == 2 * height
            else None
        )
        raise Fault(f"the matrix has {shape} of numbers, so it is not square", help)


def _require_distinct(table: Table, labels: list[str], side: str, first: int = 0) -> None:
    seen = {""}
    for place, label in enumerate(labels):
        if label in seen:
            message = f"two {side}s are labelled {excerpt(label)}" if label else f"{side} {place + 1} has no label"
            raise table.fault(-1 if side == "column" else first + place, message)
        seen.add(label)


def _without_totals(rows: list[str], columns: list[str], weights: Floats) -> tuple[int, list[str], list[str], Floats]:
    """Drop the margins, be they last or first. The number is that of the rows dropped at the top."""
    is_first = suggests_total(rows[0]) or suggests_total(columns[0])
    way = -1 if is_first and not (suggests_total(rows[-1]) or suggests_total(columns[-1])) else 1
    drops_row, drops_column = _margins(rows[::way], columns[::way], weights[::way, ::way])
    kept_rows, kept_columns = (
        slice(int(drops), None) if way < 0 else slice(size - drops)
        for drops, size in zip((drops_row, drops_column), weights.shape, strict=True)
    )
    return kept_rows.start or 0, rows[kept_rows], columns[kept_columns], weights[kept_rows, kept_columns]


def _margins(rows: list[str], columns: list[str], weights: Floats) -> tuple[bool, bool]:
    """Whether the last row, and the last column, is headed as the total of the others and is that."""
    if min(weights.shape) < 2 or (rows[-1] in columns and np.allclose(weights.sum(axis=1), 1)):
        return False, False
    row_sums, column_sums = weights[:, :-1].sum(axis=1), weights[:-1].sum(axis=0)
    drops_column = suggests_total(columns[-1]) and (
        np.allclose(row_sums, weights[:, -1], rtol=MOST) or (columns[-1] not in rows and _is_mean(weights.T))
    )
    drops_row = suggests_total(rows[-1]) and (
        drops_column
        or np.allclose(column_sums, weights[-1], rtol=MOST)
        or (rows[-1] not in columns and _is_mean(weights))
    )
    are_sums = np.allclose(row_sums, weights[:, -1], atol=0) and np.allclose(column_sums, weights[-1], atol=0)
    if are_sums and len(weights) > 2 and not (drops_column or drops_row):
        raise Fault(
            f"{excerpt(columns[-1])} could be a state, or the totals of the rows and the columns",
            "head the totals Total; a state with these numbers must not come last",
        )
    return drops_row, drops_column


def _require_no_sizes(table: Table, rows: list[str], columns: list[str], weights: Floats) -> None:
    """Refuse a first or last column with no row, such as Issuers, if the shares in the others are whole without it."""
    find = matcher(rows)
    for place in (0, len(columns) - 1) if len(columns) > 2 and len(rows) > 1 else ():
        others = np.delete(weights, place, axis=1)
        totals = others.sum(axis=1)
        is_whole = any(
            np.allclose(totals, whole, rtol=MOST) and not np.allclose(weights.sum(axis=1), whole, rtol=MOST)
            for whole in (1, 100)
        )
        if (
            is_whole
            and find(columns[place]) is None
            and weights[:, place].min() >= 1
            and not plain_number(columns[place])
        ):
            message = f"{excerpt(columns[place])} could be a state, or the size of each row"
            raise table.header_fault(message, "drop the column, or give the state a row")


def _is_mean(shares: Floats) -> bool:
    """In a pivot table of shares, the last row is a mean of the others and not their sum."""
    totals = shares.sum(axis=1)
    return np.allclose(totals, totals[-1], rtol=MOST)


def _matched(
    table: Table, labels: Column, rows: list[str], columns: list[str], first: int
) -> tuple[list[str], list[int]]:
    """The states, and the state of each row. One that is never left may lack a row, and one never entered a column."""
    _require_distinct(table, columns, "column")
    _require_distinct(table, rows, "row", first)
    places = list(map(matcher(columns), rows))
    unmatched = [row for row, place in enumerate(places) if place is None]
    if unmatched and len(rows) == len(columns):
        plain = [[_R_NAME.sub("", _TRIMMINGS.sub("", label)) for label in side] for side in (rows, columns)]
        if plain[0] == plain[1] and len(set(plain[0])) == len(rows):
            return [_TRIMMINGS.sub("", label) for label in rows], list(range(len(rows)))
        are_numbered = labels is table.index and labels.counts_rows
        if len(unmatched) == len(rows) and (are_numbered or are_made_up(columns)):
            return columns if are_numbered else rows, list(range(len(rows)))
        if are_numbered:
            raise table.header_fault(
                "the first column could number the rows, or name their states",
                "label the rows as the columns are, or head that column from",
            )
    _require_new_states(table, rows, columns, places, first)
    names, sources = list(columns), []
    for label, place in zip(rows, places, strict=True):
        if place is None:
            place = len(names)
            names.append(label)
        sources.append(place)
    if len(set(sources)) < len(sources):
        row = next(row for row, source in enumerate(sources) if source in sources[:row])
        raise table.fault(first + row, f"two rows are labelled {excerpt(rows[row])}")
    if unmatched:
        note(f"{table.source}: nothing leads to {listing(rows[row] for row in unmatched)}, for want of a column")
    return names, sources


def _require_new_states(
    table: Table, rows: list[str], columns: list[str], places: list[int | None], first: int
) -> None:
    """Refuse a row with no column, if it may be another name for a column with no row."""
    taken = set(places)
    rowless = {place: name for place, name in enumerate(columns) if place not in taken}
    matches = len(places) - places.count(None)
    is_sorted = matches > 1 and rows == sorted(rows) and columns == sorted(columns)  # as a program writes them
    for row, label in islice(((row, label) for row, label in enumerate(rows) if places[row] is None), 100):
        close = None if exact_number(label) is not None else did_you_mean(label, rowless.values())
        if close or suggests_total(label) or 2 * matches < len(rows) or (row in rowless and not is_sorted):
            way_out = f"the columns are {listing(columns)}; a state that nothing leads to needs a column of zeros"
            raise table.fault(first + row, f"no column is labelled {excerpt(label)}, as this row is", close or way_out)
