"""Where a chain spends its time in the long run. Every limit is a Cesàro mean, so periods need no special case."""

from functools import partial

import numpy as np

from mcl.engines.chains.absorption import ending_chances
from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.matvec import leaving_chances, matvec, mean_over_start, probability_into, select_rows
from mcl.engines.chains.solve.signed import signed
from mcl.engines.chains.solve.system import Solver
from mcl.engines.chains.structure import closed_classes
from mcl.errors import MclError
from mcl.numerics.accuracy import PROMISED
from mcl.numerics.answer import Answer
from mcl.numerics.arithmetic import indicator, narrowed, over, plus, positive, short_of_one, times, where, zeros_like
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.wide import Numbers, as_floats, sum_by
from mcl.runtime.context import limits


def stationary(chain: Chain) -> Answer:
    """Each closed class's own distribution on its states, and 0 on transient ones."""
    known = chain.remember(("stationary", limits().fill, limits().operations), lambda: _stationary(chain))
    return known._replace(numbers=known.numbers.copy())


def time_shares(chain: Chain, start: Start) -> Answer:
    """The share of time in each state."""
    limits().check("result", start.count * len(chain), "an answer for each start and state")
    ends, within = closed_classes(chain), stationary(chain)
    if len(ends) == 1:
        return within._replace(numbers=within.numbers[None][np.zeros(start.count, dtype=np.intp)])
    chances = ending_chances(chain, start)
    numbers = times(chances.numbers[:, ends.of_state], within.numbers[None])
    return Answer.bounded(narrowed(numbers), _joint(chances.accuracy.bound, within.accuracy.bound))


def mean(chain: Chain, start: Start | None, reward: Numbers) -> Answer:
    """A reward's mean per step."""
    return signed(chain, reward, partial(_mean, chain, start))


def share(chain: Chain, start: Start | None, inside: Numbers) -> Answer:
    """The mean of a reward that is 1 in a set. It is 1 just where no time is spent outside."""
    answer = mean(chain, start, inside)
    if chain.is_exact or not (as_floats(answer.numbers) > 1 - PROMISED).any():
        return answer
    can_leave = positive(mean(chain, start, 1 - inside).numbers)
    return answer._replace(numbers=where(can_leave, short_of_one(answer.numbers, can_leave), 1))


def class_means(chain: Chain, reward: Numbers) -> Answer:
    """The mean per step, in each closed class, of a reward that is nowhere negative."""
    ends, within = closed_classes(chain), stationary(chain)
    return within._replace(numbers=ends.totals(times(within.numbers, reward)))


def stay(chain: Chain, start: Start | None, inside: Bools | None) -> Answer:
    """The mean length of a spell in a set: the share of time in it, over the rate at which it is left."""
    if inside is None:
        share = time_shares(chain, _start_or_any(chain, start))
        spells = over(indicator(np.ones(len(chain), dtype=bool), chain.rows.data), leaving := leaving_chances(chain))
        lengths = where(positive(leaving), spells, np.inf)[None]
        return Answer(narrowed(where(positive(share.numbers), lengths, np.nan)))
    share = _mean(chain, start, indicator(inside, chain.rows.data))
    rate = _mean(chain, start, where(inside, probability_into(chain, ~inside), 0))
    lengths = where(positive(rate.numbers), over(share.numbers, rate.numbers), np.inf)
    return Answer.bounded(
        narrowed(where(positive(share.numbers), lengths, np.nan))[:, None],
        _joint(share.accuracy.bound, rate.accuracy.bound),
    )


def _joint(first: float | None, second: float | None) -> float | None:
    """The bound on a product or a quotient."""
    total = (first or 0.0) + (second or 0.0)
    return total / (1 - total) if total else None


def _start_or_any(chain: Chain, start: Start | None) -> Start:
    if start is None and (count := len(closed_classes(chain))) > 1:
        raise MclError(
            f"this chain has {count:,} closed classes, so the long run depends on where it starts",
            'add "from" and a state or a distribution',
        )
    return start or Start(np.zeros(1, dtype=np.int64))


def _mean(chain: Chain, start: Start | None, reward: Numbers) -> Answer:
    start, ends = _start_or_any(chain, start), closed_classes(chain)
    means = class_means(chain, reward)
    if len(ends) == 1:
        return means._replace(numbers=narrowed(means.numbers[np.zeros(start.count, dtype=np.intp)]))
    solver = Solver(chain, ends.of_state < 0)
    values = where(ends.of_state >= 0, means.numbers[ends.of_state], 0)
    values = plus(values, solver.right(matvec(chain, values)))
    return Answer.bounded(
        narrowed(mean_over_start(start, values[start.states])), _joint(means.accuracy.bound, solver.error(1))
    )


def _stationary(chain: Chain) -> Answer:
    """Shares go by the visits from one renewal to the next: a jump, or a visit to one fixed state.

    Any state is as accurate, but iteration is quick only with one that is often visited.
    """
    ends = closed_classes(chain)
    anchors, renewed = ends.members[ends.bounds[:-1]], zeros_like(chain.rows.data, len(chain))
    if chain.jump and len(jumping := np.flatnonzero((ends.of_state >= 0) & positive(chain.jump.chance))):
        anchors, renewed = np.delete(anchors, ends.of_state[jumping[0]]), chain.jump.target
    solver = _between_renewals(chain, anchors, solves=1)
    if not chain.jump and not solver.is_eliminated():
        from mcl.engines.chains.solve.iterative.anchors import busiest

        solver = _between_renewals(chain, anchors := busiest(chain.rows, ends), solves=0)
    rows = select_rows(chain.rows, np.sort(anchors))
    visits = solver.left(plus(renewed, sum_by(rows.indices, rows.data, len(chain))))
    visits = plus(visits, indicator((ends.of_state >= 0) & ~solver.inside, visits))
    totals = ends.totals(visits)
    return solver.answer(over(visits, totals if len(ends) == 1 else totals[ends.of_state]), 2)


def _between_renewals(chain: Chain, anchors: Ints, solves: int) -> Solver:
    inside = closed_classes(chain).of_state >= 0
    inside[anchors] = False
    return Solver(chain, inside, jumps=False, solves=solves)
