"""The statements, clauses and options that belong to networks."""

from mcl.language.vocabulary import (
    DRAWS,
    ENCODING,
    MISSING_VALUES,
    PRIOR,
    SHEET,
    TEST,
    WEIGHT,
    ClauseSpec,
    Entry,
    Operand,
    by_word,
)

_SAMPLED = TEST + "posterior Ill | Test=positive antithetic "

NETWORK_STATEMENTS = {
    "node": Entry("node NAME | PARENTS { … }", "Declare a node of a Bayesian network.", TEST + "posterior Test"),
    "noisy": Entry(
        "noisy node NAME | PARENTS { … }",
        "Declare a node whose rules are independent causes: noisy-OR and noisy-MAX.",
        "node Flu { yes: 0.1, no: rest }\n"
        "noisy node Fever | Flu { states no, yes; (Flu = yes) -> yes: 0.8; _ -> yes: 0.01 }\n"
        "posterior Flu | Fever=yes",
    ),
    "network": Entry(
        "network NAME { NODES }",
        "Group nodes under a name.",
        "network coin { node Side { heads: 1/2, tails: rest } }\nposterior Side on coin",
    ),
}

WEIGHTING = ClauseSpec(
    "weighting",
    Operand.NOTHING,
    Entry(
        "QUERY weighting",
        "By likelihood weighting; networks only.",
        TEST + "posterior Ill | Test=positive weighting seed=1",
    ),
)
LEAVES = ClauseSpec(
    "leaves=",
    Operand.VALUE,
    Entry("leaves=1000", "The most cells in a message; with plain=true, leaves in its tree.", _SAMPLED + "leaves=4"),
    DRAWS.needs,
)
PRUNE = ClauseSpec(
    "prune=",
    Operand.VALUE,
    Entry("prune=0.01", "Merge a tree's leaves where that loses this little.", _SAMPLED + "prune=0.01"),
    DRAWS.needs,
)

NETWORK_ORIGINS = {
    "matrix": by_word(),
    "load": by_word(ENCODING),
    "fit": by_word(PRIOR, WEIGHT, MISSING_VALUES, SHEET, ENCODING),
}
