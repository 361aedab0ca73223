"""A result taken apart into named columns, as CSV and pandas both need it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from mcl.core.states import States
from mcl.numerics.arrays import Array, Ints

if TYPE_CHECKING:
    from mcl.core.results import Result

Content = TypeVar("Content")

DATA = ("path", "cases")  # the kinds of result that `data_columns` takes


def data_columns(result: "Result", rows: Ints | None = None) -> dict[str, Array]:
    """Cases, with a column for each node; or paths, as `run` if they have runs, `step` and `state`.

    Gives all the rows, or those asked for. The arrays may be the result's own.
    """
    if result.kind == "cases":
        return {node: states if rows is None else states[rows] for node, states in result.value.items()}
    places = np.unravel_index(np.arange(data_length(result)) if rows is None else rows, result.value.shape)
    runs = {"run": places[0] + 1} if len(places) > 1 else {}
    return {**runs, "step": places[-1], "state": result.value[places]}


def data_length(result: "Result") -> int:
    return len(next(iter(result.value.values()))) if result.kind == "cases" else int(result.value.size)


class Leaf(NamedTuple):
    """A result that has no parts, and its place in the whole."""

    keys: tuple[tuple[str, str], ...]  # the axis and the label of each part that it lies in
    result: "Result"
    shared: dict[str, Any]  # the fields that are the same in all its rows


def leaves(
    result: "Result", keys: tuple[tuple[str, str], ...] = (), inherited: Mapping[str, Any] | None = None
) -> Iterator[Leaf]:
    """The innermost parts, or the result itself. A part inherits the fields of the whole."""
    shared = result.whole_fields(inherited)
    shared.pop("limit", None)  # It belongs to the plot, and to no row.
    if result.kind in DATA:
        shared = {}  # These are data, which other programs read column by column.
    if result.accuracy.error_bounds is not None:
        shared.pop("bound", None)  # Each row has its own.
    if result.parts is None:
        yield Leaf(keys, result, shared)
        return
    for key, part in result.parts.items():
        axes = tuple(axis._replace(name="state") if axis.name == key else axis for axis in part.axes)
        yield from leaves(replace(part, axes=axes), (*keys, (result.axes[0].name, key)), shared)


class Entries(NamedTuple):
    """The fields of a result that is one array, or one value."""

    shape: tuple[int, ...]
    axes: list[tuple[str, Sequence[str]]]  # a name and labels for each dimension
    fields: dict[str, Array]


def entries_of(result: "Result") -> Entries:
    fields = {name: _as_array(found) for name, found in result.entry_fields().items()}
    if result.bound and result.accuracy.error_bounds is not None:
        fields["bound"] = result.bounds()
    shape = fields["value"].shape
    axes = [(axis.name, axis.labels) for axis in result.axes]
    unnamed = shape[len(axes) :]  # A list has no axes, so its items are counted.
    axes += zip(["row", "item"][2 - len(unnamed) :], (States.of(range(size)) for size in unnamed), strict=True)
    return Entries(shape, axes, fields)


def _as_array(value: Any) -> Array:
    if isinstance(value, np.ndarray):
        return value
    if isinstance(value, list) and value and all(isinstance(row, list) and len(row) == len(value[0]) for row in value):
        return np.stack([np.fromiter(row, dtype=object) for row in value])
    items = np.fromiter(value if isinstance(value, list) else [value], dtype=object)
    return items if isinstance(value, list) else items.reshape(())


def keyed(columns: Iterable[tuple[str, Content]]) -> dict[tuple[str, int], Content]:
    """A node may be called `value`, so a column is known by its name and how often that has come before."""
    seen: dict[str, int] = {}
    found = {}
    for name, cells in columns:
        seen[name] = seen.get(name, -1) + 1
        found[name, seen[name]] = cells
    return found
