"""Conditions and means, against Python's own evaluation of the same text in every configuration."""

import random
import re
from fractions import Fraction

import pytest

import mcl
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


def check_expressions(seed):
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
