"""What a statement prints: a value with its labels, and all that is known about how it was found."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate, pairwise
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np

from mcl.core.labels import label_of
from mcl.numerics.accuracy import PROMISED, Accuracy, Run
from mcl.numerics.arrays import Bools, Floats

Kind = Literal[
    "numbers",  # a float, or an array with one Axis per dimension; nan is an empty cell
    "distribution",  # numbers that total 1 over the "target" axes
    "parts",  # uneven results side by side, in `parts`; the value is a dict of their values
    "path",  # an array of states, with a first axis of runs if there are several
    "cases",  # a dict from a column's name to an array of its entries
    "record",  # a dict, which the result's view lays out
    "formula",  # a function of n, whose str is the closed form
    "plain",  # a boolean, a name, or a list or array of such things
    "model",  # a Model, which the result's view lays out
    "plot",  # a Plot
]
NUMERIC = ("numbers", "distribution")

Role = Literal["sweep", "avoided", "start", "step", "target", "key"]  # in the order of an answer's axes


class Axis(NamedTuple):
    """One dimension of an answer."""

    role: Role
    name: str  # a heading: "p", "from", "n", "state", a node
    labels: Sequence[str]  # may be millions long and made on demand: slice it, or use its `index`


class Plot(NamedTuple):
    """A result that is to be drawn."""

    subject: "Result"
    log: str = ""  # the logarithmic axes: "x", "y" or "xy"


class Column(NamedTuple):
    """A further number beside each entry of a result, such as its standard deviation."""

    name: str  # in JSON, CSV and Python
    title: str  # in a table


class Provenance(NamedTuple):
    """Where a result came from."""

    model: str | None = None
    method: str | None = None
    seed: int | None = None
    remarks: tuple[str, ...] = ()  # sentences that belong to the answer
    line: int | None = None
    query: str = ""


@dataclass(slots=True, eq=False, repr=False)
class Result:
    """A printed value. Every field of the JSON output is an attribute, and None where it does not apply."""

    kind: Kind
    value: Any
    axes: tuple[Axis, ...] = ()
    parts: "dict[str, Result] | None" = None  # keyed by the labels of the one axis

    # These have the shape of `value`.
    exact: Any = None  # Fractions
    log: Any = None  # of the magnitude; where it is finite and `value` is 0 or inf, the value is beyond a double
    columns: dict[Column, Any] = field(default_factory=dict)

    facts: dict[str, float] = field(default_factory=dict)  # numbers that belong to the whole, such as its "limit"
    accuracy: Accuracy = field(default=Accuracy())
    provenance: Provenance = field(default=Provenance())
    view: object = None  # the `mcl.display.views.View` of a record or a model
    # Makes the `mcl.display.graphs.Graph` that joins the parts. A result that is worked out from this one has none.
    graph: Callable[[], object] | None = None

    @staticmethod
    def of_parts(axis: Axis, parts: "Sequence[Result]") -> "Result":
        keyed = dict(zip(axis.labels, parts, strict=True))

        def by_part(fields: list[Any]) -> dict[str, Any] | None:
            for each in fields:
                if each is not None:
                    return dict(zip(keyed, fields, strict=True))
            return None

        columns = {column: None for part in parts for column in part.columns}
        return Result(
            "parts",
            {key: part.value for key, part in keyed.items()},
            (axis,),
            keyed,
            exact=by_part([part.exact for part in parts]),
            log=by_part([part.log for part in parts]),
            columns={column: by_part([part.columns.get(column) for part in parts]) for column in columns},
            accuracy=Accuracy(by_part([part.accuracy.stderr for part in parts])),
        )

    def split(self, axis: Axis, axes: Sequence[Axis]) -> "Result":
        """A vector with no further columns, cut into a part for each label of `axis`. Each has one of `axes`."""
        spans = list(pairwise(accumulate([len(each.labels) for each in axes], initial=0)))

        def cut(entries: Any) -> list[Any]:
            return [None] * len(spans) if entries is None else [entries[first:last] for first, last in spans]

        accuracies = [Accuracy()] * len(spans) if self.stderr is None else map(Accuracy, cut(self.stderr))
        fields = zip(axes, cut(self.value), cut(self.exact), cut(self.log), accuracies, strict=True)
        parts = [
            Result(self.kind, value, (own,), None, exact, log, accuracy=accuracy)
            for own, value, exact, log, accuracy in fields
        ]
        whole = Result.of_parts(axis, parts)
        return whole.with_accuracy(run=self.accuracy.run) if self.accuracy.run else whole

    def with_accuracy(self, **changes: Any) -> "Result":
        return replace(self, accuracy=self.accuracy._replace(**changes))

    def with_provenance(self, **changes: Any) -> "Result":
        return replace(self, provenance=self.provenance._replace(**changes))

    def each_entry(self, change: Callable[[Any], Any], axes: tuple[Axis, ...]) -> "Result":
        """The result with `change` applied to every field that has the shape of `value`."""
        return Result(
            self.kind,
            change(self.value),
            axes,
            self.parts,
            None if self.exact is None else change(self.exact),
            None if self.log is None else change(self.log),
            {column: change(entries) for column, entries in self.columns.items()},
            self.facts,
            self.accuracy.each_entry(change),
            self.provenance,
            self.view,
        )

    def entry_fields(self) -> dict[str, Any]:
        """The fields that JSON and CSV give for each entry."""
        columns = {column.name: entries for column, entries in self.columns.items()}
        fields = {"value": self.value, "exact": self.exact, "stderr": self.stderr, **columns, "log": self.log}
        return {name: found for name, found in fields.items() if found is not None or name == "value"}

    def whole_fields(self, defaults: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The fields that JSON and CSV give for the result as a whole."""
        fields = {**self.facts, "bound": self.bound, "seed": self.seed, **self._run._asdict()}
        fields |= {name: found for name, found in (defaults or {}).items() if fields.get(name) is None}
        return {name: found for name, found in fields.items() if found is not None}

    @property
    def labels(self) -> tuple[tuple[str, ...], ...]:
        return tuple(tuple(axis.labels) for axis in self.axes)

    def pick(self, label: Any) -> "Result":
        """The part under one label of the first axis, with its fields."""
        key = label_of(label)
        if self.parts is not None:
            return self._within(self.parts[key])
        try:
            position = self.axes[0].labels.index(key)
        except (ValueError, IndexError):
            raise KeyError(label) from None
        part = self.each_entry(
            lambda array: array.item(position) if array.ndim == 1 else array[position], self.axes[1:]
        )
        if self.kind == "distribution" and self.axes[0].role == "target":
            part.kind = "numbers"
        if part.bound and part.accuracy.error_bounds is not None and (own := float(part.bounds().max())) < part.bound:
            return part.with_accuracy(bound=own if own > PROMISED else None)
        return part

    def _within(self, part: "Result") -> "Result":
        """One of the parts, with all that only the whole says of its accuracy and its provenance."""
        whole, own = self.accuracy, part.accuracy
        run = part._run._replace(**{name: said for name, said in self._run._asdict().items() if said is not None})
        return part.with_accuracy(
            run=run if whole.run or own.run else None,
            uses_stderr=whole.uses_stderr,
            bound=whole.bound or own.bound,
            rounding=whole.rounding or own.rounding,
        ).with_provenance(
            model=self.model or part.model,
            method=self.method or part.method,
            seed=part.seed if self.seed is None else self.seed,
        )

    def bounds(self) -> Any:
        """Each entry's own `bound`. A 0 that is not proved misses any other value by all of it."""
        is_zero = np.equal(self.value, 0) if self.log is None else np.isneginf(self.log)
        return np.where(is_zero & (self.accuracy.error_bounds > 0), 1, self.accuracy.error_bounds)

    def has_beyond_double(self) -> bool:
        """Whether only `log` can tell the size of some entry, or of a record's probability."""
        if self.parts is not None:
            return any(part.has_beyond_double() for part in self.parts.values())
        numbers = self.value if self.kind in NUMERIC else self.probability
        if self.log is None or numbers is None:
            return False
        return bool(beyond_double(np.asarray(numbers, dtype=float), np.asarray(self.log, dtype=float)).any())

    def copy(self) -> "Result":
        """A result that can be changed without changing this one."""
        return replace(self.each_entry(_copied, self.axes), parts=_copied(self.parts), graph=self.graph)

    # ---- The other fields of the JSON output

    @property
    def stderr(self) -> Any:
        return self.accuracy.stderr

    @property
    def bound(self) -> float | None:
        return self.accuracy.bound

    @property
    def _run(self) -> Run:
        return self.accuracy.run or Run()

    @property
    def n(self) -> int | None:
        return self._run.n

    @property
    def ess(self) -> float | None:
        return self._run.ess

    @property
    def gain(self) -> float | None:
        return self._run.gain

    @property
    def doubt(self) -> str | None:
        return self._run.doubt

    @property
    def check(self) -> str | None:
        return self._run.check

    @property
    def model(self) -> str | None:
        return self.provenance.model

    @property
    def method(self) -> str | None:
        return self.provenance.method

    @property
    def seed(self) -> int | None:
        return self.provenance.seed

    @property
    def remarks(self) -> tuple[str, ...]:
        return self.provenance.remarks

    @property
    def line(self) -> int | None:
        return self.provenance.line

    @property
    def query(self) -> str:
        return self.provenance.query

    @property
    def sd(self) -> Any:
        return self.entry_fields().get("sd")

    @property
    def steps(self) -> Any:
        return self.entry_fields().get("steps")

    @property
    def probability(self) -> float | None:
        return self.facts.get("probability")

    @property
    def limit(self) -> float | None:
        return self.facts.get("limit")

    # ---- As a Python value

    def __getitem__(self, label: Any) -> Any:
        """A number by its label; a smaller Result where axes remain."""
        if not self.axes:
            return self.value[label]
        picked = self.pick(label)
        return picked if picked.axes else picked.value

    def __iter__(self) -> Iterator[Any]:
        return iter(self.axes[0].labels if self.axes else self.value)

    def __eq__(self, other: object) -> bool:
        """Beside a number, a result stands for its value, so that `r == 0.5` is not silently false."""
        return self is other or (isinstance(other, Real) and isinstance(self.value, Real) and self.value == other)

    __hash__ = object.__hash__

    def __float__(self) -> float:
        return float(self.value)

    def __format__(self, spec: str) -> str:
        return format(self.value, spec) if spec else str(self)

    def __bool__(self) -> bool:
        return bool(self.value) if isinstance(self.value, bool | float) else True

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.to_numpy().astype(dtype, copy=False) if dtype else self.to_numpy()

    def to_numpy(self) -> Any:
        """The values as a new array. Uneven parts are padded with nan."""
        if self.parts is None:
            return np.array(self.value)
        arrays = [part.to_numpy().ravel() for part in self.parts.values()]
        width = max(map(len, arrays))
        return np.array([np.pad(array, (0, width - len(array)), constant_values=np.nan) for array in arrays])

    def to_dict(self, field: str = "value") -> Any:
        """A field as plain Python, in dicts keyed by label and nested once per axis."""
        if self.parts is not None:
            return {key: part.to_dict(field) for key, part in self.parts.items()}
        fields = self.entry_fields()
        found = fields[field] if field in fields else getattr(self, field)
        if isinstance(found, dict):
            return {key: item.tolist() if isinstance(item, np.ndarray) else item for key, item in found.items()}
        return _nest(found.tolist(), self.labels) if isinstance(found, np.ndarray) else found

    def to_pandas(self, field: str | None = None) -> Any:
        """A new pandas Series or DataFrame, with the result's labels.

        One axis or uneven parts give a Series, and more axes a DataFrame. Paths, cases, records and models give the
        table that their CSV has. A `field`, such as "value", "stderr" or "exact", gives that alone. By default, any
        `stderr`, `bound` or `doubt` stands beside `value`, as does `log` if a value is beyond a double.
        """
        from mcl.core.dataframes import to_pandas

        return to_pandas(self, field)

    def __repr__(self) -> str:
        log = f", log {self.log!r}" if isinstance(self.log, float) else ""
        return f"<Result of {self.query or self.kind}: {self.value!r}{log}>"


def beyond_double(values: Floats, logs: Floats) -> Bools:
    return np.asarray(np.isfinite(logs) & ((np.abs(values) < sys.float_info.min) | np.isinf(values)))


def _copied(field: Any) -> Any:
    if isinstance(field, dict):
        return {key: _copied(part) for key, part in field.items()}
    if isinstance(field, list):
        return list(map(_copied, field))
    return field.copy() if isinstance(field, np.ndarray | Result) else field


def _nest(items: Any, labels: tuple[tuple[str, ...], ...]) -> Any:
    if not labels:
        return items
    inner = [_nest(item, labels[1:]) for item in items] if len(labels) > 1 else items
    return dict(zip(labels[0], inner, strict=True))
