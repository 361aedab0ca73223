"""Seeded families of networks that are small enough to compute: traps for a sampler, and ordinary ones.

Each takes a random generator, and gives a network and its findings.
"""

from itertools import combinations

import numpy as np
from scipy.stats import binom

from mcl.engines.networks.network import Factor, Finding, Network, Node


def markov(priors, factors):
    nodes = [Node(f"x{k}", range(len(prior)), prior / np.sum(prior)) for k, prior in enumerate(priors)]
    named = [Factor(f"f{k}", [f"x{node}" for node in scope], weights) for k, (scope, weights) in enumerate(factors)]
    return Network(nodes, named), []


def coupling(strength, states=2):
    return np.exp(strength * (2 * np.eye(states) - 1))


def grid_edges(side):
    across = [(node, node + 1) for node in range(side * side) if (node + 1) % side]
    return across + [(node, node + side) for node in range(side * (side - 1))]


def tilted(rng, count, states=2):
    """Even priors, but for one that gives the modes unequal shares, down to 1 in 10,000."""
    priors = [np.ones(states) for _ in range(count)]
    priors[rng.integers(count)] = 10 ** -rng.uniform(0, rng.choice([1, 4]), states)
    return priors


def agreeing_pairs(rng):
    states = rng.choice([2, 2, 3])
    count = rng.integers(12, 20) if states == 2 else rng.integers(9, 13)
    strength = rng.uniform(0.2, 1)
    edges = [(pair, coupling(strength * rng.uniform(0.5, 1.5), states)) for pair in combinations(range(count), 2)]
    return markov(tilted(rng, count, states), edges)


def agreeing_grid(rng):
    side, strength = rng.integers(8, 15), rng.uniform(0.5, 2)
    return markov(tilted(rng, side * side), [(edge, coupling(strength)) for edge in grid_edges(side)])


def stored_patterns(rng):
    """Hopfield's network: each pattern and its opposite is a mode."""
    count = rng.integers(14, 21)
    patterns = rng.choice([-1, 1], (rng.integers(2, 5), count))
    strengths = patterns.T @ patterns * rng.uniform(2, 6) / count
    priors = np.exp(rng.normal(0, 0.4, (count, 2)))
    return markov(priors, [(pair, coupling(strengths[pair])) for pair in combinations(range(count), 2)])


def frustrated_grid(rng):
    side, strength = rng.integers(7, 14), rng.choice([1, 2, 5, 10])
    priors = np.exp(rng.uniform(-0.5, 0.5, (side * side, 2)))
    return markov(priors, [(edge, coupling(rng.uniform(-strength, strength))) for edge in grid_edges(side)])


def parity_checks(rng):
    """Checks that almost never fail, so that probable cases are far apart."""
    count, slip = rng.integers(24, 48), 10 ** -rng.uniform(2, 9)
    odd = np.indices([2] * 4).sum(axis=0) % 2
    checks = [(rng.choice(count, 4, replace=False), np.where(odd, slip, 1)) for _ in range(2 * count // 3)]
    return markov(np.exp(rng.normal(0, rng.uniform(0.3, 1.5), (count, 2))), checks)


def near_copies(rng):
    """Each node is all but a function of its parents, and the findings need not fit that."""
    return _random_arcs(rng, rng.integers(40, 70), lambda shape: _nearly_certain(rng, shape), fitting=False)


def rare_conjunction(rng):
    """Faults that only together explain every sign, with from 1 in 10,000 to nearly all of the posterior."""
    faults, causes, signs = rng.integers(3, 8), rng.integers(12, 18), rng.integers(8, 18)
    priors = 10 ** -rng.uniform(2, 3.5, causes)
    links = [rng.choice(causes, 4, replace=False) for _ in range(signs)]
    absent = [_absent(rng.choice([0.025, 0.2, 0.5, 0.8], 4), 1e-4) for _ in range(signs)]
    operands = [part for k, prior in enumerate(priors) for part in ([1 - prior, prior], [k])]
    operands += [part for link, table in zip(links, absent, strict=True) for part in (1 - table, link.tolist())]
    odds = 10 ** rng.uniform(-4, 2) * np.einsum(*operands, [], optimize="greedy")
    rate = min(odds ** (1 / faults), 0.3)
    nodes = [Node(f"x{k}", range(2), [1 - p, p]) for k, p in enumerate([*priors, *[rate] * faults])]
    together = np.where(np.indices([2] * faults).all(axis=0), 0.1, 1)
    for k, (link, table) in enumerate(zip(links, absent, strict=True)):
        off = np.multiply.outer(table, together)
        parents = [f"x{node}" for node in (*link, *range(causes, causes + faults))]
        nodes.append(Node(f"s{k}", range(2), np.stack([off, 1 - off], axis=-1), parents))
    return Network(nodes), [Finding(node, np.eye(2)[1], "") for node in range(causes + faults, len(nodes))]


def hidden_switch(rng):
    """Rare faults pass through rigid gates to a switch, which makes many nodes agree. Its share is 0.001 to 0.99."""
    faults, count, strength = rng.integers(3, 6), rng.integers(12, 18), rng.uniform(0.3, 0.8)
    gate = np.eye(2)[np.array([[0, 0], [0, 1]])] + rng.choice([0, 1e-40])
    switch, ones = 2 * faults - 2, np.arange(count + 1)
    gain = binom.pmf(ones, count, 0.5) @ np.exp(strength * ((2 * ones - count) ** 2 - count) / 2)
    odds = (10 ** rng.uniform(-3, 2) / gain) ** (1 / faults)
    factors = [((faults + k - 1 if k else 0, k + 1, faults + k), gate) for k in range(faults - 1)]
    tie = np.array([np.ones((2, 2)), coupling(strength)])
    factors += [((switch, *pair), tie) for pair in combinations(range(switch + 1, switch + 1 + count), 2)]
    return markov([np.array([1, odds])] * faults + [np.ones(2)] * (faults - 1 + count), factors)


def random_network(rng):
    spread = rng.choice([0.5, 1, 3])
    return _random_arcs(rng, rng.integers(50, 90), lambda shape: rng.dirichlet([spread] * shape[-1], shape[:-1]))


def diagnosis(rng):
    """Causes and their signs, all of which are observed."""
    causes = rng.integers(20, 30)
    nodes = [Node(f"x{k}", range(2), [1 - p, p]) for k, p in enumerate(rng.uniform(0.02, 0.25, causes))]
    for k in range(2 * causes):
        link = rng.choice(causes, rng.integers(3, 7), replace=False)
        off = _absent(rng.uniform(0.2, 0.9, len(link)), 0.01)
        nodes.append(Node(f"s{k}", range(2), np.stack([off, 1 - off], axis=-1), [f"x{node}" for node in link]))
    return Network(nodes), as_drawn(rng, Network(nodes), range(causes, len(nodes)))


def noisy_image(rng):
    side = rng.integers(8, 15)
    picture = np.add.outer(np.arange(side), rng.uniform(-1, 1) * np.arange(side)).ravel() > side / 2
    odds = np.exp(rng.normal(2 * picture - 1, 1.4))
    return markov([np.array([1, each]) for each in odds], [(edge, coupling(0.4)) for edge in grid_edges(side)])


def as_drawn(rng, network, observed):
    """Findings from one case of the network."""
    case = {}
    for index in network.parents_first:
        row = network.nodes[index].table[tuple(case[parent] for parent in network.parents[index])]
        case[index] = rng.choice(len(row), p=row)
    return [Finding(int(node), np.eye(network.sizes[node])[case[node]], "") for node in observed]


def _absent(strengths, leak):
    """The chance that a noisy-OR is off."""
    table = np.array(1 - leak)
    for strength in strengths:
        table = np.multiply.outer(table, [1, 1 - strength])
    return table


def _nearly_certain(rng, shape):
    table = np.eye(shape[-1])[rng.integers(shape[-1], size=shape[:-1])] + 10 ** -rng.uniform(2, 8)
    return table / table.sum(axis=-1, keepdims=True) if len(shape) > 1 else rng.dirichlet([1] * shape[-1])


def _random_arcs(rng, count, table_of, fitting=True):
    sizes, nodes = rng.choice([2, 2, 2, 3], count), []
    for k in range(count):
        parents = rng.choice(k, rng.integers(1, 4), replace=False) if k > count // 5 else []
        nodes.append(Node(f"x{k}", range(sizes[k]), table_of((*sizes[parents], sizes[k])), [f"x{p}" for p in parents]))
    network, observed = Network(nodes), count - 1 - rng.choice(count // 2, count // 4, replace=False)
    if fitting:
        return network, as_drawn(rng, network, observed)
    return network, [Finding(int(node), np.eye(sizes[node])[rng.integers(sizes[node])], "") for node in observed]


TRAPS = [
    agreeing_pairs,
    agreeing_grid,
    stored_patterns,
    frustrated_grid,
    parity_checks,
    near_copies,
    rare_conjunction,
    hidden_switch,
]
ORDINARY = [random_network, diagnosis, noisy_image]
