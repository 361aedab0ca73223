"""Conditions and means, against Python's own evaluation of the same text in every configuration."""

import random
import re
from fractions import Fraction
from math import comb

import pytest

import mcl
from mcl.kinds.network import quantities
from tests.networks.enumerated import Enumerated

FORMS = {
    "NUM": """K; M; N; 2; (NUM + NUM); (NUM - NUM + NUM - NUM); (NUM * NUM); (-NUM); (NUM / 3); (NUM / (M + N));
        abs(NUM); min(NUM, NUM, NUM); max([NUM, NUM]); (NUM if TEST else NUM); (1 * (TEST)); (NUM // 2);
        sum([NUM * k for k in [1, 2, -1]]); (NUM / K if K != 0 else NUM); [NUM, NUM, NUM][K]""",
    "TEST": """A == yes; B != yes; C in {lo, yes}; K > 0; A == B; (TEST or TEST or TEST); (TEST and TEST); (not TEST);
        NUM < NUM; NUM == NUM; NUM >= 1; NUM <= NUM < NUM; (N > 0 and NUM / N < 1); (K == 0 or NUM / K > 0);
        (A, K) == (no, 1); NUM not in {0, 2}; C == A; yes in [A, B, C]""",
}


def written(rng, symbol, depth):
    forms = [form.strip() for form in FORMS[symbol].split(";")]
    return re.sub(
        "NUM|TEST", lambda found: written(rng, found[0], depth - 1), rng.choice(forms[4:] if depth else forms[:4])
    )


def in_python(text):
    code = compile(re.sub(r"\b\d+\b", r"F(\g<0>)", text).replace("][K]", "][int(K)]"), "", "eval")
    words = {"F": Fraction, **{word: word for word in ("yes", "no", "lo")}}
    return lambda case: eval(code, words | {k: v if isinstance(v, str) else Fraction(v) for k, v in case.items()})


def fails(function, cases):
    try:
        for case, _ in cases:
            function(case)
    except ZeroDivisionError:
        return True
    return False


@pytest.mark.parametrize("small_table", [1, 64])
@pytest.mark.parametrize("seed", range(40))
def test_against_enumeration(seed, small_table, monkeypatch):
    monkeypatch.setattr(quantities, "SMALL_TABLE", small_table)
    rng, session = random.Random(seed), mcl.Session()
    network = Enumerated(rng)
    session.run(network.script)
    given = written(rng, "TEST", rng.randrange(3))
    if fails(in_python(given), network.cases()) or not (cases := network.cases(in_python(given))):
        with pytest.raises(mcl.MclError, match=r"division by zero|impossible"):
            session.eval(f"posterior A | {{{given}}}")
        return
    for form, symbol in (("prob {%s}", "TEST"), ("expect (%s)", "NUM")):
        text = written(rng, symbol, 3)
        query, function = f"{form % text} | {{{given}}}", in_python(text)
        if fails(function, cases):
            with pytest.raises(mcl.MclError, match="division by zero"):
                session.eval(query)
            continue
        truth = sum(chance * function(case) for case, chance in cases)
        assert session.eval(query + " exact").exact == truth
        assert session.eval(query).value == pytest.approx(truth, rel=1e-9, abs=0)
        drawn = session.eval(f"{query} {('sample', 'antithetic', 'weighting')[seed % 3]} n=2000 seed=1")
        assert abs(drawn.value - truth) <= 5 * drawn.stderr + 1e-12
    for method in ("exact", "sample n=100 seed=1"):
        every = session.eval(f"posterior * | {{{given}}} {method}")
        assert set(every.parts) == set(network.tables)
    exact = session.eval(f"posterior * | {{{given}}} exact").to_dict("exact")
    assert exact["A"]["yes"] == sum(chance for case, chance in cases if case["A"] == "yes")
    table = session.eval(f"simulate | {{{given}}} n=20 seed=1").value
    possible = {tuple(str(case[name]) for name in table) for case, _ in cases}
    assert set(zip(*table.values(), strict=True)) <= possible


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
    "query", ["prob {sum([sqrt(i) * (all[i] == yes) for i in 0..299]) > 9}", "let f(x) = len(x); expect f(all)"]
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
