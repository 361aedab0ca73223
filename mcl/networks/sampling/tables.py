"""Potentials as full tables of logarithms, which no evidence can make underflow."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from mcl.numerics.arrays import Floats
from mcl.numerics.estimates import NO_SCALE

_RUN = 256  # numpy is slow unless its innermost loop is about this long
_SMALL = 16 * _RUN
_FLOOR = -400.0


class Table(NamedTuple):
    scope: tuple[int, ...]
    logs: Floats  # one axis per variable of the scope

    def arranged(self, scope: Sequence[int]) -> "Table":
        return Table(tuple(scope), self.logs.transpose([self.scope.index(variable) for variable in scope]))


def table_of(scope: Iterable[int], values: Floats) -> Table:
    with np.errstate(divide="ignore"):
        return Table(tuple(scope), np.log(values))


def relative(logs: Floats) -> tuple[Floats, float]:
    """Values as shares of the largest, and its logarithm. They serve approximations: a positive one never becomes 0."""
    top = max(float(logs.max()), NO_SCALE)
    return np.exp(np.maximum(logs - top, _FLOOR)) * (logs > -np.inf), top


def shares(logs: Floats) -> tuple[Floats, Floats]:
    """Values divided by their sum over the first axis, or 0 where that is 0, and the sum's logarithm."""
    top = logs.max(axis=0, keepdims=True, initial=NO_SCALE)
    values = logs - top
    total = np.exp(values, out=values).sum(axis=0, keepdims=True)
    with np.errstate(divide="ignore"):
        top += np.log(total)
    values /= np.maximum(total, 1, out=total)
    return values, top[0]


def log_sum(logs: Floats) -> Floats:
    return shares(logs)[1]


def reciprocal(logs: Floats) -> Floats:
    """The logarithms of 1/x, where 1/0 is 0: a draw that meets a zero is dead either way."""
    return np.where(logs > -np.inf, -logs, -np.inf)


def multiplied(tables: Sequence[Table], scope: Sequence[int]) -> Table:
    """The product, over a scope that holds just the tables' variables."""
    sizes = {v: size for table in tables for v, size in zip(table.scope, table.logs.shape, strict=True)}
    shape = [sizes[variable] for variable in scope]
    if len(tables) > 2 and math.prod(shape) > _SMALL:
        # Smallest first, so that few of the products span the whole scope.
        product, *rest = sorted(tables, key=lambda table: table.logs.size)
        for table in rest:
            product = multiplied([product, table], [v for v in scope if v in product.scope or v in table.scope])
        return product
    total = _spread(tables[0], scope, shape)
    for table in tables[1:]:
        total = total + _spread(table, scope, shape)
    return Table(tuple(scope), total.reshape(shape))


def _spread(table: Table, scope: Sequence[int], shape: list[int]) -> Floats:
    """The table ready to broadcast over the scope. In a large scope, the last axes are written out as one."""
    logs = table.arranged([variable for variable in scope if variable in table.scope]).logs
    own = [size if variable in table.scope else 1 for variable, size in zip(scope, shape, strict=True)]
    if math.prod(shape) <= _SMALL:
        return logs.reshape(own)
    cut = next(cut for cut in reversed(range(len(shape))) if math.prod(shape[cut:]) >= _RUN)
    logs = logs.reshape(*own[:cut], -1)
    if own[cut:] == shape[cut:]:
        return logs
    return logs.take(np.broadcast_to(np.arange(logs.shape[-1]).reshape(own[cut:]), shape[cut:]).ravel(), axis=-1)


def separated(table: Table) -> list[Table]:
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
            parts.append(Table((variable,), own))
            table = Table(others, logs[row])
    return [*parts, table]
