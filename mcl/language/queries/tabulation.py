"""An engine's answer to a task, as a Result."""

from collections.abc import Mapping
from functools import partial

import numpy as np

from mcl.core.labels import Picked
from mcl.core.results import Column, Kind, Provenance, Result
from mcl.core.task import Grouping, Method, Task
from mcl.language.values.result_values import result_of
from mcl.numerics.accuracy import rounding
from mcl.numerics.answer import Answer
from mcl.numerics.arrays import Ints
from mcl.numerics.wide import Numbers, Wide, as_floats, sum_by

# Even a tiny model rounds a few dozen times, and past the larger depth an engine states a bound of its own.
_LEAST_DEPTH, _MOST_DEPTH = 200, 16_000_000


def tabulate(
    task: Task[object], answer: Answer, kind: Kind = "numbers", columns: Mapping[Column, Numbers] | None = None
) -> Result:
    """The answer under the task's axes, after any `group=` and `top=`. `columns` have the shape of the answer."""
    axes = task.axes
    if task.grouping:
        # The correlation between sampled entries is not known here, so their errors are added as if it were complete.
        answer, axes = answer.each_entry(partial(_added_up, task.grouping)), (*axes[:-1], task.grouping.axis)
    if task.top is not None and axes:
        count = len(axes[-1].labels)
        kept = _largest(answer.numbers.reshape(-1, count), task.top)
        answer = answer.each_entry(lambda numbers: numbers.reshape(-1, count)[:, kept])
        columns = {column: entries.reshape(-1, count)[:, kept] for column, entries in (columns or {}).items()}
        axes = (*axes[:-1], axes[-1]._replace(labels=Picked(axes[-1].labels, kept)))
    return result_of(answer, axes, kind if axes and axes[-1].role == "target" else "numbers", columns)


def with_provenance(result: Result, task: Task[object], rounds: bool) -> Result:
    """Record on a new result how it was found, and the rounding that this leaves."""
    method = task.sampling.method if task.sampling else str(task.method)
    result.provenance = Provenance(task.model_name, method, task.seed, (*task.remarks, *result.remarks))
    if rounds and task.method is Method.COMPUTED:
        result.accuracy = result.accuracy._replace(rounding=rounding_of(task))
    return result


def rounding_of(task: Task[object]) -> float:
    """The relative error that rounding leaves in a computed probability."""
    return rounding(min(_LEAST_DEPTH + task.depth, _MOST_DEPTH))


def _added_up(grouping: Grouping, numbers: Numbers) -> Numbers:
    groups, count = grouping.groups, len(grouping.axis.labels)
    rows = numbers.reshape(-1, len(groups)).shape[0]
    return sum_by((np.arange(rows)[:, None] * count + groups).ravel(), numbers.reshape(-1), rows * count)


def _largest(numbers: Numbers, count: int) -> Ints:
    """The columns with the largest entries, largest first; equal ones stay in their order."""
    sizes = numbers.log() if isinstance(numbers, Wide) else as_floats(numbers)
    sizes = -np.where(np.isnan(sizes), -np.inf, sizes).max(axis=0)
    cutoff = np.partition(sizes, count - 1)[count - 1] if count < len(sizes) else np.inf
    near = np.flatnonzero(sizes <= cutoff)
    return near[np.argsort(sizes[near], kind="stable")][:count]
