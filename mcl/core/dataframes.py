"""A result as a pandas Series or DataFrame. Only `Result.to_pandas` imports this, since pandas is optional."""

import math
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mcl.core.labels import Picked, label_of
from mcl.core.states import States
from mcl.core.tidy import DATA, Leaf, data_columns, entries_of, keyed, leaves
from mcl.numerics.arrays import Array

try:
    import pandas as pd
except ModuleNotFoundError as error:
    raise ModuleNotFoundError("to_pandas needs pandas (install it with: pip install pandas)", name="pandas") from error

if TYPE_CHECKING:
    from mcl.core.results import Result

_ERRORS = ("stderr", "bound", "doubt")


class _Rows(NamedTuple):
    """Some rows of a tidy table."""

    length: int
    labels: list[tuple[str, Any]]  # the columns that tell the rows apart, or those of a table
    fields: dict[str, Any]


def to_pandas(result: "Result", field: str | None) -> Any:
    result = result.value.subject if result.kind == "plot" else result
    found = list(leaves(result))
    names = _field_names(found, field)
    if result.parts is None and not _is_table(result):
        entries = entries_of(_own(result))
        levels = [(name, _typed(_axis_cells(labels))) for name, labels in entries.axes]
        return _shaped(_flat_fields(entries.fields, found[0], math.prod(entries.shape), names), levels)

    pieces = [rows for leaf in found for rows in _rows(leaf, names)]
    lengths = [rows.length for rows in pieces]
    labels = [(name, _typed(cells)) for name, cells in _joined([rows.labels for rows in pieces], lengths)]
    fields = dict(_joined([rows.fields.items() for rows in pieces], lengths))
    if not any(_is_table(leaf.result) for leaf in found):
        index = _index(labels)
        return _side_by_side({name: _series(name, fields[name], index) for name in names})
    columns = [(name or "key", cells) for name, cells in labels]
    if "log" in dict(labels):  # A view gives it, for CSV.
        fields.pop("log", None)
    columns += [(name, _series(name, fields[name])) for name in names if name in fields]
    table = pd.DataFrame({place: cells for place, (_, cells) in enumerate(columns)})  # Names may repeat.
    table.columns = [name for name, _ in columns]
    return table


# ---- Which fields


def _is_table(result: "Result") -> bool:
    return result.view is not None or result.kind in DATA


def _field_names(found: list[Leaf], field: str | None) -> list[str]:
    """The field that was asked for; or else the value, and all without which it would mislead."""
    known: dict[str, object] = {}
    for leaf in found:
        known |= leaf.result.entry_fields() | leaf.shared
        if leaf.result.bound:
            known["bound"] = leaf.result.bound
    if field is None:
        is_far = any(leaf.result.has_beyond_double() for leaf in found)
        return ["value", *(name for name in _ERRORS if name in known), *["log"] * is_far]
    if field not in known:
        raise ValueError(f"this result has no field {field!r} (it has {', '.join(known)})")
    return [field]


def _own(result: "Result") -> "Result":
    """pandas copies arrays, but not the lists that a plain value may have in its cells."""
    if result.kind == "formula":
        return result.each_entry(str, ())
    return result.copy() if result.kind == "plain" else result


def _flat_fields(arrays: dict[str, Any], leaf: Leaf, length: int, names: list[str]) -> dict[str, Array]:
    """Those of the named fields that the leaf has, with an entry for each of its rows."""
    flat = {}
    for name in names:
        if name in arrays:
            flat[name] = np.ravel(arrays[name])
        elif name in leaf.shared:
            flat[name] = _repeated(leaf.shared[name], length)
    return flat


def _repeated(item: Any, length: int) -> Array:
    return np.array([item], dtype=float if isinstance(item, float) else object).repeat(length)


# ---- Parts and tables, as rows


def _rows(leaf: Leaf, names: list[str]) -> Iterable[_Rows]:
    result = leaf.result
    if not _is_table(result):
        shape, axes, arrays = entries_of(_own(result))
        length = math.prod(shape)
        keys = [(name, _repeated(key, length)) for name, key in leaf.keys]
        yield _Rows(
            length,
            keys + _product([(name, _axis_cells(labels)) for name, labels in axes]),
            _flat_fields(arrays, leaf, length, names),
        )
        return
    view: Any = result.view  # Its class belongs to the layers above.
    # A table is its own value. Any other field is one number, such as the exact probability of an explanation.
    own = {name: item for name, item in result.entry_fields().items() if name != "value"}
    whole = leaf._replace(shared=leaf.shared | own)
    for columns in [list(data_columns(result).items())] if view is None else view.columns(result, sys.maxsize):
        length = len(columns[0][1])
        keys, facts = (
            [(name, _repeated(item, length)) for name, item in each] for each in (leaf.keys, result.facts.items())
        )
        yield _Rows(length, keys + columns + facts, _flat_fields({}, whole, length, names))


def _product(axes: list[tuple[str, Array]]) -> list[tuple[str, Array]]:
    """The labels of every entry of an array, with the last axis fastest."""
    if len(axes) < 2:
        return axes
    grids = np.meshgrid(*(cells for _, cells in axes), indexing="ij", copy=False)
    return [(name, grid.ravel()) for (name, _), grid in zip(axes, grids, strict=True)]


def _joined(pieces: Sequence[Iterable[tuple[str, Any]]], lengths: list[int]) -> list[tuple[str, Array]]:
    """The pieces end to end. A column that some of them lack is empty there."""
    tables = list(map(keyed, pieces))
    columns = []
    for key in dict.fromkeys(chain.from_iterable(tables)):
        runs = [table[key] if key in table else np.full(n, np.nan) for table, n in zip(tables, lengths, strict=True)]
        # numpy would turn integers and truths into floats to join them.
        is_uniform = all(isinstance(run, np.ndarray) and run.dtype == runs[0].dtype for run in runs)
        cells = np.concatenate(runs) if is_uniform else np.fromiter(chain.from_iterable(runs), object, sum(lengths))
        columns.append((key[0], cells))
    return columns


# ---- Labels


def _axis_cells(labels: Sequence[str]) -> Array:
    """States that are integers are never put into words."""
    states, indices = (
        (labels.labels, labels.indices) if isinstance(labels, Picked) else (labels, np.arange(len(labels)))
    )
    if isinstance(states, States) and len(states.variables) == 1 and states.variables[0].holds_integers:
        return states.variables[0].integers(states.positions(0, indices))
    return np.array(labels[:], dtype=object)


def _typed(cells: Array) -> Any:
    """A column of labels, as numbers if every one of them prints back the same."""
    if cells.dtype != object:
        return cells.astype(np.int64, copy=False) if cells.dtype.kind == "i" else cells
    codes, distinct = pd.factorize(cells)
    items = distinct.tolist()
    types = set(map(type, items))
    if str in types:
        items = _numbers_or_text(items if types == {str} else list(map(label_of, items)))
    typed = pd.Series(items)
    if typed.dtype == np.int64 and (codes < 0).any():
        typed = typed.astype("Int64")  # It has room for an empty cell.
    return pd.api.extensions.take(typed.values, codes, allow_fill=True)


def _numbers_or_text(texts: list[str]) -> Array | list[str]:
    for number in (int, float):
        with suppress(ValueError, OverflowError):
            numbers = np.fromiter(map(number, texts), number)
            # To pandas, nan is no label at all.
            if list(map(label_of, numbers.tolist())) == texts and not np.isnan(numbers).any():
                return numbers
    return texts


def _index(columns: list[tuple[str, Any]]) -> Any:
    """Levels keep the model's order. pandas would sort them, and then warn that the rows are out of order."""
    names = [name or None for name, _ in columns]
    if len(columns) == 1:
        return pd.Index(columns[0][1], name=names[0], copy=True)
    codes, levels = zip(*(pd.factorize(cells) for _, cells in columns), strict=True)
    return pd.MultiIndex(levels, codes, names=names, verify_integrity=False)


# ---- Fields


def _series(name: str, cells: Array, index: Any = None) -> Any:
    series = pd.Series(cells, index, name=name, copy=True)
    # Exact numbers stay Python's own, which do not overflow.
    return series if name == "exact" else series.infer_objects()


def _shaped(fields: dict[str, Array], axes: list[tuple[str, Any]]) -> Any:
    """The last of several axes goes across, and the others down."""
    if not axes:
        cells = np.concatenate(list(fields.values()), dtype=object)
        return _series(next(iter(fields)), cells, list(fields)).rename(None)
    if len(axes) == 1:
        index = _index(axes)
        return _side_by_side({name: _series(name, cells, index) for name, cells in fields.items()})
    down, across = _index(_product(axes[:-1])), _index(axes[-1:])
    arrays = {name: _series(name, cells).to_numpy().reshape(len(down), len(across)) for name, cells in fields.items()}
    return _side_by_side({name: pd.DataFrame(array, down, across, copy=True) for name, array in arrays.items()})


def _side_by_side(fields: dict[str, Any]) -> Any:
    return pd.concat(fields, axis=1) if len(fields) > 1 else next(iter(fields.values()))
