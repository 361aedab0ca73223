"""Markov networks from UAI files, against the product of their factors in every configuration."""

import json
import math
import random
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pytest

import mcl
from mcl.display.export import save_result
from mcl.display.text import render
from mcl.engines.networks.independence import open_path, path_text
from mcl.errors import MclError
from tests.networks.enumeration import assert_answers

SMALL = "MARKOV\n4\n2 2 3 2\n2\n2 0 1\n3 1 2 3\n4\n1 2 3 4\n12\n1 0 2 1 1 1 5 1 1 0.5 1 1\n"


@pytest.fixture
def load(tmp_path):
    def loaded(text):
        (tmp_path / "a.uai").write_text(text)
        session = mcl.Session()
        session.run(f'network n = load "{tmp_path}/a.uai"')
        return session

    return loaded


def random_factors(rng, scales):
    sizes = [rng.choice([1, 2, 2, 3]) for _ in range(6)]
    scopes = [rng.sample(range(6), rng.choice([0, 1, 2, 2, 2, 3])) for _ in range(rng.randint(1, 7))]
    tables = []
    for scope in scopes:
        cells, scale = list(product(*(range(sizes[node]) for node in scope))), rng.choice(scales)
        tables.append({cell: f"{rng.choice([0, 0.25, 1, 3, 7])}e{scale}" for cell in cells})
        tables[-1][rng.choice(cells)] = f"2e{scale}"
    lines = [["MARKOV", 6], sizes, [len(scopes)], *([len(scope), *scope] for scope in scopes)]
    lines += [[len(table), *table.values()] for table in tables]
    joint = {
        x: math.prod(Fraction(table[tuple(x[n] for n in scope)]) for scope, table in zip(scopes, tables, strict=True))
        for x in product(*map(range, sizes))
    }
    return "\n".join(" ".join(map(str, line)) for line in lines), sizes, scopes, joint


@pytest.mark.parametrize("scales", [[0], [-300, 0, 307]], ids=["plain", "extreme"])
@pytest.mark.parametrize("seed", range(15))
def test_random_factors_agree_with_enumeration(load, seed, scales):
    text, sizes, _, joint = random_factors(rng := random.Random(seed), scales)
    session, states = load(text), [list(map(str, range(size))) for size in sizes]
    for count in (0, 2):
        seen = {node: rng.randrange(sizes[node]) for node in rng.sample(range(6), count)}
        findings = [f"{node}={state}" for node, state in seen.items()]
        assert_answers(session, joint, list("012345"), states, seen, findings)
    if total := sum(joint.values()):
        chance = float(sum(p for x, p in joint.items() if all(x[n] == s for n, s in seen.items())) / total)
        assert session.eval(f"prob {', '.join(findings)}").value == pytest.approx(chance, rel=1e-12)
        for method in ("sample", "antithetic", "weighting"):
            sampled = session.eval(f"prob {', '.join(findings)} {method} n=20000 seed=1")
            assert abs(sampled.value - chance) <= 5 * sampled.stderr + 1e-12


@pytest.mark.parametrize("seed", range(10))
def test_independence_is_separation_in_the_graph(load, seed):
    text, _, scopes, _ = random_factors(rng := random.Random(seed), [0])
    network, given = load(text)["n"], rng.sample(range(6), 2)
    linked = np.eye(6)
    for scope in scopes:
        linked[np.ix_(scope, scope)] = 1
    linked[given] = linked[:, given] = 0
    reached = np.linalg.matrix_power(linked, 6)
    for first, second in combinations(range(6), 2):
        path = open_path(network, [first], [second], given)
        assert (path is not None) == (reached[first, second] > 0)
        assert path is None or linked[path[:-1], path[1:]].all()


def test_a_path_has_no_directions(load):
    network = load(SMALL)["n"]
    assert path_text(network, open_path(network, [0], [3], [])) == "0 -- 1 -- 3"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1 2 3 4", "1 2 -3 4", 'line 8: factor 0 holds "-3", which is negative'),
        ("1 2 3 4", "1 2 nan 4", 'line 8: factor 0 holds "nan", which is not a finite number'),
        ("1 2 3 4", "1 2 inf 4", 'line 8: factor 0 holds "inf", which is not a finite number'),
        ("1 2 3 4", "1 2 1,5 4", 'line 8: factor 0 holds "1,5", which is not a finite number'),
        ("1 2 3 4", "1 2 1e400 4", 'line 8: factor 0 holds "1e400", but a weight lies between'),
        ("1 2 3 4", "1 2 1e-400 4", 'line 8: factor 0 holds "1e-400", but a weight lies between'),
        ("1 2 3 4", "1 2 1e-320 4", 'line 8: factor 0 holds "1e-320", but a weight lies between'),
        ("1 2 3 4", "0 0.0 0e5 -0", "line 8: every weight of factor 0 is 0"),
        ("4\n1 2 3 4", "3\n1 2 3", "line 7: factor 0 has 3 weights, but needs 4"),
        ("2 0 1", "2 1 1", "line 5: factor 0 lists the node 1 twice"),
        ("2 0 1", "2 0 4", 'line 5: "4" is not a declared node'),
        ("2 2 3 2", "2 0 3 2", "line 3: 1 has no states"),
        ("0.5 1 1", "0.5 1", "line 10: the file ends before the end of factor 1"),
        ("0.5 1 1", "0.5 1 1 1", 'line 10: "1" follows the last table'),
    ],
)
def test_faults_name_the_line_and_the_cause(load, old, new, message):
    with pytest.raises(MclError) as caught:
        load(SMALL.replace(old, new, 1))
    assert caught.value.message.startswith(f"a.uai, {message}")


@pytest.mark.parametrize("query", ["posterior *", "prob 0=1", "explain * | 0=1", "posterior 0 sample", "simulate n"])
def test_factors_that_contradict_each_other_are_not_blamed_on_findings(load, query):
    session = load("MARKOV 3 2 2 2 3 2 0 1 2 1 2 2 0 2" + " 4 0 1 1 0" * 3)  # three nodes, all different
    with pytest.raises(MclError, match="the product of the factors is 0 in every configuration"):
        session.eval(query)


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("posterior 0 | do 1=0", "no arcs for an intervention"),
        ('network m = fit n "cases.csv"', "a Markov network cannot be fitted"),
        *((f'save n to "FOLDER/b.{end}"', "whose factors") for end in ("mcl", "bif", "xml", "net")),
        ('node A { yes: 1 }; save main to "FOLDER/b.uai"', "cannot hold the names"),
    ],
)
def test_what_needs_directions_is_refused(load, tmp_path, statement, message):
    with pytest.raises(MclError, match=message):
        load(SMALL).run(statement.replace("FOLDER", str(tmp_path)))
    assert not list(tmp_path.glob("b.*"))


@pytest.mark.parametrize("text", [SMALL, "BAYES 2 2 2 2 1 1 2 1 0 2 0.25 0.75 4 0.1 0.9 0.5 0.5"])
def test_a_saved_file_reads_back(load, tmp_path, text):
    session = load(text)
    session.run(f'save n to "{tmp_path}/b.uai"; network again = load "{tmp_path}/b.uai"')
    first, second = (
        [(t.parents, t.table.tolist()) for t in (*n, *n.factors)] for n in (session["n"], session["again"])
    )
    assert first == second


def test_the_diagram_has_lines_and_a_square_for_a_larger_factor(load, tmp_path):
    load(SMALL).run(f'save n to "{tmp_path}/b.dot"')
    lines = (tmp_path / "b.dot").read_text().splitlines()
    assert lines[0] == 'graph "n" {'
    assert [line.strip() for line in lines if "--" in line] == ["0 -- 1;", "5 -- 1;", "5 -- 2;", "5 -- 3;"]


def test_display_shows_the_factors(load, tmp_path):
    shown = load(SMALL).eval("n")
    assert "a Markov network of 4 nodes and 2 factors" in render(shown)
    for name in ("b.csv", "b.json"):
        save_result(shown, tmp_path / name)
    assert (tmp_path / "b.csv").read_text().splitlines()[3] == '0,"0=1, 1=0",3.0'
    assert json.loads((tmp_path / "b.json").read_text())["value"]["factors"] == [["0", "1"], ["1", "2", "3"]]
