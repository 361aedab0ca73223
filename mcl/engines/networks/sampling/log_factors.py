"""Potentials as full tables of logarithms, which no evidence can make underflow."""

import math
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mcl.numerics.arrays import Floats
from mcl.numerics.estimates import NO_SCALE

_FLOOR = -400.0


class LogFactor(NamedTuple):
    scope: tuple[int, ...]
    logs: Floats  # one axis per variable of the scope

    def arranged(self, scope: Sequence[int]) -> "LogFactor":
        return LogFactor(tuple(scope), self.logs.transpose([self.scope.index(variable) for variable in scope]))


def log_factor(scope: Iterable[int], values: Floats) -> LogFactor:
    with np.errstate(divide="ignore"):
        return LogFactor(tuple(scope), np.log(values))


def relative(logs: Floats) -> tuple[Floats, float]:
    """Values as shares of the largest, and its logarithm. They serve approximations: a positive one never becomes 0."""
    top = max(float(logs.max()), NO_SCALE)
    return np.exp(np.maximum(logs - top, _FLOOR)) * (logs > -np.inf), top


def softmax(logs: Floats) -> tuple[Floats, Floats]:
    """Values divided by their sum over the first axis, or 0 where that is 0, and the sum's logarithm."""
    top = logs.max(axis=0, keepdims=True, initial=NO_SCALE)
    values = logs - top
    total = np.exp(values, out=values).sum(axis=0, keepdims=True)
    with np.errstate(divide="ignore"):
        top += np.log(total)
    values /= np.maximum(total, 1, out=total)
    return values, top[0]


def log_sum(logs: Floats) -> Floats:
    return softmax(logs)[1]


def summed(values: Floats, axes: Sequence[int]) -> Floats:
    """The sum along some axes, which are in order. numpy's own is slow among many short axes."""
    for gone, axis in enumerate(axes):
        before, after = values.shape[: axis - gone], values.shape[axis - gone + 1 :]
        blocks = values.reshape(math.prod(before), -1, math.prod(after))
        values = sum((blocks[:, state] for state in range(1, blocks.shape[1])), blocks[:, 0]).reshape(before + after)
    return values


def reciprocal(logs: Floats) -> Floats:
    """The logarithms of 1/x, where 1/0 is 0: a draw that meets a zero is dead either way."""
    return np.where(logs > -np.inf, -logs, -np.inf)


def multiplied(tables: Sequence[LogFactor], scope: Sequence[int]) -> LogFactor:
    """The product, over a scope that holds just the tables' variables."""
    sizes = {v: size for table in tables for v, size in zip(table.scope, table.logs.shape, strict=True)}

    def spread(table: LogFactor) -> Floats:
        logs = table.arranged([variable for variable in scope if variable in table.scope]).logs
        return logs.reshape([sizes[variable] if variable in table.scope else 1 for variable in scope])

    return LogFactor(tuple(scope), reduce(np.add, map(spread, tables)))


def separated(table: LogFactor) -> list[LogFactor]:
    """Factors of the table: one for each variable that only scales it, as a negative noisy-OR's do, and the rest."""
    parts = []
    for variable in table.scope if len(table.scope) > 1 else ():
        others = tuple(other for other in table.scope if other != variable)
        logs = table.arranged((variable, *others)).logs
        rows = logs.reshape(len(logs), -1)
        row, column = divmod(int(rows.argmax()), rows.shape[1])
        if not others or rows[row, column] == -np.inf:
            break
        own = rows[:, column] - rows[row, column]
        rebuilt = own[:, None] + rows[row]
        if np.all((rebuilt <= rows + 1e-13) & (rebuilt >= rows - 1e-13)):
            parts.append(LogFactor((variable,), own))
            table = LogFactor(others, logs[row])
    return [*parts, table]
