"""A table whose rows are links."""

import numpy as np

from mcl.core.states import States
from mcl.data.cells import states_of
from mcl.data.columns import Cells, Column, first_row, ranked_together
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import suggests_total
from mcl.data.names import merged, missing_values
from mcl.data.table import Table
from mcl.formats.chains.delimited import state_names
from mcl.formats.chains.links import Links
from mcl.formats.layout.links import link_columns
from mcl.formats.options import LinkOptions
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note

_MOST_TALLIED = 10_000  # states in a table that someone might add totals to


def read(table: Table, options: LinkOptions, sorts_numbers: bool = True) -> Links:
    """The states come in the order of their first link out; whole numbers may come in ascending order."""
    source, target, weight = link_columns(table, options)
    if source is target:
        raise table.header_fault(f"{source.title} cannot be both the source and the target")
    arrays = [end.array for end in (source, target) if end.array is not None and end.array.dtype.kind == "i"]
    if sorts_numbers and len(arrays) == 2:
        states, ends = _numbered(arrays)
    else:
        states, ends = _named(table, source, target, options.ignore_case)
        if sorts_numbers and (vertices := states.variables[0]).holds_integers:
            states, ends = _numbered(list(map(vertices.integers, ends)))
    links = Links(states, ends[0], ends[1], None, table.line)
    if weight:
        values, printed, denominator = table.row_weights(weight)
        links = links._replace(weights=values, printed=printed, denominator=denominator)
    return links._replace(is_undirected=_says_undirected(table))


def _numbered(ends: list[Ints]) -> tuple[States, list[Ints]]:
    ids, places = ranked_together(*ends)
    return States.of(ids), places


def _named(table: Table, source: Column, target: Column, ignore_case: bool | None) -> tuple[States, list[Ints]]:
    cells = Cells.side_by_side([source.cells, target.cells])
    for row in np.flatnonzero(~cells.codes.all(axis=1))[:1]:
        raise table.fault(row, f"this link has no {'target' if cells.codes[row, 0] else 'source'}")
    words, places = cells._replace(codes=cells.codes.T).distinct()
    words, places = merged(state_names(table, words), places.T, table.line, ignore_case)
    for word in filter(missing_values(), words):
        line = table.line(first_row(places == words.index(word)))
        note(f"{table.source}, {table.unit} {line}: {word} counts as a state; if it is a missing value, drop such rows")
    return states_of(words), list(places.T)


def _says_undirected(table: Table) -> bool:
    """Gephi has a column for it."""
    for column in table.columns:
        if column.name.casefold() == "type" and "undirected" in (
            kinds := set(map(str.casefold, column.cells.distinct()[0]))
        ):
            if len(kinds) > 1:
                raise table.header_fault(
                    "some links are undirected and some are not", "list those that go both ways twice"
                )
            return True
    return False


def require_no_totals(links: Links) -> None:
    """Refuse a state such as `All` whose weights are the total of the others, as in a stacked table with margins."""
    if links.weights is None or links.states.variables[0].holds_integers or len(links.states) > _MOST_TALLIED:
        return
    for state in (place for place, name in enumerate(links.states) if suggests_total(name)):
        is_from, is_to = links.sources == state, links.targets == state
        others = links.weights[~is_from & ~is_to].sum()
        for margin in (is_from & ~is_to, is_to & ~is_from, is_from & is_to):
            if margin.any() and np.isclose(links.weights[margin].sum(), others, atol=0):
                message = f"{excerpt(links.states[state])} could be a state, or the total of the others"
                raise Fault(
                    message, "drop the rows of totals, or rename the state", links.line_of(int(margin.argmax()))
                )
