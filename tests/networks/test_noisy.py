"""Noisy nodes, against every combination of their causes' proposals and against closed forms."""

import json
import math
import pickle
import random
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from itertools import product

import numpy as np
import pytest

import mcl
from mcl.display.export import save_result
from mcl.display.text import render
from mcl.errors import LimitError, MclError
from tests.networks.enumeration import assert_answers

FEVER = """
let p = 0.6
node Flu { yes: 0.1, no: rest }
node Cold { yes: 0.3, no: rest }
noisy node Fever | Flu, Cold {
  states no, mild, high
  (Flu = yes)  -> high: p, mild: 0.3
  (Cold = yes) -> mild: 0.4
  _            -> mild: 0.01
}
"""
ROOTS = "node A { yes: 0.1, no: rest }; node B { yes: 0.3, no: rest }; node N { 0: 0.5, 1: 0.25, 2: rest }\n"


def session_with(script, **options):
    session = mcl.Session(**options)
    session.run(script)
    return session


def many_causes(count, strength="0.2"):
    parents = [f"C{k}" for k in range(count)]
    roots = "".join(f"node {parent} {{ yes: 0.001, no: rest }}\n" for parent in parents)
    rules = "".join(f"({parent} = yes) -> on: {strength}\n" for parent in parents)
    return f"{roots}noisy node Alarm | {', '.join(parents)} {{ states on, off\n{rules}}}\n"


class RandomNetwork:
    """Noisy nodes as a script, and as rules of the form (states that must hold, probability of each proposal)."""

    def __init__(self, seed):
        self.random = rng = random.Random(seed)
        self.names = [f"X{node}" for node in range(5)]
        self.states = [[f"s{state}" for state in range(rng.choice([2, 2, 3, 4]))] for _ in self.names]
        self.baselines = [rng.choice([0, len(states) - 1]) for states in self.states]
        self.parents = [rng.sample(range(node), rng.randint(node // 2, node)) for node in range(5)]
        self.rules = [[self.rule(node) for _ in range(rng.randint(1, 5))] for node in range(5)]
        declared = rng.sample(range(5), 5)
        self.script = "".join(map(self.declaration, declared))
        self.order = declared

    def rule(self, node):
        rng, parents = self.random, self.parents[node]
        needs = {p: rng.randrange(len(self.states[p])) for p in rng.sample(parents, rng.randint(0, len(parents)))}
        others = [state for state in range(len(self.states[node])) if state != self.baselines[node]]
        weights = [rng.choice([0, 1, 2, 5]) for _ in others]
        total = sum(weights) + rng.choice([0, 1, 3, 7]) or 1
        return needs, {state: Fraction(weight, total) for state, weight in zip(others, weights, strict=True)}

    def declaration(self, node):
        parents, lines = self.parents[node], [f"states {', '.join(self.states[node])}"]
        for needs, proposals in self.rules[node]:
            tests = " and ".join(f"X{p} == s{state}" for p, state in needs.items())
            forms = [
                "(" + ", ".join(f"X{p} = s{state}" for p, state in needs.items()) + ")",
                "(" + ", ".join(f"s{needs[p]}" if p in needs else "_" for p in parents) + ")",
                "{" + tests + "}",
                "_ when " + tests,
            ]
            left = f"{self.random.choice(forms) if needs else '_'} -> " if parents else ""
            lines.append(left + ", ".join(f"s{state}: {p}" for state, p in proposals.items()))
        given = " | " + ", ".join(f"X{p}" for p in parents) if parents else ""
        return f"noisy node X{node}{given} {{ {'; '.join(lines)} }}\n"

    def row(self, node, x):
        baseline, row = self.baselines[node], [Fraction(0)] * len(self.states[node])
        acting = [
            [*proposals.items(), (baseline, 1 - sum(proposals.values()))]
            for needs, proposals in self.rules[node]
            if all(x[p] == state for p, state in needs.items())
        ]
        for drawn in product(*acting):
            farthest = max([baseline, *(state for state, _ in drawn)], key=lambda state: abs(state - baseline))
            row[farthest] += math.prod(p for _, p in drawn)
        return row

    def joint(self, done):
        """In the order of the script. `done` maps nodes to the states that are forced on them."""
        weights = {(): Fraction(1)}
        for node in range(5):
            forced = [state == done.get(node) for state in range(len(self.states[node]))]
            weights = {
                (*x, state): weight * p
                for x, weight in weights.items()
                for state, p in enumerate(forced if node in done else self.row(node, x))
            }
        return {tuple(x[node] for node in self.order): weight for x, weight in weights.items()}


@pytest.mark.parametrize("seed", range(25))
def test_random_networks_agree_with_enumeration(seed):
    model = RandomNetwork(seed)
    rng, session, order = model.random, session_with(model.script), model.order
    names, states = [model.names[node] for node in order], [model.states[node] for node in order]
    for observed, forced in ((0, 0), (2, 0), (1, 1)):
        chosen = [(node, rng.randrange(len(model.states[node]))) for node in rng.sample(range(5), observed + forced)]
        findings = [f"{'do ' * (k < forced)}X{node}=s{state}" for k, (node, state) in enumerate(chosen)]
        seen = {order.index(node): state for node, state in chosen}
        assert_answers(session, model.joint(dict(chosen[:forced])), names, states, seen, findings)


@pytest.mark.parametrize("seed", range(25))
def test_whole_tables_and_saved_scripts_agree_with_enumeration(seed, tmp_path):
    model = RandomNetwork(seed)
    session = session_with(f'{model.script}save main to "{tmp_path}/a.mcl"')
    again = session_with((tmp_path / "a.mcl").read_text())
    for network, node in product((session["main"], again["main"]), range(5)):
        parents, built = model.parents[node], network[f"X{node}"]
        situations = product(*(range(len(model.states[parent])) for parent in parents))
        rows = [model.row(node, dict(zip(parents, x, strict=True))) for x in situations]
        assert built.is_noisy
        assert built.exact_table().reshape(len(rows), -1).tolist() == rows
        np.testing.assert_allclose(built.table.reshape(len(rows), -1), np.array(rows, dtype=float), rtol=1e-14)


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ("(A = yes) -> k: k / 10 for k in 1..2", [0.97, 0.01, 0.02]),
        ("_ -> N: 0.5 when N > 0", [0.75, 0.125, 0.125]),
        ("_ -> 1: N / 4, 2: 0", [0.8125, 0.1875, 0]),
        ("{(yes, no, 0), (no, no, 1)} -> 1: 0.5, 2: 0.5", [0.8075, 0.09625, 0.09625]),
        ("not (A = yes) -> 1: sqrt(0.25), 2: 0", [0.55, 0.45, 0]),
        ("(N = 7) -> 1; _ -> 2: 0.5; _ -> 2: 0.5", [0.25, 0, 0.75]),
        ("_ -> 3: 0.5 when false, 1: 0.5, 2: 0", [0.5, 0.5, 0]),
    ],
)
def test_forms_of_rule(rules, expected):
    (result,) = mcl.run(ROOTS + f"noisy node X | A, B, N {{ states 0..2; {rules} }}\nposterior X")
    np.testing.assert_allclose(result.value, expected, rtol=1e-14)


def test_the_baseline_stays_when_an_override_makes_a_probability_zero():
    assert session_with(FEVER).eval("posterior Fever", p=0).value.tolist() == pytest.approx([0.845064, 0.154936, 0])


def test_hundreds_of_causes_take_a_small_table_each():
    session, off = session_with(many_causes(500)), Fraction(4999, 5000)
    assert session.eval("prob Alarm=off").value == pytest.approx(float(off**500), rel=1e-12)
    assert Fraction(session.eval("prob C7=yes | Alarm=on exact").exact) == (1 - off**499 * 4 / 5) / 1000 / (
        1 - off**500
    )
    assert session.check("posterior * | Alarm=on") == []
    assert max(node.table.size for node in session["main"].decomposed) == 8
    with pytest.raises(LimitError, match="whole table of the noisy node Alarm"):
        _ = session["main"]["Alarm"].table


def test_probabilities_near_zero_and_one_keep_their_digits():
    assert mcl.run(many_causes(30, "1e-40") + "prob Alarm=on")[0].value == pytest.approx(3e-42, rel=1e-12)
    sure = mcl.run(many_causes(2, "1 - 1e-40") + "prob Alarm=off | C0=yes, C1=yes")[0]
    assert sure.value == pytest.approx(1e-80, rel=1e-12)


def test_causes_whose_product_underflows_stay_apart():
    session = session_with(
        ROOTS + "noisy node X | A { states off, on" + "; _ -> on: 1 - 1e-200; yes -> on: 1 - 1e-200" * 2 + "}"
    )
    assert session.eval("prob X=off | A=yes").log == pytest.approx(-800 * math.log(10), rel=1e-12)
    with pytest.raises(MclError, match="below 1e-308"):
        _ = session["main"]["X"].table


def test_negative_findings_factorise():
    """Each sign has all 60 diseases as parents, so only factorising can answer."""
    parents = [f"D{k}" for k in range(60)]
    script = "".join(f"node {parent} {{ yes: 0.1, no: rest }}\n" for parent in parents)
    rules = "; ".join(f"({parent} = yes) -> on: 0.01" for parent in parents)
    script += "".join(f"noisy node S{k} | {', '.join(parents)} {{ states off, on; {rules} }}\n" for k in range(40))
    result = session_with(script).eval("prob e", e={f"S{k}": "off" for k in range(40)})
    assert result.method == "computed"
    assert result.value == pytest.approx((0.9 + 0.1 * 0.99**40) ** 60, rel=1e-12)


def test_links_follow_the_order_of_the_network_and_avoid_its_names():
    script = ROOTS.replace("node B", 'node "auxiliary 0"')
    script += (
        'noisy node X | N, "auxiliary 0", A { states 0, 1; (N = 1) -> 1: 0.5; (_, yes, _) -> 1; (A = no) -> 1: 0.5 }'
    )
    network = session_with(script)["main"].decomposed
    assert len(network.index) == len(network) == 6
    assert network.parents[3:] == ((5, 2), (0,), (4, 1))


def test_an_irrational_cause_has_no_exact_answer_but_is_saved(tmp_path):
    script = ROOTS + "noisy node X | A { states 0..2; yes -> 1: sqrt(0.5), 2: 1 - sqrt(0.5) - 1e-30 }\n"
    session = session_with(f'{script}save main to "{tmp_path}/a.mcl"')
    with pytest.raises(MclError, match="irrational"):
        session.eval("posterior X exact")
    again = session_with((tmp_path / "a.mcl").read_text())
    np.testing.assert_allclose(again["main"]["X"].table, session["main"]["X"].table, rtol=1e-14)


def test_a_cause_of_many_situations_is_saved_as_one_rule(tmp_path):
    parents = [f"C{k}" for k in range(8)]
    script = "".join(f"node {parent} {{ yes: 0.5, no: rest }}\n" for parent in parents)
    count = " + ".join(f"({parent} == yes)" for parent in parents)
    script += f"noisy node X | {', '.join(parents)} {{ states 0..2; _ -> 1: ({count}) / 9, 2: 0.1 when C0 == no }}\n"
    session, text = session_with(f'{script}save main to "{tmp_path}/a.mcl"'), (tmp_path / "a.mcl").read_text()
    assert text.count("->") == 1
    assert session_with(text)["main"]["X"].exact_table().tolist() == session["main"]["X"].exact_table().tolist()


def test_table_formats_expand_a_small_node_and_refuse_a_large_one(tmp_path):
    notes = []
    session = session_with(f'{FEVER}save main to "{tmp_path}/a.bif"', on_note=lambda text, _: notes.append(text))
    session.run(f'network again = load "{tmp_path}/a.bif"')
    np.testing.assert_allclose(session["again"]["Fever"].table, session["main"]["Fever"].table, rtol=1e-14)
    assert notes == ["in a.bif, Fever is a whole table; only .mcl keeps a node noisy"]
    with pytest.raises(MclError, match="noisy node Alarm is too large"):
        mcl.run(f'{many_causes(70)}save main to "{tmp_path}/b.net"')
    assert not (tmp_path / "b.net").exists()


def test_fit_says_that_it_gives_tables(tmp_path):
    notes = []
    script = (
        f'{FEVER}save simulate main n=50 seed=1 to "{tmp_path}/a.csv"\nnetwork n = fit main "{tmp_path}/a.csv" prior=1'
    )
    assert not session_with(script, on_note=lambda text, _: notes.append(text))["n"]["Fever"].is_noisy
    assert notes == ["fit estimates whole tables, so Fever is no longer a noisy node"]


def test_genie_nodes_stay_noisy_with_any_number_of_parents(tmp_path):
    parents, two = [f"C{k}" for k in range(200)], '<state id="yes"/><state id="no"/>'
    roots = "".join(f'<cpt id="{name}">{two}<probabilities>0.1 0.9</probabilities></cpt>' for name in parents)
    (tmp_path / "a.xdsl").write_text(
        f'<smile><nodes>{roots}<noisymax id="X">{two}<parents>{" ".join(parents)}</parents>'
        f"<strengths>{'0 1 ' * 200}</strengths><parameters>{'0.3 0.7 0 1 ' * 200} 0.01 0.99</parameters>"
        "</noisymax></nodes></smile>"
    )
    (result,) = mcl.run(f'network n = load "{tmp_path}/a.xdsl"; prob X=no exact')
    assert Fraction(result.exact) == Fraction(97, 100) ** 200 * Fraction(99, 100)


def test_a_rule_may_not_read_too_many_parents():
    total = " + ".join(f"(C{k} == yes)" for k in range(40))
    for situation, advice in ((f"{{{total} > 3}}", "split it"), ("{(" + "yes, " * 39 + "no)}", "name the parents")):
        with pytest.raises(LimitError, match=f"this rule reads 40 parents.*{advice}"):
            mcl.run(many_causes(40).replace("(C0 = yes)", situation) + "posterior Alarm")


def test_samples_are_the_same_from_pickled_programs():
    class Pickling(ThreadPoolExecutor):
        def submit(self, *call, **named):
            return super().submit(*pickle.loads(pickle.dumps(call)), **named)

    script = FEVER + "posterior Flu | Fever=mild weighting n=300000 seed=1"
    with Pickling(2) as pool:
        assert mcl.run(script, executor=pool)[0].value.tolist() == mcl.run(script, threads=1)[0].value.tolist()


def test_display_lists_the_causes(tmp_path):
    session = session_with(FEVER)
    assert [line.split() for line in render(session.eval("main")).splitlines()[-4:]] == [
        ["cause", "mild", "high"],
        ["Flu=yes", "0.3", "0.6"],
        ["Cold=yes", "0.4", "0"],
        ["leak", "0.01", "0"],
    ]
    for name in ("a.csv", "a.json"):
        save_result(session.eval("main"), tmp_path / name)
    assert "Fever,cause: Flu=yes,no,0.1" in (tmp_path / "a.csv").read_text().splitlines()
    assert json.loads((tmp_path / "a.json").read_text())["value"]["nodes"]["Fever"]["baseline"] == "no"
