"""The state that each cell of a table names."""

from collections.abc import Sequence

import numpy as np

from mcl.core.states import States
from mcl.data.cells import as_state, matcher, standard_spelling
from mcl.data.columns import Cells, LineOf, first_row
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault, excerpt
from mcl.data.names import IsMissing, names_in
from mcl.engines.learning.options import FitOptions
from mcl.errors import did_you_mean, listing
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note

_MARKS = (".", "-", "--", "–", "—")  # as SAS, Stata and people write a missing value


def found_states(cells: Cells, line: LineOf, options: FitOptions) -> tuple[States, Ints]:
    """The states in the order of their first appearance, or ascending if all are numbers; -1 is a missing value."""
    names, places = names_in(cells, line, options.is_missing, options.ignore_case)
    for mark in set(_MARKS).intersection(names) if options.split is None else ():
        note(f"{excerpt(mark)} counts as a state; if it marks a missing value, add missing=[{excerpt(mark)}, NA]")
    values = [as_state(unguarded(name)) for name in names]
    if any(isinstance(value, str) for value in values):
        return States.of(values), places
    order = sorted(range(len(values)), key=values.__getitem__)
    return States.of(sorted(values)), np.append(np.argsort(order), -1).astype(np.int32)[places]


def known_states(cells: Cells, line: LineOf, states: Sequence[str], owner: str, is_missing: IsMissing) -> Ints:
    """Each cell's place among the states of a shape. One that it declares is never a missing value."""
    words, places = cells.distinct()
    find, state_of = matcher(states), []
    for place, word in enumerate(words):
        if (state := find(unguarded(word))) is None:
            state = find(standard_spelling(word))
        if state is None and not is_missing(word):
            known = f"its states are {listing(states)}; for a missing value, add missing=[{excerpt(word)}, NA]"
            message = f"{excerpt(word)} is not a state of {owner}"
            raise Fault(message, did_you_mean(word, states) or known, line(first_row(places == place)))
        state_of.append(-1 if state is None else state)
    return np.array([*state_of, -1], dtype=np.int32)[places]
