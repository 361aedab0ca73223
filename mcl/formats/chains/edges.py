"""A table whose rows are links."""

import numpy as np

from mcl.core.states import States
from mcl.data.cells import standard_spelling, states_of
from mcl.data.columns import Cells, Column, first_row, ranked_together
from mcl.data.names import merged, missing_values
from mcl.data.table import Table
from mcl.formats.chains.links import Links
from mcl.formats.layout.links import link_columns
from mcl.formats.options import LinkOptions
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note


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
    # A column that once had a gap comes out of pandas as 1.0, 2.0, beside one of 1, 2.
    sides = [set(np.flatnonzero(np.bincount(side)).tolist()) for side in places]
    place_of = {word: place for place, word in enumerate(words)}
    for place in sides[0] ^ sides[1]:
        other = place_of.get(standard_spelling(words[place]), place)
        if not any(place in side and other in side for side in sides):
            words[place] = words[other]
    words, places = merged(words, places.T, table.line, ignore_case)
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
