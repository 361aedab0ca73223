"""Rewards and visits, summed from step 0 up to the first step n ≥ 1 in a set, or for ever."""

from fractions import Fraction
from functools import partial

import numpy as np

from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.longrun import class_means
from mcl.engines.chains.matvec import matvec, mean_over_start, probability_into, start_mass, vecmat
from mcl.engines.chains.solve.methods import scalar
from mcl.engines.chains.solve.signed import signed
from mcl.engines.chains.solve.system import Solver, transient_states
from mcl.engines.chains.structure import closed_classes
from mcl.errors import MclError
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import plus, positive, rearranged, times, where
from mcl.numerics.arrays import Bools
from mcl.numerics.wide import Numbers
from mcl.runtime.context import limits, progress


def total(chain: Chain, start: Start, reward: Numbers, until: Bools | None, discount: int | Fraction) -> Answer:
    """The mean sum of a reward, which is ±inf where a path can stay for ever in a class that pays or costs."""
    inside, trapped = _split(chain, until, discount)
    rising, falling = _drifts(chain, start, reward, inside, trapped)

    def finite_part(reward: Numbers) -> Answer:
        solver = Solver(chain, inside, discount)
        later = times(matvec(chain, solver.right(reward), start.states), scalar(discount, chain))
        return solver.answer(
            where(~(rising | falling), mean_over_start(start, plus(reward[start.states], later)), 0), 1
        )

    answer = signed(chain, reward, finite_part)
    return answer._replace(numbers=where(rising, np.inf, where(falling, -np.inf, answer.numbers)))


def visits(chain: Chain, start: Start, until: Bools | None, discount: int | Fraction) -> Answer:
    """The mean number of visits to each state."""
    limits().check("result", start.count * len(chain), "an answer for each start and state")
    inside, trapped = _split(chain, until, discount)
    solver, ends = Solver(chain, inside, discount, solves=start.count), closed_classes(chain)
    lines = []
    for which in range(start.count):
        progress("solving", which / start.count)
        mass = start_mass(chain, start, which)
        stepped = times(vecmat(chain, mass), scalar(discount, chain))
        later = solver.left(stepped)
        counts = plus(mass, later)
        if trapped.any():
            entered = ends.of_state[trapped & (positive(stepped) | positive(vecmat(chain, later, trapped)))]
            counts = where(np.isin(ends.of_state, entered), np.inf, counts)
        lines.append(counts)
    return solver.answer(rearranged(np.vstack, lines), 1)


def _split(chain: Chain, until: Bools | None, discount: int | Fraction) -> tuple[Bools, Bools]:
    """The states where the sum goes on for a while, and those where it goes on for ever undiscounted."""
    stop = np.zeros(len(chain), dtype=bool) if until is None else until
    inside = transient_states(chain, stop) if discount == 1 else ~stop
    return inside, ~(inside | stop)


def _drifts(chain: Chain, start: Start, reward: Numbers, inside: Bools, trapped: Bools) -> tuple[Bools, Bools]:
    """For each answer, whether the sum can grow without bound, and whether it can fall so."""
    ends = closed_classes(chain)
    pays, costs = np.zeros((2, len(ends)), dtype=bool)
    pays[ends.of_state[trapped & positive(reward)]] = True
    costs[ends.of_state[trapped & positive(-reward)]] = True
    both = pays & costs
    if both.any():
        means = signed(chain, where(trapped, reward, 0), partial(class_means, chain)).numbers
        pays, costs = positive(means), positive(-means)

    def can_end_in(chosen: Bools) -> Bools:
        if not chosen.any():
            return np.zeros(start.count, dtype=bool)
        end = trapped & chosen[ends.of_state]
        leading = end | positive(Solver(chain, inside).right(probability_into(chain, end)))
        possible = positive(probability_into(chain, leading))[start.states]
        return possible if start.weights is None else np.array([possible.any()])

    def refuse(starts: Bools, reason: str) -> None:
        if starts.any():
            origin = chain.states[int(start.states[starts.argmax()])] if start.weights is None else "this start"
            raise MclError(
                f"the total from {origin} has no value: {reason}",
                'end the sum with "until" or "during", discount it, or ask for its "longrun" mean',
            )

    rising, falling = can_end_in(pays), can_end_in(costs)
    refuse(rising & falling, "some paths gain without bound, and others lose without bound")
    refuse(can_end_in(both & ~pays & ~costs), "the gains and the losses both go on for ever, and balance on average")
    return rising, falling
