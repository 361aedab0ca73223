"""A result as one tidy table: a column for each axis and each field, a row for each value, and every digit."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from mcl.core.labels import fraction_text, label_of
from mcl.core.results import Result
from mcl.core.tidy import DATA, data_columns, data_length, entries_of, keyed, leaves
from mcl.data.csv_text import written_cell
from mcl.display.blocks import labels_at
from mcl.display.terminal import printable
from mcl.display.views import row_ranges, view_of
from mcl.runtime import thresholds

# Columns whose cells are ready to write: quoted, and guarded against running as formulas.
_Written = list[tuple[str, list[str]]]


def csv_pieces(
    result: Result, delimiter: str = ",", for_terminal: bool = False, with_model: bool = False
) -> Iterator[str]:
    """The text in pieces. The model's name tells apart the results that share a stream."""
    model = result.model if with_model else None
    result = result.value.subject if result.kind == "plot" else result

    def written(rows: Iterable[Iterable[str]]) -> str:
        lines = [line or '""' for line in map(delimiter.join, rows)]  # A bare empty line would not count as a row.
        return "\n".join([*(map(printable, lines) if for_terminal else lines), ""])

    # Uneven parts may have different columns, and the first row of each shows which.
    header = list({key: None for columns in _chunks(result, 1, 1) for key in keyed(columns)})
    yield written([[written_cell(name or "key") for name, _ in header] + ["model"] * bool(model)])
    for columns in _chunks(result, thresholds.WRITE_CHUNK, None):
        count, cells = len(columns[0][1]), keyed(columns)
        ordered = [cells.get(key) or [""] * count for key in header]
        yield written(zip(*ordered, *([[written_cell(model)] * count] if model else []), strict=True))


def _chunks(result: Result, size: int, most: int | None) -> Iterator[_Written]:
    """The rows, `size` at a time; of each part, the first `most` chunks."""
    for keys, part, shared in leaves(result):
        for columns in islice(_tables(part, size), most):
            count = len(columns[0][1])
            yield [
                *((name, [written_cell(key)] * count) for name, key in keys),
                *columns,
                # The count of draws is not the step, which is also called n.
                *(({"n": "draws"}.get(name, name), _cells([found]) * count) for name, found in shared.items()),
            ]


def _tables(result: Result, size: int) -> Iterator[_Written]:
    if view := view_of(result):
        for columns in view.columns(result, size):
            yield [(name, _cells(cells)) for name, cells in columns]
    elif result.kind in DATA:
        for rows in row_ranges(data_length(result), size):
            yield [(name, _cells(cells)) for name, cells in data_columns(result, rows).items()]
    else:
        yield from _arrays(result, size)


def _arrays(result: Result, size: int) -> Iterator[_Written]:
    shape, axes, fields = entries_of(result)
    for rows in row_ranges(math.prod(shape), size):
        places = np.unravel_index(rows, shape) if shape else ()
        columns: _Written = []
        for (name, labels), positions in zip(axes, places, strict=True):
            distinct, where = np.unique(positions, return_inverse=True)
            written = np.array(list(map(written_cell, labels_at(labels, distinct))), dtype=object)
            columns.append((name, written[where].tolist()))
        for name, array in fields.items():
            entries = array[places] if shape else array.reshape(1)
            if name == "exact":
                columns.append(
                    (name, [_cell(x) if isinstance(x, float) else fraction_text(x) for x in entries.tolist()])
                )
            else:
                columns.append((name, _cells(entries)))
        yield columns


def _cells(values: Any) -> list[str]:
    if isinstance(values, np.ndarray):
        if values.dtype.kind in "iu" or (values.dtype.kind == "f" and not np.isnan(values).any()):
            return list(map(repr, values.tolist()))
        values = values.tolist()
        if set(map(type, values)) == {str}:
            return list(map({text: written_cell(text) for text in set(values)}.__getitem__, values))
    return list(map(_cell, values))


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else repr(float(value))
    return "" if value is None else written_cell(label_of(value))
