"""Every query about a network of 30 to 300 nodes, through the language, against plain elimination in numpy."""

import os

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import csgraph

import mcl

SEEDS = range(int(os.environ.get("MCL_SEEDS", "1")))


def nearby(rng, node, reach, count):
    return rng.permutation(np.arange(max(node - reach, 0), node))[: rng.integers(count + 1)].tolist()


SHAPES = {
    "local": lambda rng, node: nearby(rng, node, 9, 4),
    "hubs": lambda rng, node: sorted({*nearby(rng, node, 3, 1), *nearby(rng, min(node, 6), 6, 2)}),
    "two layers": lambda rng, node: [p for p in nearby(rng, node, 24, 9) if p % 3 == 0] if node % 3 else [],
    "islands": lambda rng, node: nearby(rng, node, min(node % 17, 8), 3),
    "broken grid": lambda rng, node: [p for p in (node - 1, node - 9) if p >= 0 and rng.random() < 0.9],
}


class Case:
    """Tables have zeros, the nodes are declared in no order, and the findings come from one draw, so they can hold."""

    def __init__(self, shape, size, seed):
        rng = np.random.default_rng([seed, size, len(shape)])
        self.sizes, self.parents, self.tables, drawn = rng.choice([2, 2, 3, 4], size), [], [], []
        for node in range(size):
            self.parents.append(parents := SHAPES[shape](rng, node))
            table = rng.dirichlet([0.8] * self.sizes[node], self.sizes[parents])
            table *= (rng.random(table.shape) > 0.1) | (table == table.max(axis=-1, keepdims=True))
            self.tables.append(table := table / table.sum(axis=-1, keepdims=True))
            drawn.append(rng.choice(self.sizes[node], p=table[tuple(drawn[parent] for parent in parents)]))
        chosen = rng.permutation(size).tolist()
        self.asked, (self.forced, weighed, *self.observed) = chosen[:3], chosen[3 : 3 + size // 4]
        self.weights = {node: np.eye(self.sizes[node])[drawn[node]] for node in (*self.observed, self.forced)}
        self.weights[weighed] = rng.integers(1, 9, self.sizes[weighed]) / 8
        self.session = mcl.Session()
        self.session["net"] = mcl.Network(
            mcl.Node(f"N{node}", range(self.sizes[node]), self.tables[node], [f"N{p}" for p in self.parents[node]])
            for node in rng.permutation(size)
        )
        findings = [f"N{node}={drawn[node]}" for node in self.observed]
        findings += [f"do N{self.forced}={drawn[self.forced]}", f"N{weighed} ~ {self.weights[weighed].tolist()}"]
        self.session.run(f"evidence e = {', '.join(findings)}")

    def weight(self, kept, remove=np.sum):
        """Of each combination of the kept nodes with the evidence. The others go in turn, the cheapest first."""
        factors = [
            (table, [*self.parents[node], node]) for node, table in enumerate(self.tables) if node != self.forced
        ]
        factors += [(weights, [node]) for node, weights in self.weights.items()]
        left = set(range(len(self.sizes))) - set(kept)
        while left:
            around = {node: set() for node in left}
            for _, scope in factors:
                for node in left.intersection(scope):
                    around[node].update(scope)
            left.remove(node := min(left, key=lambda node: len(around[node])))
            scope = sorted(around[node] - {node})
            product = multiplied([factor for factor in factors if node in factor[1]], [node, *scope])
            factors = [factor for factor in factors if node not in factor[1]] + [(remove(product, axis=0), scope)]
        return multiplied(factors, kept)

    def posterior(self, nodes):
        return (weight := self.weight(nodes)) / weight.sum()


def multiplied(factors, scope):
    product, held = np.ones(()), []
    for table, own in factors:
        both = [node for node in scope if node in held or node in own]
        places = ([scope.index(node) for node in part] for part in (held, own, both))
        product, held = np.einsum(product, next(places), table, *places), both
    return product


@pytest.fixture(params=[(shape, size, seed) for shape in SHAPES for size in (30, 100, 300) for seed in SEEDS], ids=str)
def case(request):
    return Case(*request.param)


def test_computed_queries(case):
    ask, (a, b, c) = case.session.eval, case.asked
    joint, every = case.posterior([a, b, c]), ask("posterior * | e").value
    np.testing.assert_allclose(ask(f"posterior N{a}, N{b}, N{c} | e").value, joint, rtol=1e-9)
    for node in (a, b, c, 0, len(case.sizes) - 1):
        np.testing.assert_allclose(every[f"N{node}"], case.posterior([node]), rtol=1e-9)
    np.testing.assert_allclose(ask("prob e").value, total := case.weight([]), rtol=1e-9)
    np.testing.assert_allclose(ask(f"prob N{a}=0, N{b} != 1 | e").value, np.delete(joint[0], 1, 0).sum(), rtol=1e-9)

    some = ask(f"explain N{a}, N{b}, N{c} | e")
    np.testing.assert_allclose([some.probability, joint[tuple(map(int, some.value.values()))]], joint.max(), rtol=1e-9)
    np.testing.assert_allclose(ask("explain * | e").probability, case.weight([], np.max) / total, rtol=1e-9)


def test_sampled_queries(case):
    ask, (a, b, _) = case.session.eval, case.asked
    joint = case.posterior([a, b])
    methods = ["sample", "antithetic", "antithetic leaves=16", "antithetic plain=true"]
    for method in methods + ["weighting"] * (len(case.sizes) == 30):  # With more findings, every such draw dies.
        found = ask(f"posterior N{a}, N{b} | e {method} n=20000 seed=1")
        assert found.doubt or (np.abs(found.value - joint) <= 5 * found.stderr + 1e-12).all(), method
    drawn, counts = ask("simulate net | e n=4000 seed=1").value, np.zeros(joint.shape)
    np.add.at(counts, tuple(drawn[f"N{node}"].astype(int) for node in (a, b)), 1)
    assert (np.abs(counts - 4000 * joint) <= 5 * np.sqrt(4000 * joint) + 3 * (joint > 0)).all()


def test_independence(case):
    """Two nodes are d-separated if the given ones part them in the moral graph of the ancestors of them all."""
    size, rng = len(case.sizes), np.random.default_rng(0)
    arcs = sparse.csr_array([[parent in parents for parent in range(size)] for parents in case.parents], dtype=float)
    for _ in range(20):
        a, b, *given = rng.permutation(size)[: rng.integers(3, size // 3)].tolist()
        ancestors = np.isfinite(csgraph.dijkstra(arcs, indices=[a, b, *given], min_only=True))
        families = (arcs + sparse.eye_array(size)).toarray()[ancestors] * ~np.isin(np.arange(size), given)
        owner = csgraph.connected_components(families.T @ families)[1]
        found = case.session.eval(f"independent N{a}, N{b} | {', '.join(f'N{node}' for node in given)}")
        assert found.value == (owner[a] != owner[b])
