import random
from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import binomtest

import mcl
from mcl.errors import MclError
from tests.formats.readers import fit_chain, fit_network
from tests.formats.samples import GARDEN, dense, weights


@pytest.mark.parametrize("seed", range(5))
def test_interleaved_sequences_with_gaps_agree_with_counting_by_hand(write, seed):
    rng = random.Random(seed)
    rows = [(rng.randrange(6), rng.choice(["a", "b", "c", ""])) for _ in range(200)]
    counts, last, first = Counter(), {}, {}
    for group, state in rows:
        if state:
            first.setdefault(group, state)
            if last.get(group):
                counts[last[group], state] += 1
        last[group] = state
    graph = fit_chain(write("log.csv", "id,at\n" + "".join(f"{g},{s}\n" for g, s in rows)), column="at", by="id")
    assert weights(graph) == counts
    assert {graph.states[s]: w for s, w in zip(*graph.start, strict=True)} == Counter(first.values())
    for source, target, count, low, high in zip(*graph.fit[:5], strict=True):
        assert count == counts[graph.states[source], graph.states[target]]
        trials = sum(n for (a, _), n in counts.items() if a == graph.states[source])
        assert (low, high) == pytest.approx(tuple(binomtest(count, trials).proportion_ci(method="wilson")))


def test_a_prior_reaches_every_pair(write):
    graph = fit_chain(write("d.csv", "day\n10\n2\n2\n2\n"), column="day", prior=Fraction(1, 3))
    assert list(graph.states) == ["2", "10"]
    np.testing.assert_allclose(dense(graph), [[7 / 8, 1 / 8], [4 / 5, 1 / 5]])
    assert graph.fit.counts.tolist() == [2, 0, 1, 0]
    assert ((graph.fit.low < dense(graph).ravel()) & (dense(graph).ravel() < graph.fit.high)).all()


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("a\nb\n\nb\na\na\n", None),
        ("sky\na\nb\n\nb\na\na\n", None),
        ("Weather, daily\n\nsky\na\nb\n\nb\na\na\n\n", "sky"),
        ("Weather;\n;\nDay; SKY\n1;a\n\n2;b\n3;\n4;b\n5;a\nDay; SKY\n6;a\n\nSource: invented\n", "sky"),
    ],
)
def test_an_empty_cell_breaks_the_sequence(write, text, column):
    assert weights(fit_chain(write("d.csv", text), column=column)) == {("a", "b"): 1, ("b", "a"): 1, ("a", "a"): 1}


def test_accents_are_composed_and_letter_case_needs_a_choice(write):
    path = write("d.csv", "x\né\ne\u0301\nÉ\n")
    assert list(fit_chain(path, column="x", ignore_case=False).states) == ["é", "É"]
    assert weights(fit_chain(path, column="x", ignore_case=True)) == {("é", "é"): 2}
    with pytest.raises(MclError, match=r'line 4: "é" and "É" could be one name or two.*ignore_case='):
        fit_chain(path, column="x")


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,at\n1,a\n,b\n", {"by": "id"}, "line 3: this row has no id"),
        ("id,at\n1,a\n2,b\n", {"by": "id"}, "no transitions to count"),
        ("id,at\n1,a\n2,b\n", {}, "not clear which column"),
        ("id,at\n1,a\n1,b\n2", {"column": "at"}, "line 4: this row has 1 cell"),
        ("Title\nsky\na\nb\na\n", {}, "not clear where the heading ends"),
    ],
)
def test_faults_in_sequences(write, text, options, message):
    with pytest.raises(MclError, match=message):
        fit_chain(write("d.csv", text), **options)


CASES = "id,wet,Hose,Rain\n1,yes,full,yes\n2,no,full,YES\n3,yes,full,yes\n4,,off,no\n5,no,,no\n6,no,off,\n"


def test_a_case_counts_for_the_families_that_it_covers(write):
    network = fit_network(GARDEN, write("c.csv", CASES), prior=Fraction(1, 2))
    assert network["Rain"].exact_table().tolist() == [Fraction(7, 12), Fraction(5, 12)]
    np.testing.assert_allclose(network["Hose"].table, np.array([3.5, 0.5, 2.5]) / 6.5)
    assert network["Wet"].table.reshape(6, 2).tolist() == [[0.625, 0.375]] + [[0.5, 0.5]] * 5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASES, "no case shows Wet with Rain=yes, Hose=half.*prior=1"),
        (CASES.replace("4,,", "4,damp,"), 'line 5: "damp" is not a state of Wet'),
        (CASES.replace("Hose", "Hoze"), "line 1: there is no column Hose"),
    ],
)
def test_faults_in_cases(write, text, message):
    with pytest.raises(MclError, match=message):
        fit_network(GARDEN, write("c.csv", text))


def notes_from(script):
    notes = []
    mcl.Session(on_note=lambda text, *_: notes.append(text)).run(script)
    return " ".join(notes)


def test_renaming_cannot_swap_fitted_states_unseen(write):
    path = write("log.csv", "at,x\nPaid,1\nTrial,2\nPaid,3\n")
    fit = f'chain c = fit "{path}" column=at'
    with pytest.raises(MclError, match="could reorder"):
        mcl.run(fit + " { states trial, paid }")
    assert "Paid is now t" in notes_from(fit + " { states t, p }")
    assert not notes_from(fit + " { states paid, trial }")
