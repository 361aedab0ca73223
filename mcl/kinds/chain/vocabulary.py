"""The statements, clauses and options that belong to chains."""

from mcl.language.vocabulary import (
    COLUMN,
    ENCODING,
    MISSING_VALUES,
    PRIOR,
    RUIN,
    SEED,
    SHEET,
    TEST,
    WEATHER,
    WEIGHT,
    ClauseSpec,
    Entry,
    Operand,
    by_word,
)

_LINKS = "chain web = walk { a -> b, c; b -> c } "
_NEEDS_SUM = 'it applies to a sum, over "during", "until" or for ever'

CHAIN_STATEMENTS = {
    "chain": Entry("chain NAME { … }, chain NAME = MATRIX", "Declare a Markov chain.", WEATHER + "weather"),
    "start": Entry("start STATE or DISTRIBUTION", "Set the start that queries use by default.", RUIN + "prob -> 10"),
    "label": Entry(
        "label NAME = SET",
        "Name a state or a set of states.",
        "chain c = [[0.9, 0.1], [0.5, 0.5]] { label down = 2 }\nstay down",
    ),
    "reward": Entry(
        "reward NAME = EXPRESSION or {SET: NUMBER, …}",
        "Name a number per state.",
        "chain c = [[0.9, 0.1], [0.5, 0.5]] { reward cost = {2: 100} }\nexpect cost longrun",
    ),
    "absorbing": Entry("absorbing SET", "Make states that are never left.", RUIN + "absorb ruin"),
    "walk": Entry(
        'chain NAME = walk { a -- b; b -> c: 2 }, walk "FILE"',
        "A random walk on a graph.",
        "chain web = walk { a -> b, c; b -> c; c -> a } damping=0.85\nstationary web",
    ),
}

# ---- Of queries

FROM = ClauseSpec(
    "from",
    Operand.STATES,
    Entry("from A", "The start: a state, a distribution, or each of a set.", RUIN + "absorb from 1..3"),
)
IN = ClauseSpec(
    "in", Operand.VALUE, Entry("in n", "At step n; a range or list gives a series.", WEATHER + "prob sun -> * in 0..3")
)
WITHIN = ClauseSpec(
    "within", Operand.VALUE, Entry("within n", "At some step from 1 to n.", WEATHER + "prob rain -> sun within 3")
)
FIRST_AT = ClauseSpec(
    "first at",
    Operand.VALUE,
    Entry("first at n", "For the first time at step n.", WEATHER + "prob sun -> sun first at 1..5"),
)
FIRST = ClauseSpec("first", Operand.NOTHING)
AVOIDING = ClauseSpec(
    "avoiding",
    Operand.STATES,
    Entry("avoiding C", "Without entering C on the way.", WEATHER + "prob rain -> sun avoiding snow"),
)
GIVEN_REACHED = ClauseSpec(
    "given reached",
    Operand.NOTHING,
    Entry("given reached", "Over the paths that reach the target.", RUIN + "time -> 0 given reached"),
)
DURING = ClauseSpec(
    "during", Operand.VALUE, Entry("during RANGE", "Summed over those steps.", RUIN + "expect x during 0..9")
)
UNTIL = ClauseSpec(
    "until",
    Operand.STATES,
    Entry("until C", "Summed up to, and not counting, the first step in C.", RUIN + "visits 5 until {0, 10}"),
)
LONGRUN = ClauseSpec(
    "longrun", Operand.NOTHING, Entry("longrun", "The mean per step, in the long run.", RUIN + "expect x longrun")
)
USING = ClauseSpec(
    "using",
    Operand.VALUE,
    Entry("using LIST", "Simulate from these uniforms.", RUIN + "simulate using [0.5, 0.1, 0.9]"),
)
GROUP = ClauseSpec(
    "group=",
    Operand.PER_STATE,
    Entry("group=EXPRESSION", "Add up the states by this value.", RUIN + "prob -> * in 9 group=x // 4"),
    "it adds up a distribution over the states",
)
DISCOUNT_FACTOR = ClauseSpec(
    "discount_factor=",
    Operand.VALUE,
    Entry("discount_factor=0.97", "Weigh step n by this to the n.", RUIN + "expect x discount_factor=0.9"),
    _NEEDS_SUM,
)
DISCOUNT_RATE = ClauseSpec(
    "discount_rate=",
    Operand.VALUE,
    Entry(
        "discount_rate=3%",
        "A discount factor of 1 / (1 + rate), for a rate of up to 100%.",
        RUIN + "expect x discount_rate=3%",
    ),
    _NEEDS_SUM,
)
EPS = ClauseSpec(
    "eps=",
    Operand.VALUE,
    Entry("eps=0.25", "The distance from stationarity, in total variation.", WEATHER + "mixing eps=0.01"),
)
STEPS = ClauseSpec(
    "steps=",
    Operand.VALUE,
    Entry("steps=100", "The length of a simulated path.", RUIN + "simulate steps=10"),
    'the list after "using" gives the length',
)
RUNS = ClauseSpec("runs=", Operand.VALUE, Entry("runs=5", "How many paths.", RUIN + "simulate steps=10 runs=3"))
PATH_SEED = SEED._replace(needs=None)

# ---- Of declarations

DAMPING = ClauseSpec(
    "damping=",
    Operand.VALUE,
    Entry("damping=0.85", "The probability of following a link.", _LINKS + "damping=0.85\nstationary"),
)
JUMP = ClauseSpec(
    "jump=",
    Operand.STATES,
    Entry("jump=DISTRIBUTION", "Where a damped walker jumps.", _LINKS + "damping=0.85 jump={a: 1}\nstationary"),
    "it goes with damping=",
)
UNDIRECTED = ClauseSpec(
    "undirected=",
    Operand.VALUE,
    Entry("undirected=true", "Every link goes both ways.", _LINKS + "undirected=true\nstationary"),
)
NORMALIZE = ClauseSpec(
    "normalize=",
    Operand.VALUE,
    Entry("normalize=true", "Rows hold weights or counts.", "chain c = [[3, 1], [2, 2]] normalize=true\nc"),
)
TRANSPOSE = ClauseSpec(
    "transpose=",
    Operand.VALUE,
    Entry("transpose=true", "Columns total 1.", "chain c = [[0.5, 0.1], [0.5, 0.9]] transpose=true\nc"),
)
BY = ClauseSpec(
    "by=",
    Operand.WORDS,
    Entry(
        "by=COLUMN",
        "The column that tells sequences apart.",
        WEATHER + 'save simulate from sun runs=5 seed=1 to "days.csv"\nchain c = fit "days.csv" column=state by=run\nc',
    ),
)

_DAYS = WEATHER + "let days = simulate from sun steps=500 seed=1\nchain fitted = fit days column=state "
TIME = ClauseSpec(
    "time=",
    Operand.WORDS,
    Entry(
        "time=COLUMN, time=false",
        "Sort by these numbers or dates; or keep the rows' order.",
        _DAYS + "time=step\nfitted",
    ),
)
DATES = ClauseSpec(
    "dates=",
    Operand.WORDS,
    Entry(
        'dates="%d/%m/%Y"',
        "The form of the dates, where the data do not show it.",
        '# fit "days.csv" time=date dates="%d/%m/%Y"',
    ),
    "it goes with time=",
)
STEP = ClauseSpec(
    "step=",
    Operand.WORDS,
    Entry(
        'step=2, step=month, step="6 hours", step=row',
        "Count only the pairs of observations that are this far apart.",
        _DAYS + "step=2\nfitted",
    ),
)
COLUMNS = ClauseSpec(
    "columns=",
    Operand.WORDS,
    Entry(
        "columns=*, columns=[a, b, c]",
        "For fit, the columns of a sequence on each row. For links, those of the source and the target.",
        TEST + "let cases = simulate main seed=1\nchain c = walk cases columns=[Ill, Test] undirected=true\nc",
    ),
)
SPLIT = ClauseSpec(
    "split=",
    Operand.WORDS,
    Entry(
        'split=">"',
        "Each cell is a whole sequence, with this between its states.",
        'let paths = ["a > b > a", "b > b"]\nchain c = fit paths split=">"\nc',
    ),
    "it goes with column=",
)
ORDER = ClauseSpec(
    "order=",
    Operand.VALUE,
    Entry("order=2", "States are tuples of the last observations, oldest first.", _DAYS + "order=2\nfitted"),
    "a shape gives the states",
)
IGNORE_CASE = ClauseSpec(
    "ignore_case=",
    Operand.VALUE,
    Entry(
        "ignore_case=true",
        "Whether names in a table that differ only in letter case are one.",
        'let days = ["dry", "Dry", "wet", "dry"]\nchain c = fit days ignore_case=true\nc',
    ),
)
_OF_FILES, _OF_LINKS = (SHEET, ENCODING), (COLUMNS._replace(needs="it applies to a table"), WEIGHT, IGNORE_CASE)
_OF_SEQUENCES = (COLUMN._replace(needs="columns= names the columns"), COLUMNS, SPLIT, BY, TIME, DATES, STEP, ORDER)

CHAIN_ORIGINS = {
    "matrix": by_word(NORMALIZE, TRANSPOSE),
    "load": by_word(NORMALIZE, TRANSPOSE, *_OF_LINKS, *_OF_FILES),
    "fit": by_word(*_OF_SEQUENCES, WEIGHT, MISSING_VALUES, IGNORE_CASE, PRIOR, *_OF_FILES),
    "walk": by_word(DAMPING, JUMP, UNDIRECTED, *_OF_LINKS, *_OF_FILES),
}
