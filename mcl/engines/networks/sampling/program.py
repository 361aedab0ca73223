"""A proposal and what is asked of it, laid out in flat arrays as steps for the draw kernel.

The variables on which the weight depends are drawn first. Once the weight is known, each of the others can be tallied
by its whole row instead of the one state drawn. For the first kind that would be biased, so they are tallied by their
conditional given their Markov blanket.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mcl.engines.networks.sampling import draw_kernel as do
from mcl.engines.networks.sampling.log_factors import LogFactor, multiplied
from mcl.engines.networks.sampling.proposal import Draw, Potential, Proposal
from mcl.engines.networks.sampling.target import Target
from mcl.engines.networks.sampling.trees import ProbabilityTree
from mcl.numerics.arrays import Array, Floats, Ints
from mcl.numerics.estimates import NO_SCALE
from mcl.runtime import thresholds


class Program(NamedTuple):
    """Weights come in groups. Group 0 is all ones; then comes one for each component, and if several, their product."""

    weighing: Ints  # the steps that settle the weights
    tallying: Ints  # the steps after them
    lookups: Ints
    axes: Ints
    nodes: Array
    values: Floats
    columns: dict[int, int]  # each variable's place among the states; column 0 is always 0
    widest: int  # the most states of any variable
    components: int
    groups: Ints  # per tallied state
    low: Floats  # per tallied state, the least and the most that one draw can add, per unit of weight
    high: Floats
    constant: float
    cost: float  # of a draw, where a plain variable counts 1

    @property
    def whole(self) -> int:
        """The group that has the weight of the whole configuration."""
        return self.components + (self.components > 1)

    @property
    def weighed(self) -> list[int]:
        """The variables on which the weight depends."""
        drawn = set(self.weighing[1 :: do.STEP].tolist())
        return [variable for variable, column in self.columns.items() if column in drawn]

    @property
    def cells(self) -> int:
        return len(self.values)


def program_of(
    target: Target, proposal: Proposal, tallied: Sequence[int] = (), watched: Sequence[int] = (), plain: bool = False
) -> Program:
    """Steps that total the states of `tallied`, in that order, and leave the states of `watched` to be read."""
    layout = _Layout(target.sizes, proposal.draws)
    terms = [(term, term.scope) for term in proposal.terms]
    weighed = {variable for _, scope in terms for variable in scope}
    for draw in reversed(proposal.draws):
        if draw.rows is None or draw.variable in weighed:
            weighed.update((draw.variable, *draw.context))
    group, components = _groups(target, proposal.draws, weighed, plain)

    constant = proposal.constant
    for draw in proposal.draws:
        if draw.variable in weighed:
            layout.draw(draw, do.DRAW, group[draw.variable])
    for term, scope in terms:
        if scope:
            layout.term(term, group[scope[0]])
        else:
            constant += float(term.logs.flat[0])
    weighing = len(layout.steps)

    starts = np.cumsum([0, *target.sizes[list(tallied)]]).tolist()
    places = dict(zip(tallied, starts, strict=False))
    low, high = np.zeros(starts[-1]), np.ones(starts[-1])
    blankets: dict[int, list[LogFactor]] = {variable: [] for variable in tallied if variable in weighed and not plain}
    for table in target.tables:
        for variable in blankets.keys() & table.scope:
            blankets[variable].append(table)
    read = {*watched, *(tallied if plain else ())}
    read.update(variable for tables in blankets.values() for table in tables for variable in table.scope)
    for draw in reversed(proposal.draws):
        if draw.variable in read or draw.variable in places:
            read.update(draw.context)
    for draw in proposal.draws:
        variable, place = draw.variable, places.get(draw.variable, 0)
        action = do.DRAW if variable in read and variable not in weighed else 0
        if variable in places and not plain and variable not in weighed:
            assert draw.rows is not None
            rows = draw.rows.reshape(len(draw.rows), -1)
            low[place : place + len(rows)], high[place : place + len(rows)] = rows.min(axis=1), rows.max(axis=1)
            action |= do.TALLY_ROWS
        if action:
            layout.draw(draw, action, group[variable], place)
        if variable in places and plain:
            layout.step(do.TALLY_HITS, variable, [], group[variable], place)
    for variable, tables in blankets.items():
        layout.mix(variable, _blanket(variable, tables, target.sizes), do.TALLY_ROWS, group[variable], places[variable])

    steps = np.array(layout.steps, dtype=np.int64).reshape(-1, do.STEP)
    return Program(
        steps[:weighing].ravel(),
        steps[weighing:].ravel(),
        *layout.arrays(),
        layout.columns,
        int(steps[:, 2].max(initial=1)),
        components,
        np.repeat(np.array([group[variable] for variable in tallied], dtype=np.int64), np.diff(starts)),
        low,
        high,
        constant,
        layout.cost,
    )


def _groups(target: Target, draws: Sequence[Draw], weighed: set[int], plain: bool) -> tuple[dict[int, int], int]:
    """The group of weights that each variable needs, and the number of components that have weights."""
    if plain or not weighed:
        return {draw.variable: int(bool(weighed)) for draw in draws}, int(bool(weighed))
    leaders = sorted({target.components[variable] for variable in weighed})
    numbers = {leader: number for number, leader in enumerate(leaders, 1)}
    group: dict[int, int] = {}
    for draw in draws:
        if draw.variable in weighed:
            group[draw.variable] = numbers[target.components[draw.variable]]
        else:
            inherited = {group[variable] for variable in draw.context} - {0}
            group[draw.variable] = len(leaders) + 1 if len(inherited) > 1 else max(inherited, default=0)
    return group, len(leaders)


def _blanket(variable: int, tables: Sequence[LogFactor], sizes: Ints) -> list[LogFactor]:
    """The variable's tables, small ones multiplied together, with its own axis first and each row's largest at 1."""
    bundles: list[tuple[dict[int, int], list[LogFactor]]] = []
    for table in sorted(tables, key=lambda table: -table.logs.size):
        shape = dict(zip(table.scope, table.logs.shape, strict=True))
        for scope, members in bundles[-4:]:
            if math.prod((scope | shape).values()) <= max(thresholds.MERGED_CELLS, members[0].logs.size):
                scope |= shape
                members.append(table)
                break
        else:
            bundles.append(({variable: int(sizes[variable])} | shape, [table]))
    products = [multiplied(members, list(scope)) for scope, members in bundles]
    return [LogFactor(scope, logs - logs.max(axis=0, initial=NO_SCALE)) for scope, logs in products]


class _Layout:
    """The arrays of a program, as they grow."""

    def __init__(self, sizes: Ints, draws: Sequence[Draw]) -> None:
        self.sizes: list[int] = sizes.tolist()
        self.columns = {draw.variable: column for column, draw in enumerate(draws, 1)}
        self._column_of = np.zeros(len(sizes) + 1, np.int64)  # a leaf's -1 finds column 0
        self._column_of[list(self.columns)] = list(self.columns.values())
        self.steps: list[tuple[int, ...]] = []
        self.cost = 1.0
        self._lookups: list[tuple[int, ...]] = []
        self._axes: list[tuple[int, int]] = []
        self._nodes: list[Ints] = [np.zeros((0, 2), np.int64)]
        self._values: list[Floats] = []
        self._node_count = self._value_count = 0

    def step(self, action: int, variable: int, lookups: list[int], group: int, place: int = 0) -> None:
        size, column = (1, 0) if action == do.TERM else (self.sizes[variable], self.columns[variable])
        first = lookups[0] if lookups else 0
        self.steps.append((action, column, size, first, first + len(lookups), group, place))
        self.cost += (size + 1) / 4 * (1 + len(lookups) if action & do.MIX else 1)

    def draw(self, draw: Draw, action: int, group: int, place: int = 0) -> None:
        if draw.mixture:
            lookups = [self._lookup(rows, context, None) for context, rows in draw.mixture]
            self.step(action | do.MIX | do.BLEND, draw.variable, lookups, group, place)
        elif draw.rows is None:
            self.mix(draw.variable, draw.factors, action | do.WEIGH, group, place)
        else:
            lookup = self._lookup(draw.rows, draw.context, draw.tree)
            self.step(action, draw.variable, [lookup], group, place)

    def term(self, term: Potential, group: int) -> None:
        tree = term if isinstance(term, ProbabilityTree) else None
        self.step(do.TERM, 0, [self._lookup(term.logs[None], term.scope, tree)], group)

    def mix(self, variable: int, factors: Sequence[LogFactor], action: int, group: int, place: int) -> None:
        in_logs = sum(np.abs(logs).max(where=logs > -np.inf, initial=0) for _, logs in factors) > thresholds.SAFE_RANGE
        lookups = [self._lookup(logs if in_logs else np.exp(logs), scope[1:], None) for scope, logs in factors]
        self.step(action | do.MIX | (do.IN_LOGS if in_logs else 0), variable, lookups, group, place)

    def _lookup(self, rows: Floats, context: Sequence[int], tree: ProbabilityTree | None) -> int:
        first, root, depth = len(self._axes), self._node_count, 0
        if tree is None:
            stride = rows.size
            for variable in context:
                stride //= self.sizes[variable]
                self._axes.append((self.columns[variable], stride))
        else:
            children = np.where(tree.tested < 0, np.arange(len(tree.first)), tree.first)
            self._nodes.append(np.stack([self._column_of[tree.tested], children], axis=1))
            self._node_count += len(children)
            depth = tree.depth()
        self._lookups.append((self._value_count, first, len(self._axes), root, depth))
        self._values.append(rows.reshape(len(rows), -1))
        self._value_count += rows.size
        self.cost += (len(self._axes) - first) / 20 + depth / 4
        return len(self._lookups) - 1

    def arrays(self) -> tuple[Ints, Ints, Array, Floats]:
        """A row's states are put side by side, so that a draw touches one cache line."""
        values = np.empty(self._value_count)
        for (start, *_), rows in zip(self._lookups, self._values, strict=True):
            values[start : start + rows.size].reshape(-1, len(rows))[:] = rows.T
        lookups, axes = np.array(self._lookups, dtype=np.int64), np.array(self._axes, dtype=np.int64)
        return lookups.ravel(), axes.ravel(), np.concatenate(self._nodes).astype(np.uint32).ravel(), values
