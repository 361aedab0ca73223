"""The state that each cell of a table names."""

from collections.abc import Sequence

import numpy as np

from mcl.core.states import States
from mcl.data.cells import as_state, matcher, standard_spelling
from mcl.data.columns import Cells, LineOf, first_row
from mcl.data.csv_text import unguarded
from mcl.data.faults import Fault, excerpt
from mcl.data.names import USUALLY_MISSING, names_in
from mcl.engines.learning.options import FitOptions
from mcl.errors import listing
from mcl.numerics.arrays import Ints
from mcl.runtime.context import note

_MARKS = (".", "-", "--", "–", "—", "*", "%", "-99", "-999", "-9999", *USUALLY_MISSING)  # of a missing value


def found_states(cells: Cells, line: LineOf, options: FitOptions) -> tuple[States, Ints]:
    """The states in the order of their first appearance, or ascending if all are numbers; -1 is a missing value."""
    names, places = names_in(cells, line, options.is_missing, options.ignore_case, standard_spelling)
    for mark in sorted(set(_MARKS).intersection(names)) if options.missing != () and options.split != "" else ():
        note(f"{excerpt(mark)} counts as a state; if it marks a missing value, list it in missing=[…]")
    values = [as_state(unguarded(name)) for name in names]
    if any(isinstance(value, str) for value in values):
        return States.of(values), places
    order = sorted(range(len(values)), key=values.__getitem__)
    return States.of(sorted(values)), np.append(np.argsort(order), -1).astype(np.int32)[places]


def known_states(cells: Cells, line: LineOf, states: Sequence[str], owner: str, options: FitOptions) -> Ints:
    """Each cell's place among the states of a shape. One that is spelt as the shape has it is never missing."""
    words, places = cells.distinct()
    loosely, is_missing, state_of = matcher(states), options.is_missing, []
    for place, word in enumerate(map(unguarded, words)):
        if (state := loosely(word)) is None:
            state = loosely(standard_spelling(word))
        is_strict = options.ignore_case is False or (options.missing and is_missing(word))
        if state is not None and is_strict and states[state] not in (word, standard_spelling(word)):
            state = None
        if state is None and not is_missing(word):
            known = f"spell it as {listing(states, last='or')}; or, if it means unknown, list it in missing=[…]"
            raise Fault(f"{excerpt(word)} is not a state of {owner}", known, line(first_row(places == place)))
        state_of.append(-1 if state is None else state)
    return np.array([*state_of, -1], dtype=np.int32)[places]


def require_clear_null(cells: Cells, places: Ints, groups: Ints, line: LineOf) -> None:
    """`null` is also the usual name for the end of a journey that came to nothing. `places` are the cells in order."""
    codes = [code for code, word in enumerate(cells.words.texts) if len(word) == 4 and word.casefold() == "null"]
    if not codes or groups[0] == groups[-1]:
        return
    is_null = np.isin(cells.codes[places], codes)
    if is_null.any() and not (is_null[:-1] & (groups[1:] == groups[:-1])).any():
        raise Fault(
            "null only ever ends a sequence, so it could be an outcome, or a missing value",
            "add missing=[] for an outcome, or missing=[null, NA] for a missing value",
            line(int(places[is_null.argmax()])),
        )
