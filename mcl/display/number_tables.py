"""Numbers with any count of axes, laid out as a line, a list or a matrix."""

import math
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

from mcl.core.results import Column, Result
from mcl.display.blocks import Block, Line, Room, TableBlock, both_ends, hidden, labels_at, with_gap
from mcl.display.digits import (
    FARTHEST_LOG,
    SHOWN,
    bounded_text,
    estimate_text,
    exact_text,
    is_beyond_double,
    number_text,
)
from mcl.numerics.arrays import Floats, Ints

Index = tuple[int, ...]


def number_blocks(result: Result, room: Room) -> list[Block]:
    shape = np.shape(result.value)
    if not shape:
        return _single(result, room)
    is_joint = all(axis.role == "target" for axis in result.axes) and math.prod(shape) <= min(room.rows, 40)
    return _listed(result, room) if len(shape) == 1 or is_joint else _matrices(result, room)


def _entry(entries: Any, place: Index) -> Any:
    return None if entries is None else np.asarray(entries).item(*place)


def decimal_text(result: Result, place: Index, digits: int = SHOWN) -> str:
    value, log, stderr, exact = (
        _entry(field, place) for field in (result.value, result.log, result.stderr, result.exact)
    )
    if stderr is None and (error_bound := _entry(result.accuracy.error_bounds, place)) is not None:
        return bounded_text(value, error_bound, log)
    if value == 1 and _is_short_of_one(result, place, exact):
        value = math.nextafter(1, 0)
    if stderr is not None:
        return " ± ".join(filter(None, estimate_text(value, stderr, log)))
    return number_text(value, log, result.bound, digits)


def _is_short_of_one(result: Result, place: Index, exact: Any) -> bool:
    """Whether a probability that rounded to 1 is known to be less."""
    if exact is not None:
        return bool(exact < 1)
    if result.kind != "distribution":
        return False
    row = tuple(slice(None) if axis.role == "target" else at for axis, at in zip(result.axes, place, strict=True))
    possible = result.value[row] > 0 if result.log is None else result.log[row] > -np.inf
    return bool(np.count_nonzero(possible) > 1)


def _column_text(result: Result, column: Column, place: Index) -> str:
    # Sampled, these come with no error of their own, which is about that of a mean of n draws.
    bound = max(result.n, 100) ** -0.5 / 10 if result.stderr is not None and result.n else result.bound
    return number_text(_entry(result.columns[column], place), bound=bound)


def _single(result: Result, room: Room) -> list[Block]:
    if not (text := decimal_text(result, ())):
        return [Line("no value")]
    if result.exact is not None and (fraction := exact_text(_entry(result.exact, ()), room.digits * 25)) != text:
        is_equal = not text.startswith(">") and Decimal(text) == _entry(result.exact, ())
        text = f"{fraction} {'=' if is_equal else '≈'} {text}"
    beside = [f"{column.title} {found}" for column in result.columns if (found := _column_text(result, column, ()))]
    if result.method and (log := _entry(result.log, ())) is not None and abs(log) < FARTHEST_LOG:
        value, stderr = _entry(result.value, ()), _entry(result.stderr, ())
        if stderr is None:
            beside.append(f"log {number_text(log, bound=result.bound)}")
        elif is_beyond_double(value, log):
            beside.append(f"log {log:.1f}")
        else:
            beside.append(f"log {estimate_text(log, stderr / abs(value))[0]}")
    return [Line(text + (f"  ({', '.join(beside)})" if beside else ""))]


def value_name(result: Result) -> str:
    if result.kind == "distribution" or result.query.startswith(("prob ", "absorb ")):
        return "probability"
    return "mean" if result.sd is not None else "value"


def _listed(result: Result, room: Room) -> list[Block]:
    """One row for each entry."""
    values = np.asarray(result.value)
    by_size = result.kind == "distribution" and values.ndim == 1 and values.size > room.rows
    shown = largest(result, values, room.rows * 3 // 4) if by_size else both_ends(values.size, room.rows)
    indices = np.unravel_index(shown, values.shape)
    places: list[Index] = list(zip(*(index.tolist() for index in indices), strict=True))
    columns = [(axis.name, labels_at(axis.labels, index)) for axis, index in zip(result.axes, indices, strict=True)]
    if result.exact is not None:
        columns.append(("exact", [exact_text(result.exact[place], room.digits) for place in places]))
    columns.append((value_name(result), [decimal_text(result, place) for place in places]))
    columns += [(column.title, [_column_text(result, column, at) for at in places]) for column in result.columns]
    table = TableBlock(
        [name for name, _ in columns],
        [list(row) for row in zip(*(cells for _, cells in columns), strict=True)],
        values.ndim,
        np.nan_to_num(values[indices]).clip(0, 1).tolist() if result.kind == "distribution" else None,
    )
    if by_size:
        return [table, *hidden(values.size - len(shown), "state", left_over(result, shown))]
    return [with_gap(table, shown), *hidden(values.size - len(shown), "row")]


def largest(result: Result, weights: Floats, most: int) -> Ints:
    """Where the largest weights are, in order of position. Zeros are left out."""
    by_log = result.log is not None and result.log.shape == weights.shape
    weights = result.log if by_log else weights
    possible = np.flatnonzero(weights > (-np.inf if by_log else 0))
    if len(possible) <= most:
        return possible if len(possible) else np.arange(most)
    weights = weights[possible]
    least = np.partition(weights, -most)[-most]
    above = possible[weights > least]
    return np.sort(np.append(above, possible[weights == least][: most - len(above)]))


def left_over(result: Result, shown: Ints) -> str:
    others = np.ones(len(result.value), dtype=bool)
    others[shown] = False
    if total := float(np.sum(result.value, where=others)):
        return f", none larger, which total {number_text(total, bound=max(result.bound or 0, 1e-3))}"
    if result.log is not None and np.isfinite(result.log[others]).any():
        return ", none larger"
    return ", all 0" if result.stderr is None else ", all estimated at 0"


def _matrices(result: Result, room: Room) -> list[Block]:
    """One axis across the page and the others down it, once for each field."""
    shape = result.value.shape
    across = 0 if len(shape) == 2 and shape[0] <= 8 and shape[1] > 12 else len(shape) - 1
    down = [axis for axis in range(len(shape)) if axis != across]
    height = math.prod(shape[axis] for axis in down)

    def chosen(axes: list[int], count: int, most: int) -> tuple[Ints, bool]:
        if result.kind != "distribution" or count <= most or [result.axes[axis].role for axis in axes] != ["target"]:
            return both_ends(count, most) if axes == down else np.arange(min(count, most)), False
        others = tuple(axis for axis in range(len(shape)) if axis not in axes)
        return largest(result, result.value.max(axis=others), most), True

    (rows, rows_by_size), (columns, columns_by_size) = (
        chosen(down, height, room.rows),
        chosen([across], shape[across], room.columns),
    )
    indices = np.unravel_index(rows, [shape[axis] for axis in down])
    names = zip(*(labels_at(result.axes[axis].labels, at) for axis, at in zip(down, indices, strict=True)), strict=True)
    starts = list(zip(names, zip(*(index.tolist() for index in indices), strict=True), strict=True))
    header = [result.axes[axis].name for axis in down]
    header[-1] = " \\ ".join(filter(None, [header[-1], result.axes[across].name]))
    header += labels_at(result.axes[across].labels, columns)

    def matrix(cell: Callable[[Index], str]) -> TableBlock:
        body = [
            [*labels, *(cell((*at[:across], column, *at[across:])) for column in columns.tolist())]
            for labels, at in starts
        ]
        table = TableBlock(header, body, len(down))
        return table if rows_by_size else with_gap(table, rows)

    def value(place: Index) -> str:
        return decimal_text(result, place) if result.exact is None else exact_text(result.exact[place], room.digits)

    blocks: list[Block] = [matrix(value)]
    for column in result.columns:
        blocks += [Line(column.title, "caption"), matrix(partial(_column_text, result, column))]
    blocks += hidden(height - len(rows), "row", ", with smaller values" if rows_by_size else "")
    return blocks + hidden(shape[across] - len(columns), "column", ", with smaller values" if columns_by_size else "")
