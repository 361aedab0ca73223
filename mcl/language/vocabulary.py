"""The words that no one kind of model owns: statements, common clauses and functions.

Each is described once. A run, a check, completion and `:help` all read that, and the tests run its example.
"""

from enum import Enum, auto
from typing import NamedTuple


class Entry(NamedTuple):
    """What `:help` says of a word."""

    usage: str
    summary: str
    example: str  # a whole script
    arity: tuple[int, int] = (1, 1)  # of a function: the fewest and the most arguments


class Operand(Enum):
    """What may be written at some place. It tells routing, checking and completion how to read the names there."""

    NOTHING = auto()
    VALUE = auto()  # an expression that sees no model
    CONSTANT = auto()  # the same, or a word that some model has, as in `let home = pub`
    WORDS = auto()  # the same, or any bare word, which stands for itself
    FILE = auto()
    FUNCTION = auto()
    CLAUSE = auto()
    MODEL = auto()
    STATES = auto()  # a state, a set of states or a distribution
    MEMBER = auto()  # of a set in braces: a state, or a condition on the variables
    PER_STATE = auto()  # an expression with a value in each state, such as a reward
    OVER_NODES = auto()  # an expression in which a node stands for its state
    RULE = auto()  # any part of a rule
    NODES = auto()
    FINDINGS = auto()
    NODE_STATE = auto()


class ClauseSpec(NamedTuple):
    """A clause such as `avoiding C`, or an option, whose word ends in `=`."""

    word: str
    takes: Operand
    help: Entry | None = None
    needs: str | None = None  # the advice if it is given where nothing reads it


def by_word(*clauses: ClauseSpec) -> dict[str, ClauseSpec]:
    return {clause.word: clause for clause in clauses}


# ---- The models that the examples use

WEATHER = """chain weather {
  states sun, rain, snow
  sun  -> rain: 1/2, snow: 1/2
  rain -> sun: 1/4, rain: 1/2, snow: 1/4
  snow -> sun: 1/4, rain: 1/4, snow: 1/2
}
"""
RUIN = """let p = 0.45
chain ruin {
  states x in 0..10
  start 5
  absorbing 0, 10
  x -> x + 1: p, x - 1: rest
}
"""
TEST = """node Ill { yes: 1%, no: rest }
node Test | Ill {
  states positive, negative
  yes -> [0.9, 0.1]
  no  -> [0.05, 0.95]
}
"""
_SAMPLED = TEST + "posterior Ill | Test=positive antithetic "
SAVED_WEATHER = WEATHER + 'save weather to "weather.csv"\nchain copy = load "weather.csv" '
FITTED_WEATHER = (
    WEATHER + 'save simulate from sun steps=200 seed=1 to "days.csv"\nchain fitted = fit "days.csv" column=state '
)

# ---- Statements

STATEMENTS = {
    "let": Entry(
        "let NAME = VALUE, let f(x) = VALUE", "Name a constant, a result or a function.", "let f(x) = 2 * x\nf(21)"
    ),
    "states": Entry(
        "states a, b; states x in 0..9; states (a in …, b in …) [where C] [reachable]",
        "List a model's states, or its variables.",
        RUIN + "ruin",
    ),
    "load": Entry(
        'chain NAME = load "FILE"; also network, evidence and let',
        "Read a matrix, a network, findings or a table's column.",
        WEATHER + 'save weather to "weather.csv"\nchain copy = load "weather.csv"\nstationary copy',
    ),
    "fit": Entry(
        "chain NAME = fit [SHAPE] DATA column=C, network NAME = fit SHAPE DATA",
        "Estimate a model from a table: a file, a DataFrame or a simulation.",
        TEST + 'save simulate main n=5000 seed=1 to "cases.csv"\nnetwork learned = fit main "cases.csv"\nposterior Ill',
    ),
    "evidence": Entry(
        "evidence NAME = X=a, Y != b, Z={c, d}, W ~ {e: 0.9, f: 0.2}, do V=g, {CONDITION}",
        "Name some findings.",
        TEST + "evidence e = Test=positive\nposterior Ill | e",
    ),
    "with": Entry(
        "VALUE with p = 1/2, VALUE with p in LIST",
        "Answer as if a let had said otherwise, once or over a sweep.",
        RUIN + "prob -> 10 with p in 0.4..0.6 by 0.05",
    ),
    "assert": Entry(
        "assert CONDITION", "Stop with an error if the condition is false.", RUIN + "assert (prob -> 0) > 0.5"
    ),
    "plot": Entry(
        'plot VALUE or MODEL [to "FILE"] [log=xy]', "Draw a result or a model.", RUIN + "plot prob -> 0 in 0..80"
    ),
    "save": Entry(
        'save VALUE or MODEL to "FILE"',
        "Write a file, in the format of its extension.",
        RUIN + 'save ruin to "ruin.csv"',
    ),
    "include": Entry('include "FILE"', "Run another script.", RUIN + 'save ruin to "ruin.mcl"\ninclude "ruin.mcl"'),
}

# ---- Clauses and options

_NEEDS_FILE = "it applies to a file"
_NEEDS_SAMPLE = 'it goes with "sample" or "antithetic"'

ON = ClauseSpec("on", Operand.MODEL, Entry("on MODEL", "Ask this model.", WEATHER + RUIN + "time * -> * on weather"))
GIVEN = ClauseSpec("|", Operand.FINDINGS)
EXACT = ClauseSpec(
    "exact",
    Operand.NOTHING,
    Entry("QUERY exact", "In rational arithmetic, shown as fractions.", WEATHER + "stationary weather exact"),
)
SAMPLE = ClauseSpec(
    "sample",
    Operand.NOTHING,
    Entry("QUERY sample", "From independent draws.", TEST + "posterior Ill | Test=positive sample seed=1"),
)
ANTITHETIC = ClauseSpec(
    "antithetic",
    Operand.NOTHING,
    Entry(
        "QUERY antithetic", "From pairs of draws, made with U and 1 − U.", RUIN + "prob -> 0 antithetic n=10000 seed=1"
    ),
)
DRAWS = ClauseSpec(
    "n=", Operand.VALUE, Entry("n=10000", "How many draws; a pair counts as two.", _SAMPLED + "n=1000"), _NEEDS_SAMPLE
)
ERROR = ClauseSpec(
    "error=",
    Operand.VALUE,
    Entry("error=0.001", "Draw until every standard error is at most this.", _SAMPLED + "error=0.01"),
    _NEEDS_SAMPLE,
)
SECONDS = ClauseSpec(
    "seconds=", Operand.VALUE, Entry("seconds=2", "Draw for this long.", _SAMPLED + "seconds=0.1"), _NEEDS_SAMPLE
)
SEED = ClauseSpec(
    "seed=", Operand.VALUE, Entry("seed=1", "The same seed gives the same answer.", _SAMPLED + "seed=7"), _NEEDS_SAMPLE
)
PLAIN = ClauseSpec(
    "plain=",
    Operand.VALUE,
    Entry("plain=true", "The published sampling method, and no more.", _SAMPLED + "plain=true"),
    _NEEDS_SAMPLE,
)
TOP = ClauseSpec(
    "top=",
    Operand.VALUE,
    Entry("top=10", "Keep the largest entries.", WEATHER + "stationary top=2"),
    "it cuts an answer that has an entry for each state",
)
ENCODING = ClauseSpec(
    "encoding=",
    Operand.WORDS,
    Entry('encoding="cp1252"', "A file's encoding, if not UTF-8.", SAVED_WEATHER + 'encoding="cp1252"\ncopy'),
    _NEEDS_FILE,
)
SHEET = ClauseSpec(
    "sheet=",
    Operand.WORDS,
    Entry("sheet=NAME", "Which sheet of a workbook to read.", '# chain c = load "book.xlsx" sheet=Matrix'),
    _NEEDS_FILE,
)
KEY = ClauseSpec(
    "key=",
    Operand.WORDS,
    Entry(
        "key=COLUMN",
        "The column that keys a map, if not the first.",
        WEATHER + "let days = simulate from sun steps=5 seed=1\nlet sky = load days column=state key=step\nsky[3]",
    ),
)
WEIGHT = ClauseSpec(
    "weight=",
    Operand.WORDS,
    Entry(
        "weight=COLUMN, weight=false",
        "How many times each row counts; with false, once.",
        WEATHER + "let days = simulate from sun seed=1\nchain c = fit days column=state weight=false\nc",
    ),
)
MISSING_VALUES = ClauseSpec(
    "missing=",
    Operand.WORDS,
    Entry(
        'missing=[-99, "."]',
        "The cells that are missing values, in place of NA, N/A, NaN, null and ?.",
        FITTED_WEATHER + "missing=[snow]\nfitted",
    ),
)
COLUMN = ClauseSpec(
    "column=", Operand.WORDS, Entry("column=NAME", "The table's column to read.", FITTED_WEATHER + "\nfitted")
)
PRIOR = ClauseSpec(
    "prior=",
    Operand.VALUE,
    Entry("prior=1", "A count added to every cell before fitting.", FITTED_WEATHER + "prior=1\nfitted"),
)
LOG = ClauseSpec(
    "log=",
    Operand.WORDS,
    Entry("log=xy", "A plot's logarithmic axes: x, y or xy.", RUIN + "plot prob -> 5 in 0..80 by 2 log=y"),
)

COLUMN_OPTIONS = by_word(COLUMN, KEY, SHEET, ENCODING)
EVIDENCE_OPTIONS, PLOT_OPTIONS = by_word(ENCODING), by_word(LOG)

# ---- Functions

_MANY = 10**9
FUNCTIONS = {
    "min": Entry("min(a, b, …), min(LIST)", "The smallest.", "min(3, 1, 2)", arity=(1, _MANY)),
    "max": Entry("max(a, b, …), max(LIST)", "The largest.", "max([3, 1, 2])", arity=(1, _MANY)),
    "sum": Entry("sum(LIST)", "The total of a list, a map or a result.", "sum([k^2 for k in 1..10])", arity=(1, _MANY)),
    "prod": Entry("prod(LIST)", "The product.", "prod(1..5)", arity=(1, _MANY)),
    "len": Entry("len(LIST)", "The number of items.", "len(0..10)"),
    "abs": Entry("abs(x)", "The size of x.", "abs(-2)"),
    "floor": Entry("floor(x)", "The greatest integer up to x.", "floor(0.57 * 100)"),
    "ceil": Entry("ceil(x)", "The least integer from x on.", "ceil(7 / 2)"),
    "round": Entry(
        "round(x, places)",
        "x to that many decimal places, 0 if left out. It makes a plain number of a sampled result.",
        "round(2/3, 2)",
        arity=(1, 2),
    ),
    "sqrt": Entry("sqrt(x)", "The square root.", "sqrt(2)"),
    "exp": Entry("exp(x)", "e to the x.", "exp(-1)"),
    "log": Entry("log(x)", "The natural logarithm.", "log(2)"),
    "choose": Entry("choose(n, k)", "The ways to choose k of n.", "choose(52, 5)", arity=(2, 2)),
    "binomial": Entry(
        "binomial(k, n, p)", "The probability of k successes in n tries.", "binomial(2, 4, 1/2)", arity=(3, 3)
    ),
    "poisson": Entry("poisson(k, mean)", "The Poisson probability of k.", "poisson(0, 2)", arity=(2, 2)),
    "get": Entry("get(map, key, default)", "A map's value, or the default.", "get({1: 38}, 2, 0)", arity=(3, 3)),
    "near": Entry(
        "near(a, b, relative)",
        "Whether a and b agree to that share, 1e-9 if left out.",
        "near(1/3, 0.333, 1%)",
        arity=(2, 3),
    ),
    "stderr": Entry(
        "stderr(RESULT)", "A sampled result's standard error.", TEST + "stderr(prob Ill=yes | Test=positive sample)"
    ),
}
