"""Chains that are not grids, each at a size and at about ten times it.

A model is written once, in an arithmetic that both languages can read, and then as mcl's rules and as PRISM's commands.
"""

import math
import re
from functools import partial
from typing import NamedTuple

import numpy as np
from chain_jobs import script, storm
from jobs import Job, Side

import mcl

PATIENCE = 20  # seconds; Storm needs hours for some of these


class Model(NamedTuple):
    """Each move is its changes, its probability and its guard. The first values are the start, and the rest stays."""

    ranges: dict[str, int]
    moves: list[tuple[dict[str, str], str, str]]
    verb: str  # "time", "prob" or "expect", which is in the long run
    subject: str
    start: tuple[int, ...] = ()
    which: str = ""  # of the states

    @property
    def first(self):
        return [*self.start, *[0] * (len(self.ranges) - len(self.start))]

    @property
    def declaration(self):
        moves = [
            f"({', '.join(f'{name} = {to}' for name, to in changes.items())}): {chance}"
            + f" when {guard}" * bool(guard)
            for changes, chance, guard in self.moves
        ]
        name = next(iter(self.ranges))
        return f"""let pow(a, b) = a^b; let modulo(a, b) = a mod b
        chain model {{
          states ({", ".join(f"{name} in 0..{last}" for name, last in self.ranges.items())}) {self.which}
          start ({", ".join(map(str, self.first))})
          _ -> {", ".join(moves)}, ({name} = {name}): rest
        }}
        """

    @property
    def query(self):
        return f"expect {self.subject} longrun" if self.verb == "expect" else f"{self.verb} -> {{{self.subject}}}"

    @property
    def prism(self):
        chances = [f"({guard} ? {chance} : 0)" if guard else f"({chance})" for _, chance, guard in self.moves]
        updates = ["&".join(f"({name}'={to})" for name, to in changes.items()) for changes, _, _ in self.moves]
        ranges = zip(self.ranges.items(), self.first, strict=True)
        program = f"""dtmc module model
          {" ".join(f"{name} : [0..{last}] init {first};" for (name, last), first in ranges)}
          [] true -> {" + ".join(map("{}:{}".format, chances, updates))} + max(0, 1 - {" - ".join(chances)}):true;
        endmodule
        rewards true : {self.subject if self.verb == "expect" else 1}; endrewards"""
        formula = {"expect": "R=? [S]", "time": f"R=? [F {self.subject}]", "prob": f"P=? [F {self.subject}]"}[self.verb]
        words = {"==": "=", " and ": " & ", "modulo": "mod"}
        return [re.sub("|".join(words), lambda found: words[found[0]], text) for text in (program, formula)]


def flips(count, off, on):
    names = [f"s{place}" for place in range(count)]
    total = " + ".join(names)
    moves = [({name: "0"}, off, f"{name} == 1") for name in names]
    moves += [({name: "1"}, on(place, total), f"{name} == 0") for place, name in enumerate(names)]
    return dict.fromkeys(names, 1), moves, total


def plant(count):
    ranges, moves, down = flips(count, "0.03", lambda place, _: "0.00001" if place < 9 else "0.00003")
    return Model(ranges, moves, "time", f"{down} >= 6")


def epidemic(count):
    ranges, moves, ill = flips(count, "0.01", lambda _, ill: f"{round(0.032 / count, 5)} * ({ill})")
    return Model(ranges, moves, "time", f"{ill} == 0", start=(1,))


def queues(size, rates, closed):
    """In series. The first rate is that of arrivals; in a ring, one more queue holds the customers who are in none."""
    names = "abcd"[: len(rates) - 1]
    total = " + ".join(names)
    moves = [({"a": "a + 1"}, rates[0], f"{total if closed else 'a'} < {size}")]
    for name, after, rate in zip(names, [*names[1:], None], rates[1:], strict=True):
        changes = {name: f"{name} - 1"} | ({after: f"{after} + 1"} if after else {})
        moves.append((changes, rate, f"{name} > 0" + f" and {after} < {size}" * bool(after and not closed)))
    return Model(dict.fromkeys(names, size), moves, "expect", "a", which=f"where {total} <= {size}" * closed)


def tangle_moves(size, chance):
    return [({"x": f"modulo({times} * x + {plus}, {size})"}, chance, "") for times, plus in ((1, 1), (3, 1), (5, 2))]


def tangle(size):
    return Model({"x": size - 1}, tangle_moves(size, "1/3"), "time", "x == 0", start=(7,))


def lingering(size):
    return Model({"x": size - 1}, tangle_moves(size, "(1 - modulo(x, 2) / 2) / 3"), "expect", "modulo(x, 2)")


def weak_link(size):
    link = {"side": "1 - side"}, "0.000001 * (1 + 2 * side)", "x == 0"
    return Model({"side": 1, "x": size - 1}, [*tangle_moves(size, "0.3"), link], "expect", "side")


def line(size, up):
    return f"""chain model {{ states x in 0..{size}; x -> min(x + 1, {size}): {up}, max(x - 1, 0): rest }}
    expect x longrun"""


def prism_line(size, up):
    return f"""dtmc module model x : [0..{size}] init 0;
      [] true -> {up}:(x'=min(x+1,{size})) + (1-{up}):(x'=max(x-1,0));
    endmodule rewards true : x; endrewards"""


def resets(size):
    moves = [({"x": "x + 1"}, "0.6", f"x < {size}"), ({"x": "x - 1"}, "0.3", "x > 0"), ({"x": "0"}, f"1/{size}", "")]
    return Model({"x": size}, moves, "time", f"x == {size}")


def tally(count):
    names = [f"c{place}" for place in range(count)]
    moves = [({"turn": "turn + 1", name: f"{name} + 1"}, f"1/{count}", "turn < 5") for name in names]
    return Model({"turn": 5} | dict.fromkeys(names, 9), moves, "prob", "c0 >= 2", which="reachable")


def genes(size):
    chance = f"1.01 * x / (1.01 * x + {size} - x)"
    ours = f"""chain model {{ states x in 0..{size}
      x -> k: binomial(k, {size}, {chance}) for k in 1..{size}, 0: rest }}
    prob 1 -> {size}"""
    # Each coefficient goes under the powers, where a double can hold it.
    roots = [math.exp(math.log(math.comb(size, k)) / size) for k in range(size + 1)]
    updates = [
        f"pow(pow(p, {k}/{size}) * pow(1-p, {size - k}/{size}) * {root}, {size}):(x'={k})"
        for k, root in enumerate(roots)
    ]
    theirs = (
        f"dtmc formula p = {chance}; module model x : [0..{size}] init 1; [] true -> {' + '.join(updates)}; endmodule"
    )
    return Job(
        f"Shapes: a binomial row with a rest, {size + 1:,} states",
        "Storm",
        script(ours),
        storm(theirs, f"P=? [F x={size}]"),
        2,
        1e-3,
        PATIENCE,
    )


def beside_storm(name, model):
    return Job(
        f"Shapes: {name}", "Storm", script(model.declaration + model.query), storm(*model.prism), 2, 1e-3, PATIENCE
    )


def costly_line(name, size, ours, theirs):
    peer = storm(prism_line(size, theirs), "R=? [S]")
    return Job(f"Shapes: `{name}` on {size:,} states", "Storm", script(line(size, ours)), peer, 2, 1e-3, PATIENCE)


# ---- Beside scipy, where both sides are given the matrix


def walk_matrix(sources, targets):
    from scipy import sparse

    weights = sparse.csr_array((np.ones(len(sources)), (sources, targets)))
    return sparse.csr_array(weights / weights.sum(axis=1)[:, None])


def hubs(size):
    """Each state links to three earlier ones, and the earliest draw the most. Links go both ways."""
    later = np.repeat(np.arange(1, size), 3)
    earlier = (later * np.random.default_rng(1).random(len(later)) ** 2).astype(np.int64)
    return walk_matrix(np.append(later, earlier), np.append(earlier, later))


def random_graph(size):
    targets = np.random.default_rng(2).integers(size, size=(size, 4))
    targets[:, 0] = (np.arange(size) + 1) % size
    return walk_matrix(np.repeat(np.arange(size), 4), targets.ravel())


def matrix_of(model):
    session = mcl.Session()
    session.run(model.declaration)
    return session["model"].matrix


def beside_bicgstab(name, make):
    """The mean time from the second state to the first. mcl also gives its deviation, which takes a second solve."""

    def peer(data):
        from scipy import sparse
        from scipy.sparse.linalg import bicgstab

        staying = make()[1:, 1:]
        system = (sparse.eye_array(staying.shape[0]) - staying).tocsr()
        return Side(lambda _: bicgstab(system, np.ones(system.shape[0]), rtol=1e-12)[0][:1])

    return Job(f"Shapes: {name}", "`bicgstab`", script("chain c = P; time 2 -> 1", P=make), peer, 0.2, 1e-4, PATIENCE)


def beside_iteration(name, make):
    def peer(data):
        columns = make().T.tocsr()

        def run(_):
            shares, change = np.full(columns.shape[0], 1 / columns.shape[0]), 1
            while change > 1e-10:
                shares, earlier = columns @ shares, shares
                change = np.abs(shares / earlier - 1).max()
            return shares[:50] * 1e6

        return Side(run)

    ours = script("chain c = P; stationary c", lambda session, results: results[0].value[:50] * 1e6, P=make)
    return Job(f"Shapes: {name}", "plain iteration", ours, peer, 0.2, 1e-6, PATIENCE)


FOUR, FIVE, THREE = (
    ("0.245", "0.24", "0.25", "0.26"),
    ("0.2", "0.18", "0.2", "0.21", "0.19"),
    ("0.2", "0.26", "0.25", "0.27"),
)
JOBS = [
    *(beside_storm(f"a rare failure among {count} parts", plant(count)) for count in (18, 21)),
    *(beside_storm(f"an epidemic among {count} people", epidemic(count)) for count in (16, 19)),
    *(
        beside_storm(f"three queues in series, {(size + 1) ** 3:,} states", queues(size, THREE, False))
        for size in (45, 99)
    ),
    *(
        beside_storm(f"four queues in a ring, {math.comb(size + 3, 3):,} states", queues(size, FOUR, True))
        for size in (120, 260)
    ),
    *(
        beside_storm(f"five queues in a ring, {math.comb(size + 4, 4):,} states", queues(size, FIVE, True))
        for size in (40, 73)
    ),
    *(beside_storm(f"time across a tangle of {size:,}", tangle(size)) for size in (100_003, 1_000_003)),
    *(beside_storm(f"long run in a tangle of {size:,}", lingering(size)) for size in (1_000_003, 10_000_019)),
    *(beside_storm(f"two tangles of {size:,} with a weak link", weak_link(size)) for size in (100_003, 1_000_003)),
    *(beside_storm(f"a line of {size:,} with resets", resets(size)) for size in (10**6, 10**7)),
    *(costly_line("0.9999^x", size, "0.9 * 0.9999^x", "0.9*pow(0.9999,x)") for size in (20_000, 200_000)),
    *(costly_line("x^0.3", size, "0.99 / (1 + x / 50000)^0.3", "0.99/pow(1+x/50000,0.3)") for size in (10**6, 10**7)),
    *map(genes, (400, 1265)),
    *(beside_storm(f"{count} counters, {math.comb(count + 5, 5):,} states", tally(count)) for count in (30, 50)),
    *(beside_bicgstab(f"time to the hub among {size:,}", partial(hubs, size)) for size in (10**5, 10**6)),
    beside_bicgstab("the matrix of the epidemic among 16", lambda: matrix_of(epidemic(16))),
    beside_bicgstab("the matrix of the tangle of 100,003", lambda: matrix_of(tangle(100_003))),
    beside_bicgstab("the matrix of the five queues", lambda: matrix_of(queues(40, FIVE, True))),
    *(
        beside_iteration(f"stationary, a random graph of {size:,}", partial(random_graph, size))
        for size in (10**5, 10**6)
    ),
]
