"""Chains built from rules, against plain Python; and files, against what was written to them."""

import csv
import json
import math
import random
import tempfile
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np

import mcl


def check_building(seed):
    rng = random.Random(seed)
    # The product of the variables is small, or far too large to try; and the levels repeat a pattern, or may not.
    for far, back in product((80, 10**12, 4 * 10**18), (1, rng.randint(2, 7))):
        up, last = rng.randint(1, 3), rng.randint(60, 77)
        session = mcl.Session()
        session.run(f"""chain c {{ states (x in 0..{far}, y in 0..2) reachable; start (1, 0)
            (x, y) -> (x + {up}, (y + 1) mod 3): 1/3 when x < {last}, (x // {back} * {back}, y): rest }}""")
        moves, pending = {}, [(1, 0)]
        while pending:
            x, y = state = pending.pop()
            ahead = {(x + up, (y + 1) % 3): 1 / 3} if x < last else {}
            moves[state] = {**ahead, (x // back * back, y): 1 - sum(ahead.values())}
            pending += [target for target in moves[state] if target not in moves]
        states = sorted(moves)
        assert list(session["c"].states) == [f"({x}, {y})" for x, y in states]
        matrix = [[moves[source].get(target, 0) for target in states] for source in states]
        np.testing.assert_allclose(session["c"].matrix.toarray(), matrix, rtol=1e-14)

    session.run("""chain grid { states (a in 0..4, b in 0..3)
        _ when a > 0 -> (a = (a + b) mod 5, b = (b + 1) mod 4); else -> (b = 3 - b) }""")
    targets = [(a + b) % 5 * 4 + (b + 1) % 4 if a else 3 - b for a in range(5) for b in range(4)]
    assert session["grid"].rows.indices.tolist() == targets

    size = rng.randint(8, 14)
    session.run(f"chain drift {{ states x in 0..{size}; x -> k: binomial(k, {size}, x / {size}) for k in 0..{size} }}")
    shares = np.arange(size + 1) / size
    matrix = [[math.comb(size, k) * p**k * (1 - p) ** (size - k) for k in range(size + 1)] for p in shares]
    np.testing.assert_allclose(session["drift"].matrix.toarray(), matrix, rtol=1e-12)
    assert session.eval("prob 3 -> * in 1 top=3").labels == (tuple(map(str, np.argsort(matrix[3])[:-4:-1])),)

    top, bottom = rng.getrandbits(900), rng.getrandbits(700)
    assert math.isclose(session.eval(f"log({top} / {bottom})").value, math.log(Fraction(top, bottom)), rel_tol=1e-14)


def check_files(seed):
    rng = np.random.default_rng(seed)
    weights = rng.integers(1, 9, (30, 30)) * (rng.random((30, 30)) < 0.05) + np.roll(np.eye(30, dtype=int), 1, axis=1)
    matrix, session = weights / weights.sum(axis=1, keepdims=True), mcl.Session()
    session["W"] = weights
    session.run("chain c = W normalize=true")
    with tempfile.TemporaryDirectory() as folder:
        for name in ("c.csv", "c.tra.gz", "c.mtx", "c.mcl"):
            path, other = (Path(folder) / name).as_posix(), mcl.Session()
            session.run(f'save c to "{path}"')
            other.run(f'include "{path}"' if name == "c.mcl" else f'chain c = load "{path}"')
            np.testing.assert_allclose(other["c"].matrix.toarray(), matrix, rtol=1e-14)
        for name in ("p.json", "p.csv"):
            session.run(f'save prob * -> * in 1 to "{(Path(folder) / name).as_posix()}"')
        rows = json.loads(Path(folder, "p.json").read_text())["value"].values()
        np.testing.assert_allclose([list(row.values()) for row in rows], matrix, rtol=1e-14)
        _, *rows = csv.reader(Path(folder, "p.csv").read_text().splitlines())
        np.testing.assert_allclose([float(row[-1]) for row in rows], matrix.ravel(), rtol=1e-14)
