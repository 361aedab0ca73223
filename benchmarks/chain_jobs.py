"""The chain benchmarks. mcl's time always includes building the model."""

import tempfile
from pathlib import Path

import numpy as np
from jobs import Job, Side

import mcl


def box(side, names):
    """A symmetric walk in a box with absorbing walls, from its centre."""
    walls = " or ".join(f"{name} == 0 or {name} == {side}" for name in names)
    moves = ", ".join(f"({name} = {name} {sign} 1): 1/{2 * len(names)}" for name in names for sign in "+-")
    return f"""chain box {{
      states ({", ".join(f"{name} in 0..{side}" for name in names)})
      start ({", ".join([str(side // 2)] * len(names))})
      label wall = {{{walls}}}
      absorbing wall
      _ -> {moves}
    }}
    """


def prism_grid(side):
    inside = f"x>0 & x<{side} & y>0 & y<{side}"
    return f"""dtmc
    module grid
      x : [0..{side}] init {side // 2}; y : [0..{side}] init {side // 2};
      [] {inside} -> 0.25:(x'=x+1) + 0.25:(x'=x-1) + 0.25:(y'=y+1) + 0.25:(y'=y-1);
      [] !({inside}) -> true;
    endmodule"""


QUEUES = """chain queues {
  states (a in 0..315, b in 0..315)
  (a, b) -> (a + 1, b): 0.32 when a < 315, (a - 1, b + 1): 0.34 when a > 0 and b < 315, (a, b - 1): 0.34 when b > 0,
            (a, b): rest
}
expect a + b longrun"""
PRISM_QUEUES = """dtmc
module queues
  a : [0..315] init 0; b : [0..315] init 0;
  [] true -> 0.32:(a'=min(a+1,315)) + 0.34:(a'=(a>0 & b<315 ? a-1 : a))&(b'=(a>0 & b<315 ? b+1 : b))
           + 0.34:(b'=max(b-1,0));
endmodule
rewards true : a+b; endrewards"""

# Eight runners race to 5: 1,015,625 of the 10^8 combinations can be reached.
RUNNERS = dict(zip("abcdefgh", (0.16, 0.15, 0.14, 0.13, 0.12, 0.11, 0.1, 0.09), strict=True))
RACE = f"""chain race {{
  states ({", ".join(f"{name} in 0..9" for name in RUNNERS)}) reachable
  start (a = 0)
  absorbing {{{" or ".join(f"{name} == 5" for name in RUNNERS)}}}
  _ -> {", ".join(f"({name} = {name} + 1): {share}" for name, share in RUNNERS.items())}
}}
prob -> {{a == 5}}"""
RUNNING = " & ".join(f"{name}<5" for name in RUNNERS)
PRISM_RACE = f"""dtmc
module race
  {" ".join(f"{name} : [0..9] init 0;" for name in RUNNERS)}
  [] {RUNNING} -> {" + ".join(f"{share}:({name}'={name}+1)" for name, share in RUNNERS.items())};
  [] !({RUNNING}) -> true;
endmodule"""


def script(text, answer=lambda session, results: [result.value for result in results], **makers):
    def side(data):
        given = {name: make() for name, make in makers.items()}

        def run(_):
            session = mcl.Session()
            for name, value in given.items():
                session[name] = value
            return answer(session, session.run(text))

        return Side(run)

    return side


def storm(program, formula=None):
    def side(data):
        import stormpy

        def run(_):
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "model.pm")).write_text(program)
                parsed = stormpy.parse_prism_program(str(path))
            if formula is None:
                return [stormpy.build_model(parsed).nr_transitions + 4]  # it never reaches the corners
            properties = stormpy.parse_properties(formula, parsed)
            model = stormpy.build_model(parsed, properties)
            return [stormpy.model_checking(model, properties[0]).get_value(model.initial_states[0])]

        return Side(run)

    return side


def superlu(side, names):
    """Absorption at the first wall and the mean time, with the matrix given."""

    def make(data):
        from scipy import sparse
        from scipy.sparse.linalg import splu

        size, rate = side - 1, 1 / (2 * len(names))
        line = matrix = sparse.diags_array([-rate, 2 * rate, -rate], offsets=[-1, 0, 1], shape=(size, size))
        for _ in names[1:]:
            matrix = sparse.kronsum(matrix, line)
        matrix, shape = matrix.tocsc(), (size,) * len(names)
        into_wall = np.zeros(shape)
        into_wall[0] = rate

        def run(_):
            factor = splu(matrix, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
            centre = (side // 2 - 1,) * len(names)
            return [factor.solve(given.ravel()).reshape(shape)[centre] for given in (into_wall, np.ones(shape))]

        return Side(run)

    return make


def absorption(name, side, names, target, tolerance=1e-6):
    text = box(side, names) + f"prob -> {{{names[0]} == 0}}; time -> wall"
    return Job(name, "SuperLU", script(text), superlu(side, names), target, tolerance)


def dense(size):
    weights = np.random.default_rng(size).random((size, size))
    return weights / weights.sum(axis=1, keepdims=True)


def gth(data):
    from quantecon import gth_solve

    matrix = dense(2000)
    return Side(lambda _: gth_solve(matrix)[:50])


def links():
    """Ten million links among a million pages, a few of which draw many."""
    from scipy import sparse

    rng = np.random.default_rng(1)
    sources, targets = rng.integers(0, 10**6, 10**7), (10**6 * rng.random(10**7) ** 3).astype(np.int64)
    matrix = sparse.csr_array((np.ones(10**7), (sources, rng.permutation(10**6)[targets])), shape=(10**6, 10**6))
    matrix.data[:] = 1
    return matrix


def igraph_pagerank(data):
    import igraph

    graph = igraph.Graph(10**6, np.column_stack(links().nonzero()), directed=True)
    return Side(lambda _: graph.pagerank(damping=0.85)[:50])


def simulation(name, matrix, steps, runs, target):
    def peer(data):
        from quantecon import MarkovChain

        given = matrix()
        return Side(lambda _: [MarkovChain(given).simulate_indices(steps + 1, 0, runs, 1).ravel()[:200_000].mean() + 1])

    text = f"chain c = P; simulate from 1 steps={steps} seed=1" + (f" runs={runs}" if runs else "")
    ours = script(text, lambda session, results: [results[0].value.ravel()[:200_000].mean()], P=matrix)
    return Job(name, "QuantEcon", ours, peer, target, 0.02)


def weather():
    return np.array([[0, 0.5, 0.5], [0.25, 0.5, 0.25], [0.25, 0.25, 0.5]])


def first_entries(session, results):
    return results[0].value[:50]


JOBS = [
    Job(
        "Build a million-state grid",
        "Storm",
        script(box(1000, "xy"), lambda session, results: [len(session["box"].rows.indices)]),
        storm(prism_grid(1000)),
        3,
        0,
    ),
    absorption("Absorption and times, 1000×1000 grid", 1000, "xy", 2),
    absorption("Absorption and times, 40³ cube", 40, "xyz", 4),
    absorption("Absorption and times, line of a million", 10**6, "x", 3, 1e-4),
    Job(
        "Absorption, 316×316 grid",
        "Storm",
        script(box(316, "xy") + "prob -> {x == 0}"),
        storm(prism_grid(316), "P=? [F x=0]"),
        50,
        1e-4,
    ),
    Job("Long-run mean, 316×316 queues", "Storm", script(QUEUES), storm(PRISM_QUEUES, "R=? [S]"), 50, 1e-3),
    Job(
        "1,000 steps on the million-state grid",
        "Storm",
        script(box(1000, "xy") + "prob -> {x <= 480} within 1000"),
        storm(prism_grid(1000), "P=? [F<=1000 x<=480]"),
        10,
    ),
    Job("A million reachable states of 8 variables", "Storm", script(RACE), storm(PRISM_RACE, "P=? [F a=5]"), 2),
    Job(
        "Stationary, dense, 2,000 states",
        "QuantEcon",
        script("chain c = P; stationary c", first_entries, P=lambda: dense(2000)),
        gth,
        8,
    ),
    Job(
        "PageRank, a million pages",
        "igraph",
        script("chain c = walk A damping=0.85; stationary c", first_entries, A=links),
        igraph_pagerank,
        3,
    ),
    simulation("One path of 20 million steps, 3 states", weather, 20_000_000, None, 2),
    simulation("One path of 10 million steps, 1,000 dense", lambda: dense(1000), 10_000_000, None, 2),
    simulation("2,000 paths of 10,000 steps, 3 states", weather, 10_000, 2000, 4),
    simulation("1,000 paths of 10,000 steps, 1,000 dense", lambda: dense(1000), 10_000, 1000, 4),
]
