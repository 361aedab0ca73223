"""Every computed query, against enumeration of the whole joint distribution in Fractions."""

import itertools
import math
import random
from fractions import Fraction

import numpy as np
import pytest

from mcl.errors import MclError
from mcl.networks import inference
from mcl.networks.explain import explain
from mcl.networks.independence import open_path
from mcl.networks.junction import barren, layout, products, run
from mcl.networks.network import Finding, Network, Node
from mcl.numerics.wide import Wide


def random_network(rng, stiff=False, zeros=0.3, states=(1, 2, 2, 2, 3, 3)):
    nodes = []
    for index in range(rng.randint(1, 6)):
        parents = rng.sample(nodes, rng.randint(0, min(3, index)))
        shape = [len(parent.states) for parent in parents] + [rng.choice(states)]
        table = np.empty(shape, dtype=object)
        for row in table.reshape(-1, shape[-1]):
            row[:] = [0 if rng.random() < zeros else Fraction(rng.randint(1, 9)) for _ in row]
            if stiff:
                row *= [Fraction(1, 10 ** rng.choice([0, 150, 290])) for _ in row]
            row[rng.randrange(len(row))] = Fraction(rng.randint(1, 9))
            row /= row.sum()
        names = [parent.name for parent in parents]
        nodes.append(Node(f"N{index}", range(shape[-1]), table.astype(float), names, table.copy))
    rng.shuffle(nodes)
    return Network(nodes)


def random_findings(rng, network, most, label="f"):
    findings = []
    for index in range(rng.randint(0, most)):
        node = rng.randrange(len(network))
        kind, size = rng.choice(["is", "is", "set", "likelihood", "do"]), len(network.nodes[node].states)
        weights = [
            rng.choice({"set": [0, 1], "likelihood": [0, Fraction(1, 3), 7]}.get(kind, [0])) for _ in range(size)
        ]
        weights[rng.randrange(size)] = 1
        findings.append(Finding(node, np.array([Fraction(w) for w in weights]), f"<{label}{index}>", kind == "do"))
    return findings


def typed(findings, exact):
    return findings if exact else [f._replace(likelihood=f.likelihood.astype(float)) for f in findings]


def enumerated(network, findings, cut=()):
    cut = {f.node for f in [*findings, *cut] if f.intervention}
    tables = {index: node.exact_table() for index, node in enumerate(network) if index not in cut}
    joint = np.empty(network.sizes, dtype=object)
    for case in np.ndindex(joint.shape):
        entries = [table[tuple(case[n] for n in (*network.parents[node], node))] for node, table in tables.items()]
        joint[case] = math.prod(entries + [f.likelihood[case[f.node]] for f in findings], start=Fraction(1))
    return joint


def margin(joint, nodes):
    others = [axis for axis in range(joint.ndim) if axis not in nodes]
    shape = [joint.shape[node] for node in nodes]
    return joint.transpose(*nodes, *others).reshape(*shape, -1).sum(axis=-1, keepdims=True)[..., 0] / joint.sum()


def assert_agrees(answer, truth, exact):
    truth = np.asarray(truth, dtype=object)
    assert answer.shape == truth.shape
    if exact:
        assert all(isinstance(value, Fraction) for value in answer.flat)
        assert (answer == truth).all()
        return
    wide = Wide.of(answer)
    for mantissa, exponent, true in zip(wide.mantissa.flat, wide.exponent.flat, truth.flat, strict=True):
        value = Fraction(mantissa) * Fraction(2) ** int(exponent) if mantissa else 0
        assert abs(value - true) <= Fraction(true) / 10**12


def check_every_query(seed, exact, stiff=False):
    rng = random.Random(seed)
    network = random_network(rng, stiff)
    findings, event = random_findings(rng, network, 4), random_findings(rng, network, 2, "e")
    nodes = rng.sample(range(len(network)), rng.randint(1, min(3, len(network))))
    evidence, joint = typed(findings, exact), enumerated(network, findings)
    if joint.sum() == 0:
        for query in (
            lambda: inference.posteriors(network, evidence, exact),
            lambda: inference.joint(network, nodes, evidence, exact),
            lambda: inference.probability(network, [], evidence, exact),
            lambda: explain(network, nodes, evidence, exact),
        ):
            with pytest.raises(MclError, match="impossible") as caught:
                query()
            named = [f for f in findings if f.text in caught.value.message]
            assert enumerated(network, named, findings).sum() == 0
            assert all(enumerated(network, [f for f in named if f is not out], findings).sum() > 0 for out in named)
        return

    everything = np.concatenate([margin(joint, [node]) for node in range(len(network))])
    assert_agrees(inference.posteriors(network, evidence, exact), everything, exact)
    assert_agrees(inference.joint(network, nodes, evidence, exact), margin(joint, nodes), exact)
    if whole := enumerated(network, findings + [f for f in event if f.intervention]).sum():
        truth = enumerated(network, findings + event).sum() / whole
        answer = inference.probability(network, typed(event, exact), evidence, exact)
        assert_agrees(answer, truth, exact)
        assert truth != 1 or any(set(f.likelihood) - {0, 1} for f in event) or answer == 1
    for asked in (nodes, None):
        states, probability = explain(network, asked, evidence, exact)
        unobserved = set(range(len(network))) - {f.node for f in findings if np.count_nonzero(f.likelihood) == 1}
        assert set(states) == (set(asked) if asked else unobserved)
        table = np.asarray(margin(joint, list(states)))
        assert table[tuple(states.values())] >= table.max() * (1 if exact else 1 - Fraction(1, 10**12))
        assert_agrees(probability, table.max(), exact)


@pytest.mark.parametrize("exact", [False, True])
def test_random_networks_with_zeros(exact):
    for seed in range(150):
        check_every_query(seed, exact)


def test_random_networks_whose_numbers_leave_the_range_of_a_double():
    for seed in range(200, 300):
        check_every_query(seed, exact=False, stiff=True)


@pytest.mark.parametrize(("exact", "stiff"), [(False, False), (False, True), (True, False)])
def test_the_paths_for_large_tables_on_small_ones(monkeypatch, exact, stiff):
    for kernel in (layout.lay_out, products.run_steps, products.run_piece):
        monkeypatch.setattr(kernel, "sized", lambda steps, kernel=kernel: kernel.function)
    for module, name, value in [
        (products, "TILE", 4),
        (products, "LARGEST_TILE", 6),
        (products, "WORTH_VECTORS", 2),
        (layout, "WINDOW", 2),
        (layout, "WORTH_REUSING", 2),
        (run, "LARGEST_TILE", 6),
        (run, "GRAIN", 6),
        (run, "EXACT_GRAIN", 6),
    ]:
        monkeypatch.setattr(module, name, value)
    for seed in range(300, 360):
        check_every_query(seed, exact, stiff)


@pytest.mark.parametrize(("exact", "stiff"), [(False, True), (True, False)])
def test_posteriors_in_parts(monkeypatch, exact, stiff):
    def always_in_parts(network, evidence, whole, exact):
        return barren.cheaper_parts(network, evidence, whole._replace(cells=math.inf), exact)

    monkeypatch.setattr(inference, "cheaper_parts", always_in_parts)
    for seed in range(400, 460):
        check_every_query(seed, exact, stiff)


def test_a_conflict_that_propagation_misses_is_still_named():
    """Three coins cannot all differ from each other, though any two can."""
    differ = [[[1, 0], [0, 1]], [[0, 1], [1, 0]]]
    coins = [Node(name, "ht", [0.5, 0.5]) for name in "abcd"]
    network = Network(coins + [Node(pair, "ny", differ, pair) for pair in ("ab", "cd", "bc", "ac")])
    evidence = [Finding(node, np.array([0.0, 1.0]), f"{network.nodes[node].name}=y") for node in range(4, 8)]
    with pytest.raises(MclError, match=": ab=y, bc=y and ac=y cannot"):
        inference.joint(network, [3], evidence)
    assert inference.probability(network, evidence, []) == 0


def is_open(network, path, given):
    def reveals(node):
        return node in given or any(node in up and reveals(child) for child, up in enumerate(network.parents))

    if not all(a in network.parents[b] or b in network.parents[a] for a, b in itertools.pairwise(path)):
        return False
    return all(
        reveals(node) if {before, after} <= set(network.parents[node]) else node not in given
        for before, node, after in zip(path, path[1:], path[2:], strict=False)
    )


def test_open_paths_against_trying_every_path():
    for seed in range(400):
        rng = random.Random(seed)
        network = random_network(rng, states=[1])
        if len(network) < 2:
            continue
        first, second, *others = rng.sample(range(len(network)), len(network))
        given = others[: rng.randint(0, len(others))]
        middles = (middle for length in range(len(others) + 1) for middle in itertools.permutations(others, length))
        paths = [[first, *middle, second] for middle in middles if is_open(network, [first, *middle, second], given)]
        path = open_path(network, [first], [second], given)
        assert (path in paths and len(path) == len(paths[0])) if paths else path is None
