"""Noisy-OR and noisy-MAX nodes, and their decomposition into a chain of small tables.

Link k of the chain is the farthest proposal among causes 1 to k: the temporal decomposition of Heckerman and Breese,
"A new look at causal independence", 1994. Nothing here subtracts, so a tiny probability keeps its digits.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from mcl.engines.networks.network import MOST_PARENTS, Node
from mcl.errors import MclError
from mcl.numerics.arrays import Array, Floats, Fractions
from mcl.numerics.wide import SMALLEST, decimals
from mcl.runtime.context import limits, progress


class Cause(NamedTuple):
    """The distribution of one proposal, laid out as a node's table is. To propose the baseline is to propose nothing.

    Its parents are in the order of the node's own. The leak has none.
    """

    parents: tuple[str, ...]
    table: Floats
    rationals: Callable[[], Fractions]


class NoisyNode(Node):
    """A node that takes the proposal farthest from its baseline, which is its first state or its last.

    `sizes` counts each parent's states. Causes with the same parents become one.
    """

    is_noisy = True

    def __init__(
        self,
        name: str,
        states: Sequence[Any],
        parents: Sequence[str],
        sizes: Sequence[int],
        baseline: int,
        causes: Iterable[Cause],
    ) -> None:
        self._declare(name, states, parents)
        self.baseline, self._shape = baseline, (*sizes, len(states))
        self._outward = slice(None, None, -1 if baseline else 1)  # puts the baseline first
        self.causes = self._merged(causes) or (self._no_cause(),)
        for cause in self.causes:
            cause.table.setflags(write=False)

    @property
    def shape(self) -> tuple[int, ...]:
        return self._shape

    @cached_property
    def table(self) -> Floats:  # type: ignore[override]
        """Worked out when it is read. It doubles with each parent, so no query reads it."""
        self.require_table()
        table = self._expanded(cause.table for cause in self.causes)
        if table.min() < SMALLEST and _underflows(table, self._expanded(cause.table > 0 for cause in self.causes)):
            raise MclError(f"{self.name} has a probability below 1e-308, which a node's table cannot hold")
        table.setflags(write=False)
        return table

    def exact_table(self) -> Fractions:
        self.require_table()
        return self._expanded(cause.rationals() for cause in self.causes)

    def require_table(self, instead: str | None = None) -> None:
        """Refuse if the whole table is too large to work out."""
        limits().check("cells", math.prod(self.shape), f"the whole table of the noisy node {self.name}", instead)
        if len(self.parents) > MOST_PARENTS:
            raise MclError(f"{self.name} has {len(self.parents):,} parents, and a table can have {MOST_PARENTS}")

    def decompose(self, index: Mapping[str, int], spare_names: Iterator[str]) -> list[Node]:
        # Chains that meet their shared parents in one order can be eliminated side by side.
        causes = sorted(self.causes, key=lambda cause: sorted(map(index.__getitem__, cause.parents), reverse=True))
        if len(causes) > 1 and not causes[0].parents and (both := self._together(*causes[:2])):
            causes[:2] = [both]
        names = [*(next(spare_names) for _ in causes[1:]), self.name]
        links = [Node(names[0], self.states, causes[0].table, causes[0].parents, causes[0].rationals)]
        for name, before, cause in zip(names[1:], names, causes[1:], strict=False):
            exactly = partial(self._exact_link, cause)
            links.append(Node(name, self.states, self._link(cause.table), (before, *cause.parents), exactly))
        return links

    def _link(self, proposals: Array) -> Array:
        """The next link's table. Its first axis is the link before."""
        width = len(self.states)
        before = np.eye(width, dtype=proposals.dtype).reshape(width, *[1] * (proposals.ndim - 1), width)
        return self._farther(before, proposals)

    def _exact_link(self, cause: Cause) -> Fractions:
        return self._link(cause.rationals())

    def _farther(self, first: Array, second: Array) -> Array:
        """The distribution of the farther of two independent proposals; of truths, where that is positive."""
        first, second = first[..., self._outward], second[..., self._outward]
        farther = first * np.cumsum(second, axis=-1, dtype=second.dtype)
        farther[..., 1:] += np.cumsum(first[..., :-1], axis=-1, dtype=first.dtype) * second[..., 1:]
        return np.ascontiguousarray(farther[..., self._outward])

    def _exact_farthest(self, parts: Iterable[Callable[[], Fractions]]) -> Fractions:
        return reduce(self._farther, (part() for part in parts))

    def _farther_in_range(self, first: Floats, second: Floats) -> Floats | None:
        """None where doubles cannot hold it. Two links then keep apart what the engines multiply in wide numbers."""
        table = self._farther(first, second)
        return None if table.min() < SMALLEST and _underflows(table, self._farther(first > 0, second > 0)) else table

    def _together(self, leak: Cause, cause: Cause) -> Cause | None:
        if (table := self._farther_in_range(leak.table, cause.table)) is None:
            return None
        return Cause(cause.parents, table, partial(self._exact_farthest, [leak.rationals, cause.rationals]))

    def _merged(self, causes: Iterable[Cause]) -> tuple[Cause, ...]:
        merged: list[Cause] = []
        latest: dict[tuple[str, ...], tuple[int, list[Callable[[], Fractions]]]] = {}  # its place, and its parts
        cells = 0
        for cause in causes:
            place, parts = latest.get(cause.parents, (0, []))
            if parts and (table := self._farther_in_range(merged[place].table, cause.table)) is not None:
                parts.append(cause.rationals)
                merged[place] = Cause(cause.parents, table, partial(self._exact_farthest, parts))
                continue
            cells += cause.table.size * len(self.states)
            limits().check("cells", cells, f"the noisy node {self.name}", "give it fewer states or smaller causes")
            latest[cause.parents] = len(merged), [cause.rationals]
            merged.append(cause)
        return tuple(merged)

    def _no_cause(self) -> Cause:
        nothing = np.eye(1, len(self.states), self.baseline)[0]
        return Cause((), nothing, partial(decimals, nothing))

    def _expanded(self, tables: Iterable[Array]) -> Array:
        """The whole table, from one for each cause."""

        def aligned(cause: Cause, table: Array) -> Array:
            progress(f"working out the table of {self.name}")
            sizes = dict(zip(cause.parents, table.shape, strict=False))
            return table.reshape(*(sizes.get(parent, 1) for parent in self.parents), -1)

        return np.broadcast_to(reduce(self._farther, map(aligned, self.causes, tables)), self.shape).copy()

    def __repr__(self) -> str:
        return super().__repr__().replace("Node", "Noisy node", 1)


def _underflows(table: Floats, is_positive: Array) -> bool:
    return bool((is_positive & (table < SMALLEST)).any())
