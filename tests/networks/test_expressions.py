"""Conditions and means over nodes."""

from math import comb

import pytest

import mcl
from mcl.runtime import thresholds
from tests.oracles.network_expressions import check_expressions


@pytest.mark.parametrize("small_table", [1, 64])
@pytest.mark.parametrize("seed", range(40))
def test_against_enumeration(seed, small_table, monkeypatch):
    monkeypatch.setattr(thresholds, "SMALL_TABLE", small_table)
    check_expressions(seed)


@pytest.fixture(scope="module")
def many():
    session = mcl.Session()
    session.run("\n".join(f"node A{i} {{ yes: 0.01, no: rest }}" for i in range(300)))
    session["all"] = [f"A{i}" for i in range(300)]
    return session


def test_long_expressions(many):
    count = "sum([a == yes for a in all])"
    chances = [comb(300, k) * 0.01**k * 0.99 ** (300 - k) for k in range(60)]
    truths = {
        f"prob {{{' or '.join(f'A{i} == yes' for i in range(300))}}}": 1 - 0.99**300,
        f"prob {{{' and '.join(f'A{i} == yes' for i in range(100))}}}": 1e-200,
        f"prob {{{count} >= 3}}": sum(chances[3:]),
        f"prob {{{count} in 2..4}}": sum(chances[2:5]),
        f"prob A7=yes | {{{count} == 6}}": 6 / 300,
        f"expect {count} / 3 | {{{count} <= 1}}": chances[1] / sum(chances[:2]) / 3,
        "expect sum([2^i * (all[i] == yes) for i in 0..299]) * (A0 == no)": 0.0099 * (2**300 - 2),
    }
    for query, truth in truths.items():
        assert many.eval(query).value == pytest.approx(truth, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "query",
    ["prob {sum([sqrt(i) * (all[i] == yes) for i in 0..299]) > 9}", "let f(x) = (len(x) with x = x); expect f(all)"],
)
def test_what_cannot_be_split_is_refused(many, query):
    with pytest.raises(mcl.MclError, match="few distinct totals"):
        many.eval(query)


SMALL = "node A { yes: 1/3, no: rest }; node C { lo: 1/2, hi: rest }; node N { 0: 1/4, 1: 1/4, 2: rest }\n"


@pytest.mark.parametrize(
    ("query", "message", "place"),
    [
        ("prob {A == yse}", "yse is not a state of A", "yse"),
        ('prob {N > 0 or A != "yse"}', "yse is not a state of A", 'A != "yse"'),
        ("prob {A in {yes, hi}}", "hi is not a state of A", "A in {yes, hi}"),
        ("prob {(A, N) == (hi, 1)}", "hi is not a state of A", "(A, N) == (hi, 1)"),
        ("prob {A == 1}", "1 is not a state of A", "A == 1"),
        ("prob {A == C}", "no state in common", "A == C"),
        ('prob {"AA" == yes}', "AA is not a node", '"AA" == yes'),
        ("let A = 1; prob {A == yes}", "both a node of main and a constant", "A"),
        ("prob {A == yes, N == 1}", "one condition", "{A == yes, N == 1}"),
        ("prob {A == yes or 1 / N < 1}", "division by zero given N=0", "1 / N"),
        ("expect 1 / (N * (N - 2)) | N != 0", "division by zero given N=2", "1 / (N * (N - 2))"),
        ("posterior A | {1 / N < 1} sample", "division by zero given N=0", "1 / N"),
        ("expect A", "not numbers", "A"),
        ("expect N in 3", "no steps", "in 3"),
        ("chain c = [[1]]; expect N longrun", "no steps", "longrun"),
        ("evidence e = {N > 0}; independent A, C | e", "states are known", "e"),
    ],
)
def test_errors(query, message, place):
    with pytest.raises(mcl.MclError, match=message) as caught:
        mcl.run(SMALL + query)
    assert caught.value.span.text == place


def test_a_mean_that_cancels_says_so():
    assert mcl.run(SMALL + "expect N - 5/4")[0].bound is None
    vanished = mcl.run(SMALL + "expect sqrt(2) * (N - 5/4)")[0]
    assert (vanished.value, vanished.bound) == (0, 1)


def test_a_loaded_network_has_numbers_and_a_condition_finds_its_network(tmp_path):
    file = tmp_path / "small.bif"
    script = f'{SMALL}save main to "{file}"; network copy = load "{file}"; network last {{ node Z {{ z: 1 }} }}\n'
    results = mcl.run(script + "evidence e = {N > 0}; expect N | e; prob {N == 2}; prob e")
    assert [result.model for result in results] == ["copy"] * 3
    assert [result.value for result in results] == pytest.approx([5 / 3, 1 / 2, 3 / 4])


def test_a_check_finds_every_unknown_word():
    faults = mcl.Session().check(SMALL + "prob {A == yse or Z == no}\nexpect N + M\nevidence later = {Y == y}")
    assert [fault.span.text for fault in faults] == ["yse", "Z", "M"]


CLINIC = """node Flu { yes: 0.1, no: rest }; node Cold { yes: 0.3, no: rest }
noisy node Fever | Flu { states no, mild, high; (Flu = yes) -> high: 0.6, mild: 0.3 }
let signs = [Flu, Cold]
"""


@pytest.mark.parametrize(
    ("script", "truth"),
    [
        ("let cost() = 100 * (Flu == yes); expect cost()", 10),
        ('let has(state) = "Flu" == state; prob {has(yes)}', 0.1),
        ("let count(state) = sum([sign == state for sign in signs]); expect count(yes)", 0.4),
        ("let chance(state) = (prob Fever=high | Flu=state); expect chance(Cold)", 0.3 * 0.6),
    ],
)
def test_a_function_reads_nodes_as_its_caller_does(script, truth):
    assert mcl.run(CLINIC + script)[-1].value == pytest.approx(truth, rel=1e-12)


@pytest.mark.parametrize(
    ("script", "complaint"),
    [
        ("let cost = 100 * (Flu == yes)", "Flu is a node"),
        ("let ill(x) = x == yes; prob {ill(Flu) or ill(Fever)}", "yes is not a state of Fever"),
        ('let bad(x) = x in {"mild", "hihg"}; prob {bad(Fever)}', "hihg is not a state of Fever"),
        ("prob {Fever >= mild}", "have no order"),
        ("prob Flu=yes or Cold=yes", "goes in braces"),
        ("noisy node G | Flu { states no, yes; Flu -> yes: 0.5 }; posterior G", "in which state Flu is a cause"),
        ("noisy node G | Flu { states no, yes; leak -> yes: 0.5 }; posterior G", "the leak is written"),
        ("noisy node G | Flu { states no, yes; Flu=yes -> yes: 0.5 }", r"\(Flu = …\) ->"),
        (
            "noisy node G | Flu, Cold { states no, yes; _ -> yes: 0.1 for x in [Flu, Cold] when x == yes }; main",
            "would add up",
        ),
    ],
)
def test_slips_that_would_give_a_plausible_number(script, complaint):
    with pytest.raises(mcl.MclError, match=complaint):
        mcl.run(CLINIC + script)


@pytest.mark.parametrize(
    "query", ["prob {2 == 1}", 'prob {"2" == 1 or 0 == 1}', "expect 2", "prob {n == 1} with n = 2"]
)
def test_a_number_is_not_taken_for_a_numbered_node(query):
    session = mcl.Session()
    session.run("node 0 { states 0, 1; [0.5, 0.5] }; node 2 { states 0, 1; [0.8, 0.2] }")
    assert session.eval('expect 2 * "2"').value == pytest.approx(0.4)
    with pytest.raises(mcl.MclError, match="could be a number here, or the node"):
        session.eval(query)
