"""Weighted links as a file gives them, and the check that they are the transitions of a chain."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.states import States
from mcl.data.columns import LineOf, ranked
from mcl.data.faults import Fault
from mcl.engines.chains.chain import lone_entry_help
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import counted
from mcl.formats.rounding import is_lone_shortfall, note_scaling, unexplained
from mcl.numerics.arrays import Floats, Ints
from mcl.numerics.wide import as_floats
from mcl.runtime.context import limits, note


class Links(NamedTuple):
    """Links between states, by index. Without weights each weighs 1."""

    states: States
    sources: Ints
    targets: Ints
    weights: Floats | None
    line_of: LineOf = lambda link: None
    printed: Callable[[], str] = str  # text that holds the weights as they were printed
    denominator: int = 1  # where it is not 1, every weight times this is whole
    is_undirected: bool = False  # whether the source says that each link also goes back
    symmetric: bool = False  # whether the links back are among these
    by_columns: bool = False  # whether it says that its columns are the sources

    def transposed(self) -> "Links":
        return self._replace(sources=self.targets, targets=self.sources)

    def both_ways(self) -> "Links":
        if self.symmetric:
            return self
        back = self.sources != self.targets
        return self._replace(
            sources=np.append(self.sources, self.targets[back]),
            targets=np.append(self.targets, self.sources[back]),
            weights=None if self.weights is None else np.append(self.weights, self.weights[back]),
            line_of=lambda link: self.line_of(link) if link < len(back) else None,
            symmetric=True,
        )

    def with_sides_apart(self) -> "Links":
        """For a bipartite graph, in which source 1 and target 1 are different vertices."""
        (lefts, sources), (rights, targets) = ranked(self.sources), ranked(self.targets)
        names = [
            f"{side}_{name}" for side, ends in (("left", lefts), ("right", rights)) for name in self.states.texts(ends)
        ]
        return self._replace(states=States.of(names), sources=sources, targets=targets + len(lefts))

    def graph(self) -> WeightedGraph:
        """Fractions become whole numbers in the same proportions: no double is 1/7, and `exact` would show it."""
        if self.denominator == 1 or self.weights is None:
            return WeightedGraph(self.states, self.rows())
        return WeightedGraph(self.states, self._replace(weights=np.round(self.weights * self.denominator)).rows())

    def rows(self) -> CsrMatrix:
        limits().check("states", len(self.states), "this chain")
        sources, targets, weights = self.sources, self.targets, self.weights
        if not len(self.states):
            raise Fault("there are no states")
        if weights is not None and not (weights.min(initial=0) >= 0 and weights.max(initial=0) < np.inf):
            wrong = int(np.argmin((weights >= 0) & (weights < np.inf)))
            raise Fault(f"a weight cannot be {weights[wrong]:g}", line=self.line_of(wrong))
        if weights is not None and not (kept := weights > 0).all():
            sources, targets, weights = sources[kept], targets[kept], weights[kept]
        return CsrMatrix.from_edges(len(self.states), sources, targets, weights)


def weighted_graph(links: Links, file: str) -> WeightedGraph:
    """The graph of links whose weights need no total. A link with no weight counts as often as it is written."""
    graph = links.graph()
    if links.weights is None and len(graph.rows.indices) < len(links.sources):
        repeated = np.flatnonzero(as_floats(graph.rows.data) > 1)
        sources, targets = np.searchsorted(graph.rows.indptr, repeated, side="right") - 1, graph.rows.indices[repeated]
        count = np.count_nonzero(sources <= targets) if links.symmetric else len(repeated)
        example = f"{links.states[int(sources[0])]} {'--' if links.symmetric else '->'} {links.states[int(targets[0])]}"
        note(f"{file} repeats {counted(int(count), 'link')} with no weight, such as {example}; every repeat counts")
    return graph


def stochastic_graph(links: Links, file: str, transposed: bool) -> WeightedGraph:
    """The graph, if each row that is not empty totals 1, or each 100, up to rounding."""
    rows = links.rows()
    totals, whole, wrong = _audit(rows, links)
    line = "column" if transposed else "row"
    for state in wrong[:1]:
        column_totals, _, wrong_columns = _audit(links.transposed().rows(), links)
        if not len(wrong_columns) and np.count_nonzero(column_totals) >= np.count_nonzero(totals):
            help = (
                f"the rows total {whole:g}, so leave out transpose=true"
                if transposed
                else f"the columns total {whole:g}, so add transpose=true"
            )
        elif is_lone_shortfall(as_floats(rows.data)[rows.indptr[state] : rows.indptr[state + 1]], whole):
            help = lone_entry_help(totals[state], whole)
        else:
            help = "that is more than rounding explains; for counts or weights, add normalize=true"
        raise Fault(
            f"the {line} of state {links.states[int(state)]} totals {totals[state]:.12g}, not {whole:g}",
            help,
            None if transposed else links.line_of(int((links.sources == state).argmax())),
        )
    totals[totals == 0] = whole
    note_scaling(totals, file, lambda state: f"the {line} of state {links.states[state]}", whole)
    return WeightedGraph(links.states, rows) if links.denominator == 1 else links.graph()


def _audit(rows: CsrMatrix, links: Links) -> tuple[Floats, float, Ints]:
    """The rows' totals, what they should be, and the rows that miss it."""
    totals = as_floats(rows.totals())
    filled = totals[totals > 0]
    whole = 100 if 2 * np.count_nonzero(np.abs(filled - 100) <= 2) > len(filled) else 1
    shown = np.where(totals > 0, totals, whole)
    zeros = rows.size - np.diff(rows.indptr) if len(links.sources) >= rows.size * len(filled) else None
    return totals, whole, unexplained(as_floats(rows.data), rows.indptr, shown, links.printed, whole, zeros)
