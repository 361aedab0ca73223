"""The queries about a network."""

from mcl.core.task import Method
from mcl.kinds.fitted.score import SCORE
from mcl.kinds.network import solvers
from mcl.kinds.network.bind import (
    bind_expect,
    bind_explain,
    bind_independent,
    bind_information,
    bind_posterior,
    bind_prob,
    bind_simulate,
)
from mcl.kinds.network.vocabulary import LEAVES, PRUNE, WEIGHTING
from mcl.language.queries.specs import QuerySpec, specs_by_word
from mcl.language.vocabulary import DRAWS, GIVEN, SEED, TEST, TOP, ClauseSpec, Entry, Operand

_SAMPLING = (WEIGHTING, LEAVES, PRUNE)

NETWORK_QUERIES = specs_by_word(
    QuerySpec(
        "prob",
        Operand.FINDINGS,
        clauses=(GIVEN, *_SAMPLING),
        help=Entry(
            "prob X=a or {CONDITION} [| EVIDENCE]",
            "The probability of some findings, or of any condition on nodes.",
            TEST + "prob Ill=yes | Test=positive\nprob {Ill == yes or Test == positive}",
        ),
        bind=bind_prob,
        solvers={
            Method.COMPUTED: solvers.computed_prob,
            Method.EXACT: solvers.computed_prob,
            Method.SAMPLED: solvers.sampled_prob,
        },
    ),
    QuerySpec(
        "posterior",
        Operand.NODES,
        clauses=(GIVEN, TOP, *_SAMPLING),
        help=Entry(
            "posterior X, Y or * [| EVIDENCE]",
            "The distribution of a node, of several jointly, or of each.",
            TEST + "posterior Ill | Test=positive",
        ),
        bind=bind_posterior,
        solvers={
            Method.COMPUTED: solvers.computed_posterior,
            Method.EXACT: solvers.computed_posterior,
            Method.SAMPLED: solvers.sampled_posterior,
        },
    ),
    QuerySpec(
        "expect",
        Operand.OVER_NODES,
        clauses=(GIVEN, *_SAMPLING),
        help=Entry(
            "expect EXPRESSION [| EVIDENCE]",
            "The mean of an expression over nodes.",
            TEST + "expect 5000 * (Ill == yes) + 20 | Test=positive",
        ),
        bind=bind_expect,
        solvers={
            Method.COMPUTED: solvers.computed_mean,
            Method.EXACT: solvers.computed_mean,
            Method.SAMPLED: solvers.sampled_mean,
        },
        defers=True,
    ),
    QuerySpec(
        "information",
        Operand.NODES,
        clauses=(GIVEN, TOP),
        help=Entry(
            "information X [| EVIDENCE]",
            "How many bits each other node would tell about X, largest first.",
            TEST + "information Ill",
        ),
        bind=bind_information,
        solvers={Method.COMPUTED: solvers.information},
    ),
    QuerySpec(
        "explain",
        Operand.NODES,
        clauses=(GIVEN,),
        help=Entry(
            "explain X, Y or * [| EVIDENCE]",
            "The most probable states of some nodes, or of all the unobserved ones.",
            TEST + "explain * | Test=positive",
        ),
        bind=bind_explain,
        solvers=dict.fromkeys((Method.COMPUTED, Method.EXACT), solvers.explain),
        rounds=False,
    ),
    QuerySpec(
        "independent",
        Operand.NODES,
        clauses=(ClauseSpec("|", Operand.NODES),),
        help=Entry(
            "independent X, Y [| Z, W]",
            "Whether the graph makes two nodes independent, given others.",
            TEST + "independent Ill, Test",
        ),
        bind=bind_independent,
        solvers={Method.COMPUTED: solvers.independent},
        rounds=False,
    ),
    QuerySpec(
        "simulate",
        Operand.MODEL,
        clauses=(GIVEN, DRAWS, SEED),
        help=Entry(
            "simulate [NETWORK] [| EVIDENCE] [n=1000]", "Cases from a network.", TEST + "simulate main n=5 seed=1"
        ),
        bind=bind_simulate,
        solvers={Method.SIMULATED: solvers.simulate},
    ),
    SCORE,
)
