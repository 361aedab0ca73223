"""Tables that never were files: those of pandas and polars, and plain arrays. Neither library is imported here."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mcl.data.cells import cell_text
from mcl.data.columns import Cells, Column
from mcl.data.faults import Fault, reading
from mcl.data.headings import as_first_written, link_ends
from mcl.data.table import Table
from mcl.numerics.arrays import Array


def of_arrays(arrays: Mapping[str, Array], source: str) -> Table:
    columns = [Column.of_array(name, array) for name, array in arrays.items()]
    return _table(source, columns, len(next(iter(arrays.values()))))


def of_frame(frame: Any, source: str) -> Table:
    """From a DataFrame or a Series. An index comes first, as it does in the file that pandas would write."""
    if hasattr(frame, "to_frame"):
        frame = frame.to_frame()
    if not hasattr(frame, "index"):
        return _table(source, [_from_polars(column) for column in frame.get_columns()], len(frame))
    levels = [frame.index.get_level_values(level) for level in range(frame.index.nlevels)]
    # Above the labels of a pivot table's columns there may be a level that only names its values.
    headings = frame.columns
    while headings.nlevels > 1 and headings.get_level_values(0).nunique() == 1:
        headings = headings.droplevel(0)
    columns = [_from_pandas(cell_text(level.name), level.to_series()) for level in levels]
    if len(levels) == 1 and link_ends([columns[0].name, cell_text(headings.name)]) == (1, 0):
        columns[0].name = "to"  # The names of a pivot table's axes say which way round it is.
    for heading, (_, column) in zip(as_first_written(list(map(cell_text, headings))), frame.items(), strict=True):
        columns.append(_from_pandas(heading, column))
    if len(levels) == 1 and len(columns) > 2 and not (columns[0].name or columns[1].name) and columns[0].counts_rows:
        columns = columns[1:]  # The index of a file that was read back is the true one.
    return _table(source, columns, len(frame))


def _table(source: str, columns: Sequence[Column], height: int) -> Table:
    with reading(source):
        if not height or not any(column.name or column.sample for column in columns):
            raise Fault("the table is empty")
    return Table(source, columns, height, lambda row: row if row >= 0 else None, unit="row")


def _from_pandas(name: str, series: Any) -> Column:
    if getattr(series.dtype, "tz", None):
        return Column.of_array(name, _moments(series.dt.tz_localize(None), series.dt.tz_convert(None)))
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "iufM":
        return Column.of_array(name, series.to_numpy())
    if series.dtype.kind == "m":
        return Column.of_array(name, series.dt.total_seconds().to_numpy(float, na_value=np.nan))

    def encode(rows: slice) -> Cells:
        try:
            places, values = series.iloc[rows].factorize()
        except (TypeError, NotImplementedError):  # Its cells are lists, or the like.
            return Cells.of(map(cell_text, series.iloc[rows].tolist()))
        return Cells.picked(places, values.tolist())

    return Column(name, encode)


def _from_polars(series: Any) -> Column:
    name, kind = cell_text(series.name), series.dtype
    if getattr(kind, "time_zone", None):
        utc = series.dt.convert_time_zone("UTC")
        return Column.of_array(name, _moments(series.dt.replace_time_zone(None), utc.dt.replace_time_zone(None)))
    if str(kind).startswith("Duration"):
        return Column.of_array(name, (series.dt.total_microseconds() / 1e6).to_numpy())
    fits_numpy = kind.is_integer() and "128" not in str(kind) and not series.has_nulls()
    if fits_numpy or kind.is_float() or str(kind).startswith("Date"):
        return Column.of_array(name, series.to_numpy())

    def encode(rows: slice) -> Cells:
        part = series[rows]
        if not (kind.is_integer() or str(kind).startswith(("String", "Categorical", "Enum", "Boolean"))):
            return Cells.of(map(cell_text, part.to_list()))
        texts = part.cast(str)
        values = texts.unique().drop_nulls()
        places = texts.replace_strict(values, np.arange(len(values)), default=-1, return_dtype=int)
        return Cells.picked(places.to_numpy(), values.to_list())

    return Column(name, encode)


def _moments(local: Any, universal: Any) -> Array:
    """Dates that have a time zone. Days at one local time stay a day apart when the clocks change."""
    moments: Array = local.to_numpy()
    known = moments[~np.isnat(moments)]
    clocks = known - known.astype("datetime64[D]")
    return moments if (clocks == clocks[:1]).all() else np.asarray(universal.to_numpy())
