"""Every size at which mcl changes how it does a job. None decides what the right answer is.

Code reads them as `thresholds.NAME` when it runs, so the tests can force each one low and high, and send a tiny model
down the path of a huge one. A threshold that `tests/oracles/forcing.py` does not list fails the tests.
"""

# ---- Running kernels
WORTH_COMPILING: float = 600_000  # inner-loop steps that take as long to interpret as numba takes to import
WORTH_LOADING: float = 5_000  # and as long as one more kernel takes to load from its cache
WORTH_WATCHING: float = 30_000_000  # compiled steps that may keep Ctrl-C waiting for too long
WORTH_A_PROCESS: float = 3e10  # machine operations in a library call; flint and LAPACK do about this many in a second

# ---- Building a chain
LONG_INTEGER_BITS = 2000  # past which only an integer's first bits are turned into decimal digits
WORD_BITS = 62  # of a state's code that one machine word holds
SEARCH_THREADS = 20_000  # codes of several words whose search is worth threads
FEW_SITUATIONS: float = 1 / 4  # the share of all, below which they decode their own variables
WORTH_ESTIMATING = 300  # branches, from which powers and distributions are worked out in pairs of doubles
BOUNDED_CHUNK = 8192  # of those at a time
LONG_SORT = 20_000_000  # edges, from which Ctrl-C can leave a sort
FEW_DESCENTS = 64  # in a list of edges, below which merging its sorted runs beats sorting it
THIN_LEVEL = 500  # states in a level of `reachable` that costs more in overhead than in work
THIN_LEVELS = 96  # such levels that are walked one by one before the next are guessed
STATES_PER_LEVEL = 1000  # evaluating this many more states costs about as much as one more level
MOST_GUESSES = 1 << 20  # states that are guessed at once

# ---- Taking n steps
SQUARING_PRICE: float = 1  # what the estimated cost of squaring counts for, beside that of stepping
QUICK_SQUARING: float = 5e7  # a cost at which squaring is chosen outright, since it needs no compiled kernel
SQUARING_BATCH = 2**18  # cells of a long series that are moved at once
WIDE_PRODUCT_SLICE = 50_000_000  # multiplications for one thread at a time
SHORTEST_RUN = 16  # rows with one pattern that are worth vector operations
LONGEST_PIECE = 1024  # rows: their part of the vector stays in the first-level cache between passes
STEP_THREADS = 300_000  # entries in a step that is worth sharing between threads
DENSE_READER: float = 1 / 8  # the share of the states in a reward or a target, above which all of them are read

# ---- Eliminating states: the order
WIDEST_BAND = 8  # states that a step may pass, either way, in a chain that is eliminated as a band
SMALL_COMPONENT = 12  # states that are not worth ordering
NARROW_COMPONENT = 12  # the mean distance from a state back to its earliest neighbour, in an order that is kept
DENSE_COMPONENT = 8  # one with one in this many of its possible transitions is treated as full
HUB_DEGREE: float = 10  # times the mean degree, or the root of the size; such a state goes last
TREE_LIKE: float = 3.5  # the mean degree below which minimum degree is tried before dissection
DISSECTION_LEAF = 12  # vertices in a piece that is not cut
WORTH_MEASURING = 64  # vertices in a piece that gets new landmarks if it cuts badly
DEEPEST_CUT = 100  # cuts within cuts; lopsided cuts could otherwise take quadratic time
DISSECTION_SLICE = 8_000_000  # vertices handled between reports
DEGREE_EFFORT = 40  # steps of minimum degree for each edge, after which the vertices that remain become one front
DEGREE_LEAST_EFFORT = 200_000_000  # steps that it gets besides
DEGREE_SLICE = 10_000_000  # steps between reports

# ---- Eliminating states: the arithmetic. Sizes are in multiplications.
PANEL = 64  # pivots that are inverted together
LARGE_FRONT: float = 300_000  # repays the calls from Python that BLAS needs
LARGE_WIDE_FRONT: float = 30_000_000  # is worth threads where exponents are carried
WORTH_HALVING: float = 8_000_000  # in a front that is shared between threads
BORDER_ROWS = 1500  # of a large front, for each pair of products that update it
ELIMINATION_THREADS: float = 30_000_000  # in an elimination that is worth threads
SUBTREES = 16  # into which it is then dealt
ELIMINATION_SLICE = 100_000_000  # between reports
MATRICES_HELD: float = 14  # by a solve for every target at once; past the limit on cells, each is solved alone
KEPT_SYSTEMS = 4  # factors that a chain keeps
KEPT_FILL = 60_000_000  # and the entries that they may hold, unless the latest alone has more
CHEAP_EXACT_STATE = 150  # for one state that is eliminated singly in fractions; the rest go to flint together
SOLVES_BEFORE_INVERTING = 20  # that rest

# ---- Iterating in place of eliminating
SMALL_LEVEL: float = 400  # states at one distance from a root, up to which elimination is tried first
LEVEL_CUBE_PER_TRANSITION: float = 5000  # or up to which the cube of their number is this for each transition
CHEAP_ELIMINATION: float = 1e10  # multiplications within which it is then carried out
CHEAP_PER_TRANSITION: float = 2e4  # the same, for each transition; about the cost of a slow iteration
MANY_TRANSITIONS = 500_000  # past this and a strong leak, iteration is tried first on any shape
STRONG_LEAK = 0.05  # the least chance of a jump, or share lost to a discount
SWEEP_PATIENCE = 50  # steps that gain no digit, after which sweeps alone are given up
MULTILEVEL_PATIENCE = 60  # and sweeps with coarse levels
COARSEST: float = 0.25  # a level is eliminated once that is likely to cost this share of the work allowed for it
VISIT_WORK: float = 30_000  # multiplications that take as long as the calls from Python in one visit to a level
FEW_ANCHORS = 4  # each takes a solve of its own, so past this many a dearer elimination is looked for
ITERATION_THREADS = 300_000  # entries in a pass that is worth sharing between threads

# ---- Fractions that nobody asked for
RETRY_STATES = 500  # up to which a chain is redone in fractions where rounding leaves doubt
RETRY_TRANSITIONS = 20_000
EXACT_MIXING_STATES = 30  # up to which a tie with `eps` is settled in fractions
EXACT_MIXING_STEPS = 500
SMALL_SPECTRUM = 24  # states, up to which fractions are the first try
EXACT_SPECTRUM = 300  # and the second

# ---- Eigenvalues in doubles
FEW_EIGENVALUES = 500  # states, up to which all eigenvalues are cheaper than some
DENSE_EIGENVALUES = 3000  # states, up to which all of them are the second try

# ---- Paths. The last three shape the random streams, so a change to one changes what a seed draws.
GUIDE_CELLS = 2**15  # a small chain gets up to this many, to make the search and its unpredictable branch rare
WORTH_GUESSING = 2_000_000  # steps of a path whose stretches are drawn side by side
STRETCH = 8232  # steps; not a power of two, which would put every stretch in the same lines of the cache
LEG = 2**16  # states that a batch of sampled paths draws at a time
BLOCK_STEPS = 4_000_000  # that a block of them should take on average

# ---- The junction tree
CELLS_PER_STEP: float = 25  # the search for an order takes one step for this many cells of the best order's cliques
HOPELESS_CELLS: float = 1e12  # a search that is still above this after a few rounds gives up
WORTH_ANNEALING: float = 1e8  # cells in the cliques of the best greedy order
CELLS_PER_MOVE: float = 150  # annealing tries one move for this many of them
MOST_NEIGHBOURS = 64  # a larger clique can never be computed, so its fill edges are not worth recording
FIRST_ROOM = 4  # edges for each axis of each table, before a search has to start again with more
WINDOW = 16  # tables of one bucket that are compared at a time, which keeps a bucket of thousands linear
WORTH_REUSING = 16_384  # cells of a table whose place is used again
TILE = 1024  # entries that a step handles together
LARGEST_TILE = 8192
WORTH_VECTORS = 16  # adjacent entries
GRAIN = 1 << 20  # multiplications in a step that is worth cutting into pieces
EXACT_GRAIN = 1 << 12
PIECES_AT_ONCE = 16
WORK_PER_TREE: float = 300_000  # multiplications that setting up one more tree for `posterior *` is worth
WORK_PER_NODE: float = 3000  # and that, for each node of the network
WORK_PER_SLICE: float = 3e6  # multiplications that setting up a slice is worth
SLICE_BLOCK: float = 3e8  # multiplications in a block of slices
REMEMBERED_NODES = 20_000  # a network keeps plans until they hold this many nodes between them, and a few at least
SMALL_TABLE = 64  # cells of one table in an expression over nodes; a chain of small ones makes the narrower tree

# ---- Sampling a network. These change what a seed draws, but not what it estimates.
FREE_CELLS: float = 3e6  # of a proposal that is worth building however short the run
MOST_CELLS: float = 6e7  # of any proposal
FREE_CHECKING: float = 3e7  # draws of a variable that the check for missed mass may take, however short the run
MOST_CHECKING: float = 1e9  # and past which it takes only a share of the run's
FIRST_BOUND_CELLS: float = 2.5e5  # of the first mini-buckets that are tried
LEAST_ROOM = 1 << 16  # nodes in a product of trees; past its room, its largest factor is halved
MERGED_CELLS = 4096  # tables are multiplied beforehand while the product stays in the cache
SAFE_RANGE: float = 600  # nats that a product can span without underflow; past it, logarithms are added
COMMON_EVENT = 0.05  # an event with this share of a pilot is counted among the draws; a rarer one gets its own
STRATA_POOL = 1 << 14  # distinct orders in which a variable can meet the strata
BLOCK_WORK: float = 8e6  # draws of a variable in one block

# ---- Files and output
READ_PIECE = 1 << 24  # bytes unzipped at a time
READ_CHUNK = 1 << 20  # characters of numbers parsed at a time; few enough for their lines to stay in the cache
WRITE_CHUNK = 1 << 16  # values or rows written at a time
ALWAYS_A_MATRIX = 200  # states, up to which a chain's CSV is a matrix however sparse it is
MOST_EXACT_NUMBERS = 20_000  # in a model that is saved in fractions; a larger one is saved in decimals
