from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mcl.core.results import Axis, Result
from mcl.core.states import States
from mcl.display.terminal import width_of
from mcl.display.text import render
from mcl.engines.chains.chain import Chain, Fit
from tests.results import result_with


def distribution(labels, values, name="state", **fields):
    return result_with("distribution", np.array(values), (Axis("target", name, labels),), **fields)


def test_a_distribution_is_aligned_and_names_its_model():
    result = distribution(["sun", "雪", "rain"], [0.125, 0.5, 0.375], query="stationary", model="weather")
    assert render(result).split("\n") == [
        "stationary  [weather]",
        "  state  probability",
        "  sun          0.125",
        "  雪           0.5",
        "  rain         0.375",
    ]
    assert render(result, 80, False, True).split("\n")[3].endswith("█" * 15)
    assert "\x1b[" in render(result, 80, True, True)


def test_a_sample_shows_all_that_is_known_of_it():
    result = result_with("numbers", 0.35761, stderr=0.0012, seed=7, n=10000, ess=9500.0, gain=3.1, method="antithetic")
    result = result.with_accuracy(run=result.accuracy.run._replace(doubt="few draws carry the weight"))
    text = render(result, 200)
    for piece in ("0.3576 ± 0.0012", "n = 10,000", "seed = 7", "9,500", "3.1×", "not to be trusted: few draws"):
        assert piece in text


def test_a_probability_that_only_rounds_to_one():
    assert ">0.999999999" in render(distribution(["lake", "home"], [7.9e-31, 1.0]))
    assert ">0.999999999" in render(Result("numbers", 1.0, exact=1 - Fraction(1, 10**30)))
    assert ">" not in render(distribution(["lake", "home"], [0.0, 1.0]))
    tiny = distribution(["lake", "home"], [0.0, 1.0], log=np.array([-1000.0, 0.0]))
    assert "5.07596e-435" in render(tiny)
    assert ">0.999999999" in render(tiny)


class CountedLabels(Sequence):
    made = 0

    def __len__(self):
        return 10**6

    def __getitem__(self, index):
        self.made += 1
        return f"s{index}"


def test_a_long_distribution_shows_its_largest_entries_and_makes_no_other_label():
    labels, values = CountedLabels(), np.zeros(10**6)
    values[[500_000, 12]] = 0.75, 0.25
    lines = render(distribution(labels, values)).split("\n")
    assert [line.split() for line in lines[1:3]] == [["s12", "0.25"], ["s500000", "0.75"]]
    assert lines[3] == "  … 999,998 more states, all 0"
    assert labels.made == 2


def test_a_long_series_keeps_both_ends():
    text = render(Result("numbers", np.arange(1000.0), (Axis("step", "n", States.of(range(1000))),)))
    assert "999" in text
    assert "… 970 more rows" in text


def test_a_wide_matrix_continues_below_and_counts_the_rest():
    states = States.of(range(100))
    values = np.random.default_rng(1).random((100, 100))
    text = render(Result("numbers", values, (Axis("start", "from", states), Axis("target", "to", states))), 60)
    assert max(map(width_of, text.split("\n"))) <= 60
    assert "70 more rows" in text
    assert "88 more columns" in text
    assert f"{values[99, 11]:#.6g}" in text


def test_every_posterior_shares_one_table():
    parts = [distribution(["yes", "no"], [p, 1 - p], name) for name, p in (("A", 0.25), ("B", 0.5))]
    lines = render(Result.of_parts(Axis("key", "node", ["A", "B"]), parts)).split("\n")
    assert [line.split() for line in lines] == [
        ["node", "state", "probability"],
        ["A", "yes", "0.25"],
        ["no", "0.75"],
        ["B", "yes", "0.5"],
        ["no", "0.5"],
    ]


def test_names_cannot_command_the_terminal():
    name = "\x1b[2J\x9b\u202e\n"
    result = distribution([name], [1.0], name, query=name, model=name + "m", remarks=(name,))
    assert not set(render(result)) & set("\x1b\x9b\u202e")
    assert len(render(result).split("\n")) == 4


def test_a_fitted_chain_shows_its_counts():
    fit = Fit(
        np.array([0, 0]),
        np.array([1, 0]),
        np.array([3, 1]),
        np.array([0.3, 0.05]),
        np.array([0.95, 0.7]),
        np.zeros((2, 3)),
    )
    lines = render(result_with("model", Chain([[0.25, 0.75], [0, 1]], ["a", "b"], fit=fit))).split("\n")
    assert [line.split() for line in lines[2:]] == [
        ["a", "a", "0.25", "1", "0.0500", "0.700"],
        ["a", "b", "0.75", "3", "0.300", "0.950"],
        ["b", "b", "1"],
    ]


def test_an_axis_with_no_name_leaves_no_stray_mark():
    axes = (Axis("sweep", "p", ["1"]), Axis("key", "", ["treated", "untreated"]))
    assert render(Result("numbers", np.ones((1, 2)), axes)).split()[:3] == ["p", "treated", "untreated"]
