"""The queries about a chain."""

from typing import TypeVar

from mcl.core.task import Method
from mcl.kinds.chain import computed, sampled
from mcl.kinds.chain.bind import (
    bind_absorb,
    bind_expect,
    bind_formula,
    bind_frequency,
    bind_mixing,
    bind_nothing,
    bind_prob,
    bind_simulate,
    bind_spectrum,
    bind_stationary,
    bind_stay,
    bind_time,
    bind_visits,
)
from mcl.kinds.chain.computed import Solver, exactly
from mcl.kinds.chain.vocabulary import (
    AVOIDING,
    DISCOUNT_FACTOR,
    DISCOUNT_RATE,
    DURING,
    EPS,
    FIRST,
    FIRST_AT,
    FROM,
    GIVEN_REACHED,
    GROUP,
    IN,
    LONGRUN,
    PATH_SEED,
    RUNS,
    STEPS,
    UNTIL,
    USING,
    WITHIN,
)
from mcl.kinds.fitted.score import SCORE
from mcl.language.queries.specs import QuerySpec, specs_by_word
from mcl.language.vocabulary import RUIN, TOP, WEATHER, Entry, Operand

Question = TypeVar("Question")
_SUMS = (FROM, IN, DURING, UNTIL, LONGRUN, DISCOUNT_FACTOR, DISCOUNT_RATE)
_PATHS = (FROM, USING, STEPS, RUNS, PATH_SEED)


def _solvers(compute: Solver[Question], sample: Solver[Question] | None = None) -> dict[Method, Solver[Question]]:
    """A function that computes serves `exact` too, since it runs on the chain in fractions as it does in doubles."""
    solvers = {Method.COMPUTED: compute, Method.EXACT: exactly(compute)}
    return solvers if sample is None else solvers | {Method.SAMPLED: sample}


CHAIN_QUERIES = specs_by_word(
    QuerySpec(
        "prob",
        Operand.STATES,
        clauses=(FROM, IN, WITHIN, FIRST_AT, AVOIDING, GROUP, TOP),
        help=Entry(
            "prob A -> B [in n | within n | first at n] [avoiding C]",
            "The probability of being in B, or of reaching it.",
            WEATHER + "prob rain -> sun in 14",
        ),
        bind=bind_prob,
        solvers=_solvers(computed.prob, sampled.prob),
    ),
    QuerySpec(
        "time",
        Operand.STATES,
        clauses=(FROM, GIVEN_REACHED, AVOIDING, TOP),
        help=Entry(
            "time A -> B [given reached] [avoiding C]",
            "The mean number of steps to reach B, and its standard deviation.",
            RUIN + "time -> 10 given reached",
        ),
        bind=bind_time,
        solvers=_solvers(computed.time, sampled.time),
    ),
    QuerySpec(
        "absorb",
        Operand.MODEL,
        clauses=(FROM, TOP),
        help=Entry(
            "absorb [CHAIN] [from A]",
            "The probability of ending in each closed class, and the mean steps given that end.",
            RUIN + "absorb ruin from 5",
        ),
        bind=bind_absorb,
        solvers=_solvers(computed.absorb, sampled.absorb),
    ),
    QuerySpec(
        "expect",
        Operand.PER_STATE,
        clauses=_SUMS,
        help=Entry(
            "expect R [from A] [in n | during RANGE | until C | longrun]",
            "A reward's mean at a step, its sum over steps, or its long-run mean.",
            RUIN + "expect x in 0..5",
        ),
        bind=bind_expect,
        solvers=_solvers(computed.reward, sampled.reward),
    ),
    QuerySpec(
        "visits",
        Operand.STATES,
        clauses=(*_SUMS, GROUP, TOP),
        help=Entry(
            "visits B [from A] [in n | during RANGE | until C | longrun]",
            "The mean number of steps spent in B.",
            WEATHER + "visits rain from sun during 1..30",
        ),
        bind=bind_visits,
        solvers=_solvers(computed.reward, sampled.reward),
    ),
    QuerySpec(
        "stay",
        Operand.STATES,
        clauses=(FROM, TOP),
        help=Entry(
            "stay B [from A]",
            "The mean length of an unbroken spell in B, in the long run.",
            WEATHER + "stay {rain, snow}",
        ),
        bind=bind_stay,
        solvers=_solvers(computed.stay, sampled.stay),
    ),
    QuerySpec(
        "stationary",
        Operand.MODEL,
        clauses=(FROM, GROUP, TOP),
        help=Entry(
            "stationary [CHAIN] [from A]",
            "The stationary distribution, or the long-run shares of time from a start.",
            WEATHER + "stationary weather",
        ),
        bind=bind_stationary,
        solvers=_solvers(computed.stationary, sampled.reward),
    ),
    QuerySpec(
        "classify",
        Operand.MODEL,
        help=Entry("classify [CHAIN]", "The classes and their periods.", RUIN + "classify ruin"),
        bind=bind_nothing,
        solvers=_solvers(computed.classify),
        rounds=False,
    ),
    QuerySpec(
        "spectrum",
        Operand.MODEL,
        clauses=(TOP,),
        help=Entry(
            "spectrum [CHAIN]",
            "The eigenvalues, the gap and, where it exists, the diagonalisation.",
            WEATHER + "spectrum weather",
        ),
        bind=bind_spectrum,
        solvers=_solvers(computed.spectrum),
        rounds=False,
    ),
    QuerySpec(
        "formula",
        Operand.STATES,
        clauses=(FROM, FIRST, AVOIDING),
        help=Entry(
            "formula A -> B [first]",
            "The probability of being in B, or first reaching it, at step n, as a function of n.",
            WEATHER + "formula rain -> sun",
        ),
        bind=bind_formula,
        solvers=dict.fromkeys((Method.COMPUTED, Method.EXACT), exactly(computed.formula)),
        rounds=False,
    ),
    QuerySpec(
        "mixing",
        Operand.MODEL,
        clauses=(EPS,),
        help=Entry(
            "mixing [CHAIN] [eps=0.25]",
            "The first step at which every start is within eps of stationarity.",
            WEATHER + "mixing weather eps=0.001",
        ),
        bind=bind_mixing,
        solvers=_solvers(computed.mixing),
        rounds=False,
    ),
    QuerySpec(
        "simulate",
        Operand.MODEL,
        clauses=_PATHS,
        help=Entry(
            "simulate [CHAIN] [from A] [steps=100 | using LIST]",
            "A path of a chain.",
            WEATHER + "simulate weather from sun steps=10 seed=1",
        ),
        bind=bind_simulate,
        solvers={Method.SIMULATED: sampled.simulate},
    ),
    QuerySpec(
        "frequency",
        Operand.STATES,
        clauses=_PATHS,
        help=Entry(
            "frequency B [from A] [steps=100 | using LIST]",
            "The running share of a simulated path that is spent in B.",
            WEATHER + "plot frequency sun from rain steps=500 seed=1",
        ),
        bind=bind_frequency,
        solvers={Method.SIMULATED: sampled.frequency},
    ),
    SCORE,
)
