"""Every computed query, against enumeration of the whole joint distribution in Fractions."""

import math
import random
from fractions import Fraction

import numpy as np
import pytest
from scipy.special import logsumexp

from mcl.engines.networks import inference
from mcl.engines.networks.explain import explain
from mcl.engines.networks.network import Factor, Finding, Network, Node
from mcl.errors import MclError
from mcl.numerics.wide import Wide
from mcl.runtime.context import current, using
from mcl.runtime.limits import Limits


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


def check_networks(seed):
    for case in range(9):
        check_every_query(9 * seed + case, exact=case % 3 == 2, stiff=case % 3 == 1)
    check_loops(seed)


def tied_causes(seed):
    """Causes that observed signs tie into many loops, the findings, and the weight of each combination of causes."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(2, 4, 9)
    nodes = [Node(f"C{k}", range(size), rng.dirichlet([2] * size)) for k, size in enumerate(sizes)]
    operands = [part for k, node in enumerate(nodes) for part in (node.table, [k])]
    for k in range(16):
        tied = rng.choice(9, 2 + (k % 8 == 0), replace=False).tolist()
        nodes.append(Node(f"S{k}", "yn", rng.dirichlet([2, 2], sizes[tied]), [f"C{cause}" for cause in tied]))
        operands += [nodes[-1].table[..., 0], tied]
    return Network(nodes), [Finding(9 + k, np.array([1.0, 0.0]), "") for k in range(16)], np.einsum(*operands, range(9))


def check_loops(seed):
    network, evidence, full = tied_causes(seed)
    joint = full / full.sum()
    each = np.concatenate([np.einsum(joint, range(9), [k]) for k in range(9)])
    np.testing.assert_allclose(inference.posteriors(network, evidence)[: len(each)], each, rtol=1e-11)
    some = np.einsum(joint, range(9), [7, 2, 4, 0])
    np.testing.assert_allclose(inference.joint(network, [7, 2, 4, 0], evidence), some, rtol=1e-11)
    np.testing.assert_allclose(inference.probability(network, evidence, []), full.sum(), rtol=1e-11)
    states, probability = explain(network, [7, 2, 4, 0], evidence)
    assert tuple(states.values()) == np.unravel_index(some.argmax(), some.shape)
    np.testing.assert_allclose(probability, some.max(), rtol=1e-11)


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


def ladder(seed, stiff=False):
    """A Markov network three nodes wide, and the logarithm of each configuration's weight."""
    rng, count = np.random.default_rng(seed), 15
    scopes = [(node, node + step) for step in (1, 3, 4) for node in range(count - step)]
    # Where they are not stiff, the factors are large or small alike, so that every table needs scaling.
    logs = rng.normal(0 if stiff else rng.choice([-60, 60]), 230 if stiff else 1, (len(scopes), 2, 2)).clip(-600, 600)
    logs[rng.integers(len(scopes), size=2), 0, 1] = -np.inf
    factors = [Factor(f"f{k}", list(map(str, scope)), np.exp(logs[k])) for k, scope in enumerate(scopes)]
    states = np.indices([2] * count)
    weights = sum(table[states[first], states[second]] for table, (first, second) in zip(logs, scopes, strict=True))
    return Network([Node(str(node), "ab", [0.5, 0.5]) for node in range(count)], factors), weights


def check_fitted(seed):
    """Under ever smaller limits on cells, which call for recomputing, for slicing, and for both."""
    for cells in (330, 420, 600):
        with using(current()._replace(limits=Limits(cells=cells))):
            check_loops(seed)
    stiff = seed % 2
    network, logs = ladder(seed, stiff)
    logs -= logsumexp(logs)
    each = np.concatenate([logsumexp(np.moveaxis(logs, node, 0).reshape(2, -1), axis=1) for node in range(15)])
    some = logsumexp(np.moveaxis(logs, [9, 2], [0, 1]).reshape(2, 2, -1), axis=2)
    for cells in (300, 340, 400, 500):
        with using(current()._replace(limits=Limits(cells=cells * (1 + stiff)))):
            np.testing.assert_allclose(Wide.of(inference.posteriors(network, [])).log(), each, atol=1e-9)
            np.testing.assert_allclose(Wide.of(inference.joint(network, [9, 2], [])).log(), some, atol=1e-9)
            for nodes, table in ((None, logs), ([9, 2], some)):
                states, probability = explain(network, nodes, [])
                assert tuple(states.values()) == np.unravel_index(table.argmax(), table.shape)
                np.testing.assert_allclose(Wide.of(probability).log(), table.max(), atol=1e-9)
