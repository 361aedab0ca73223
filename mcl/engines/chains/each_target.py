"""A `*` that takes one solve for each state: as the set to avoid, or as the target in a chain too large to be dense."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.matvec import leaving_chances, start_mass, vecmat
from mcl.engines.chains.solve.system import Solver, transient_states
from mcl.engines.chains.structure import classes, closed_classes
from mcl.numerics.accuracy import worst
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import narrowed, positive, rearranged, times
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.wide import Numbers, as_floats
from mcl.runtime.context import limits, progress

PRICE = 10_000  # operations for each transition, in a solve for one target
INSTEAD = "name a state in place of *"


def in_turn(chain: Chain, start: Start, targets: Ints) -> Iterator[Bools]:
    """Each target as a set of one state."""
    _check_size(chain, start)
    return each_state(chain, targets)


def each_state(chain: Chain, states: Ints) -> Iterator[Bools]:
    """Each state as a set of its own, for a solve of its own."""
    cost = PRICE * (100 if chain.is_exact else 1) * len(states) * (len(chain.rows.indices) + len(chain))
    limits().check("operations", cost, f"solving for each of {len(states):,} states", INSTEAD)
    for done, state in enumerate(states):
        progress("solving for each state", done / len(states))
        yield np.arange(len(chain)) == state


def joined_columns(columns: Sequence[Answer]) -> Answer:
    numbers = rearranged(np.hstack, [column.numbers for column in columns])
    return Answer.bounded(narrowed(numbers), worst(column.accuracy.bound for column in columns))


def reach(chain: Chain, start: Start, avoiding: Bools | None, reach_one: Callable[[Bools], Answer]) -> Answer:
    """P(T is finite) for each state.

    A state that no path comes back to is reached as often as it is entered, and one solve gives that for them all.
    A path that enters a closed class with nothing to avoid reaches all of it, so one state stands for the class.
    """
    _check_size(chain, start)
    inside = transient_states(chain, avoided := np.zeros(len(chain), dtype=bool) if avoiding is None else avoiding)
    component, ends = classes(chain).component, closed_classes(chain)
    entries = _entries(chain, start, inside)
    on_no_cycle = (np.bincount(component) == 1)[component]
    # Near 1 it takes the chance of missing to tell whether a state is sure to be reached.
    never = ~positive(entries.numbers).any(axis=0)
    known = inside & (never | on_no_cycle & (as_floats(entries.numbers) <= 0.99).all(axis=0))
    stand_in = np.arange(len(chain))
    trapped = ~(inside | avoided)
    stand_in[trapped] = ends.members[ends.bounds[ends.of_state[trapped]]]
    targets = np.unique(stand_in[~known])
    found = joined_columns([entries, *map(reach_one, in_turn(chain, start, targets))])
    columns = np.where(known, stand_in, len(chain) + np.searchsorted(targets, stand_in))
    return found._replace(numbers=narrowed(found.numbers[:, columns]))


def _entries(chain: Chain, start: Start, inside: Bools) -> Answer:
    """The mean number of spells in each state inside, from step 1 on."""
    solver, leaving = Solver(chain, inside, solves=start.count), leaving_chances(chain)
    lines: list[Numbers] = []
    for which in range(start.count):
        progress("solving", which / start.count)
        lines.append(times(solver.left(vecmat(chain, start_mass(chain, start, which))), leaving))
    return solver.answer(rearranged(np.vstack, lines), 1)


def _check_size(chain: Chain, start: Start) -> None:
    limits().check("result", start.count * len(chain), "an answer for each start and target", INSTEAD)
