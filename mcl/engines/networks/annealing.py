"""Improving an elimination order by simulated annealing on its contraction tree.

The tree's leaves are the tables, and each inner vertex multiplies two. A move turns (A B) C into (A C) B, which changes
one table alone: Kalachev, Panteleev and Yung, "Multi-tensor contraction for XEB verification of quantum circuits",
2021.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from copy import copy

import numpy as np

from mcl.engines.networks.buckets import Buckets
from mcl.numerics.arrays import Floats, Ints
from mcl.runtime.context import progress
from mcl.runtime.kernel import kernel

WIDEST = 62  # nodes in a table; no more could be counted, let alone held
_HOTTEST, _COLDEST = 0.4, 0.03  # a move that multiplies the work by r is made with probability r^(-1/temperature)
_MOVES_AT_ONCE = 1 << 16


class ContractionTree:
    """Vertex v has `children[v]`, or -1 twice for a leaf. `scopes[v]` counts its table's nodes, and then lists them.

    The `kept` nodes are never summed out. The order that it starts from has no clique of more than WIDEST nodes.
    """

    def __init__(self, scopes: Sequence[Sequence[int]], order: Sequence[int], kept: Collection[int]) -> None:
        self._first, tables = _without_ears(scopes, kept)
        self._kept = list(kept)
        uses = Counter([*kept, *(node for table in tables for node in table)])
        children = [(-1, -1)] * len(tables)

        def joined(vertices: list[int]) -> int:
            first, *others = sorted(vertices, key=lambda vertex: len(tables[vertex]))
            for second in others:
                uses.subtract(tables[first] & tables[second])
                tables.append({node for node in tables[first] | tables[second] if uses[node] > 1})
                children.append((first, second))
                first = len(tables) - 1
            return first

        buckets = Buckets[int]([node for node in order if node not in kept])
        for vertex, table in enumerate(tables):
            buckets.add(vertex, table.difference(kept))
        for _, vertices in buckets:
            if vertices:
                buckets.add(vertex := joined(vertices), tables[vertex].difference(kept))
        if buckets.constants:
            joined(buckets.constants)
        self.children = np.array(children, np.int64).reshape(-1, 2)
        self.scopes = np.zeros((len(tables), WIDEST + 1), np.int32)
        for row, table in zip(self.scopes, tables, strict=True):
            row[: len(table) + 1] = len(table), *sorted(table)
        self.products = len(tables) // 2  # they are the last vertices, and the very last is the root

    def annealed(self, sizes: Ints, sweeps: int, seed: int) -> "ContractionTree":
        """A copy, after a move has been tried so many times at each vertex, while it cools."""
        tree, random = copy(self), np.random.default_rng(seed)
        tree.children, tree.scopes = self.children.copy(), self.scopes.copy()
        lengths, marks, scratch = (
            sizes.astype(np.float64),
            np.zeros(len(sizes), np.int64),
            np.zeros(3 * WIDEST, np.int64),
        )
        run = _try_moves.sized(100 * sweeps * self.products)
        at_once = max(1, _MOVES_AT_ONCE // max(self.products, 1))
        for done in range(0, sweeps, at_once):
            progress("searching for an elimination order")
            shares = np.arange(done, min(done + at_once, sweeps)) / sweeps
            temperatures = _HOTTEST * (_COLDEST / _HOTTEST) ** shares
            slack = np.exp(random.standard_exponential((len(shares), self.products)) * temperatures[:, None])
            run(tree.children, tree.scopes, lengths, marks, scratch, random.integers(4, size=slack.shape), slack)
        return tree

    def order(self) -> list[int]:
        """The nodes, each after those that are summed out below it."""
        children, tables = self.children.tolist(), [set(row[1 : 1 + row[0]]) for row in self.scopes.tolist()]
        backwards, waiting = [], [len(tables) - 1] if tables else []
        while waiting:
            first, second = children[vertex := waiting.pop()]
            if first >= 0:
                backwards += sorted((tables[first] & tables[second]) - tables[vertex])
                waiting += [first, second]
        return [*self._first, *reversed(backwards), *self._kept]


def _without_ears(scopes: Sequence[Sequence[int]], kept: Collection[int]) -> tuple[list[int], list[set[int]]]:
    """Drop each node that one table alone holds, and each table within another (Graham's reduction).

    Neither bears on the cost of the rest. Gives the nodes that went, in order, and the tables that are left.
    """
    tables = {index: set(scope) for index, scope in enumerate(scopes)}
    holders: defaultdict[int, set[int]] = defaultdict(set)
    for index, table in tables.items():
        for node in table:
            holders[node].add(index)
    gone, waiting = [], list(tables)
    while waiting:
        if (index := waiting.pop()) not in tables:
            continue
        lone = sorted(node for node in tables[index] if len(holders[node]) == 1 and node not in kept)
        gone += lone
        tables[index] = table = tables[index].difference(lone)
        others = min((holders[node] for node in table), key=len, default=set())
        if not table or any(other != index and table <= tables[other] for other in others):
            for node in sorted(tables.pop(index)):
                holders[node].remove(index)
                waiting += holders[node] if len(holders[node]) == 1 else ()
    return gone, list(tables.values())


@kernel
def _try_moves(
    children: Ints, scopes: Ints, lengths: Floats, marks: Ints, scratch: Ints, choices: Ints, slack: Floats
) -> None:
    """Metropolis moves: one is made if the work of its two products grows by no more than the factor `slack`.

    `choices` picks the child X = (A B), and which of its children is A. `marks` are all 0, before and after.
    """
    first = len(children) - slack.shape[1]
    for sweep in range(len(slack)):
        for product in range(slack.shape[1]):
            top, side, inner = first + product, choices[sweep, product] & 1, choices[sweep, product] >> 1
            if children[top, side] < first:
                side = 1 - side
            x, c = children[top, side], children[top, 1 - side]
            if x < first:
                continue
            a, b = children[x, inner], children[x, 1 - inner]
            for bit, vertex in enumerate((a, b, c, top)):
                for place in range(1, scopes[vertex, 0] + 1):
                    marks[scopes[vertex, place]] |= 1 << bit
            # The work of A B, of X C, of A C, and of the new X times B. Each node is met once, and then unmarked.
            inner_before = outer_before = inner_after = outer_after = 1.0
            width = 0
            for vertex in (a, b, c):
                for place in range(1, scopes[vertex, 0] + 1):
                    node = scopes[vertex, place]
                    mark, length = marks[node], lengths[node]
                    marks[node] = 0
                    inner_before *= length if mark & 3 else 1.0
                    outer_before *= length if mark & 12 else 1.0
                    inner_after *= length if mark & 5 else 1.0
                    outer_after *= length if mark & 10 else 1.0
                    scratch[width] = node
                    width += (mark & 5 > 0) & (mark & 10 > 0)
            if width <= WIDEST and inner_after + outer_after <= (inner_before + outer_before) * slack[sweep, product]:
                children[x, 1 - inner], children[top, 1 - side], scopes[x, 0] = c, b, width
                for place in range(width):
                    scopes[x, 1 + place] = scratch[place]
