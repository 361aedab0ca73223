"""A result as one tidy table: a column for each axis and each field, a row for each value, and every digit."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from mcl.core.labels import fraction_text, label_of
from mcl.core.results import Result
from mcl.data.csv_text import written_cell
from mcl.display.blocks import labels_at
from mcl.display.terminal import printable
from mcl.display.views import row_ranges, view_of
from mcl.numerics.arrays import Array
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
    header = list({key: None for columns in _chunks(result, 1, 1, {}) for key in _keyed(columns)})
    yield written([[written_cell(name or "key") for name, _ in header] + ["model"] * bool(model)])
    for columns in _chunks(result, thresholds.WRITE_CHUNK, None, {}):
        count, cells = len(columns[0][1]), _keyed(columns)
        ordered = [cells.get(key) or [""] * count for key in header]
        yield written(zip(*ordered, *([[written_cell(model)] * count] if model else []), strict=True))


def _keyed(columns: _Written) -> dict[tuple[str, int], list[str]]:
    """A node may be called `value`, so a column is known by its name and how often that has come before."""
    seen = Counter[str]()
    keyed = {}
    for name, cells in columns:
        keyed[name, seen[name]] = cells
        seen[name] += 1
    return keyed


def _chunks(result: Result, size: int, most: int | None, inherited: Mapping[str, Any]) -> Iterator[_Written]:
    """The rows, `size` at a time; of each part, the first `most` chunks. A part inherits the fields of the whole."""
    shared = result.whole_fields(inherited)
    shared.pop("limit", None)  # It belongs to the plot, and to no row.
    if result.kind in ("cases", "path"):
        shared = {}  # These are data, which other programs read column by column.
    if result.accuracy.error_bounds is not None:
        shared.pop("bound", None)  # Each row has its own.
    if result.parts is None:
        for columns in islice(_tables(result, size), most):
            count = len(columns[0][1])
            # The count of draws is not the step, which is also called n.
            yield columns + [
                ({"n": "draws"}.get(name, name), _cells([found]) * count) for name, found in shared.items()
            ]
        return
    for key, part in result.parts.items():
        axes = tuple(axis._replace(name="state") if axis.name == key else axis for axis in part.axes)
        for columns in _chunks(replace(part, axes=axes), size, most, shared):
            yield [(result.axes[0].name, [written_cell(key)] * len(columns[0][1])), *columns]


def _tables(result: Result, size: int) -> Iterator[_Written]:
    if view := view_of(result):
        for columns in view.columns(result, size):
            yield [(name, _cells(cells)) for name, cells in columns]
    elif result.kind == "cases":
        for rows in row_ranges(len(next(iter(result.value.values()))), size):
            yield [(name, _cells(np.asarray(entries)[rows])) for name, entries in result.value.items()]
    else:
        yield from _arrays(result, size)


def _arrays(result: Result, size: int) -> Iterator[_Written]:
    fields = {name: _as_array(found) for name, found in result.entry_fields().items()}
    if result.bound and result.accuracy.error_bounds is not None:
        fields["bound"] = result.bounds()
    shape = fields["value"].shape
    unnamed = len(shape) - len(result.axes)
    counters = ["run", "step"][2 - unnamed :] if result.kind == "path" else ["row", "item"][2 - unnamed :]
    for rows in row_ranges(math.prod(shape), size):
        places = np.unravel_index(rows, shape) if shape else ()
        columns: _Written = []
        for axis, positions in zip(result.axes, places, strict=False):
            distinct, where = np.unique(positions, return_inverse=True)
            labels = np.array(list(map(written_cell, labels_at(axis.labels, distinct))), dtype=object)
            columns.append((axis.name, labels[where].tolist()))
        for name, positions in zip(counters, places[len(result.axes) :], strict=True):
            columns.append((name, _cells(positions + (name == "run"))))
        for name, array in fields.items():
            entries = array[places] if shape else array.reshape(1)
            if name == "exact":
                columns.append(
                    (name, [_cell(x) if isinstance(x, float) else fraction_text(x) for x in entries.tolist()])
                )
            else:
                columns.append(("state" if result.kind == "path" else name, _cells(entries)))
        yield columns


def _as_array(value: Any) -> Array:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list) and value and all(isinstance(row, list) and len(row) == len(value[0]) for row in value):
        return np.stack([np.fromiter(row, dtype=object) for row in value])
    items = np.fromiter(value if isinstance(value, list) else [value], dtype=object)
    return items if isinstance(value, list) else items.reshape(())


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
