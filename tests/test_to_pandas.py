"""Results as pandas Series and DataFrames."""

import io
import math
import subprocess
import sys
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest

import mcl
from mcl.core.results import Axis, Result
from mcl.core.tidy import data_columns
from mcl.display.csv_rows import csv_pieces
from mcl.numerics.accuracy import Accuracy, Run

pytestmark = pytest.mark.filterwarnings("error")

MODELS = """
let p = 1/4
chain ruin = [[1, 0, 0], [1/2, 0, 1/2], [0, 0, 1]]
chain flip { states on_top, below; on_top -> below: 1; below -> on_top: 1 }
chain weather { states sun, rain; sun -> rain: p, sun: rest; rain -> [1/2, 1/2] }
node Flu { yes: p, no: rest }
node Fever | Flu { states 0, 1; yes -> [1/4, 3/4]; no -> [1, 0] }
node value | Flu { states a, b; yes -> [1, 0]; no -> [1/2, 1/2] }
"""


@pytest.fixture
def ask():
    session = mcl.Session()
    session.run(MODELS)
    return session.eval


def over(*labels, **fields):
    return Result("numbers", np.arange(len(labels), dtype=float), (Axis("target", "state", labels),), **fields)


def test_one_axis_is_a_series(ask):
    series = ask("prob rain -> * in 2").to_pandas()
    assert series.to_dict() == {"sun": 0.625, "rain": 0.375}
    assert (series.index.name, series.name) == ("state", "value")


def test_two_axes_are_the_labelled_matrix(ask):
    matrix = ask("prob * -> * in 1 on weather").to_pandas()
    assert (matrix.index.name, matrix.columns.name) == ("from", "state")
    assert matrix.to_dict("index") == {"sun": {"sun": 0.75, "rain": 0.25}, "rain": {"sun": 0.5, "rain": 0.5}}


def test_more_axes_go_down_in_the_order_of_the_model(ask):
    table = ask("prob * -> * in 0..1 on weather with p in [0.5, 0.125]").to_pandas()
    assert table.index.names == ["p", "from", "n"]
    assert table.index[:3].tolist() == [(0.5, "sun", 0), (0.5, "sun", 1), (0.5, "rain", 0)]
    assert table.loc[(0.125, "sun"), "rain"].tolist() == [0, 0.125]
    assert table.sort_index().index[0] == (0.125, "rain", 0)


@pytest.mark.parametrize(("query", "value"), [("prob sun -> rain in 1", 0.25), ("1 < 2", True), ('"007"', "007")])
def test_a_single_value(ask, query, value):
    assert ask(query).to_pandas().to_dict() == {"value": value}


def test_lists_maps_formulas_and_plots(ask):
    assert ask("[[1, 2], [3, 4]]").to_pandas().loc[1, 0] == 3
    assert ask("[]").to_pandas().empty
    assert ask("{x: 1, y: 2}").to_pandas().to_dict() == {"x": 1, "y": 2}
    assert ask("formula sun -> rain").to_pandas()["value"] == "1/3 - 1/3 * (1/4)^n"
    assert ask("plot prob sun -> rain in 0..1").to_pandas().to_dict() == {0: 0, 1: 0.25}
    assert ask("(stationary weather) > 0.5").to_pandas().dtype == bool


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (("10", "-2", "3"), [10, -2, 3]),
        (("0", "0.5", "1e-05"), [0.0, 0.5, 1e-5]),
        (("9007199254740993", "1"), [2**53 + 1, 1]),
        *(
            (("1", odd), ["1", odd])
            for odd in ("007", "1.0", "1.50", "+2", "-0", "1_0", " 2", "٢", "1/3", "1e3", "nan", "", "true", "9" * 30)
        ),
        (("9007199254740993", "0.5"), ["9007199254740993", "0.5"]),
    ],
)
def test_labels_are_numbers_only_if_all_print_back(labels, expected):
    index = over(*labels).to_pandas().index.tolist()
    assert (index, list(map(type, index))) == (expected, list(map(type, expected)))


def test_some_of_the_numbered_states(ask):
    assert ask("prob {2, 3} -> 3 in 1 on ruin").to_pandas().to_dict() == {2: 0.5, 3: 1}


def test_uneven_parts(ask):
    series = ask("posterior *").to_pandas()
    assert series.index.names == ["node", "state"]
    assert series["Fever"].to_dict() == {"0": 13 / 16, "1": 3 / 16}
    assert ask("stationary ruin").to_pandas().to_dict() == {(1, 1): 1, (3, 3): 1}
    swept = ask("posterior * with p in [0.25, 0.5]").to_pandas()
    assert swept.index.names == ["p", "node", "state"]
    assert swept.loc[(0.5, "value")].to_dict() == {"a": 0.75, "b": 0.25}


def test_parts_with_different_axes_keep_every_value(ask):
    series = ask("{one: 7, many: (prob * -> * in 1 on weather), truth: true}").to_pandas()
    assert series.index.names == [None, "from", "state"]
    assert series.tolist() == [7, 0.75, 0.25, 0.5, 0.5, True]
    assert series.iloc[-1] is True


def test_fields(ask):
    exact = ask("prob * -> * in 1 on weather exact").to_pandas("exact")
    assert exact.loc["sun"].tolist() == [Fraction(3, 4), Fraction(1, 4)]
    assert ask("posterior * exact").to_pandas("exact")["Fever", "1"] == Fraction(3, 16)
    assert ask("3^50").to_pandas("exact")["exact"] == 3**50
    assert ask("time * -> rain").to_pandas("sd")["sun"] == pytest.approx(math.sqrt(12))  # geometric, with p = 1/4
    assert ask("explain * exact").to_pandas("exact")["exact"].tolist() == [Fraction(3, 8)] * 3
    with pytest.raises(ValueError, match=r"no field 'stderr' \(it has value\)"):
        ask("prob sun -> * in 1").to_pandas("stderr")


@pytest.mark.parametrize(
    "query", ["prob sun -> rain in 1", "prob sun -> * in 1", "prob * -> * in 1 on weather", "posterior *"]
)
def test_a_sample_keeps_its_error(ask, query):
    drawn = ask(query + " sample seed=1")
    table, truth = drawn.to_pandas(), ask(query).to_pandas()
    assert drawn.to_pandas("value").index.equals(truth.index)
    for field in ("value", "stderr"):
        assert np.array_equal(np.ravel(table[field]), np.ravel(drawn.to_pandas(field)))
    values, errors = np.ravel(table["value"]), np.ravel(table["stderr"])
    assert 0 < errors.max() < 0.006  # at most 1 / (2 √10,000), or near it
    assert np.all(abs(values - np.ravel(truth)) <= 4 * errors + 1e-12)


def test_bounds_and_doubts_stand_beside_the_values():
    assert over("x", "y", accuracy=Accuracy(bound=1e-6)).to_pandas().to_dict("list") == {
        "value": [0, 1],
        "bound": [1e-6, 1e-6],
    }
    own = over("x", "y", accuracy=Accuracy(bound=1e-3, error_bounds=np.array([0, 1e-3])))
    assert own.to_pandas()["bound"].tolist() == [0, 1e-3]
    whole = Result.of_parts(Axis("key", "node", ("A", "B")), [over("x"), over("y")])
    table = whole.with_accuracy(bound=1e-6, run=Run(doubt="too few draws")).to_pandas()
    assert table.loc[("B", "y")].to_dict() == {"value": 0, "bound": 1e-6, "doubt": "too few draws"}


def test_log_stands_beside_a_value_beyond_a_double(ask):
    assert ask("10^400").to_pandas().to_dict() == {"value": math.inf, "log": pytest.approx(400 * math.log(10))}
    table = ask("[1, 0.1^400]").to_pandas()
    assert table.loc[1].to_dict() == {"value": 0, "log": pytest.approx(-400 * math.log(10))}
    assert ask("prob Flu=yes").to_pandas().to_dict() == {"value": 0.25}
    coins = "\n".join(f"node C{number} {{ heads: 0.5, tails: 0.5 }}" for number in range(1100))
    best = mcl.run(coins + "\nexplain *")[0].to_pandas()
    assert best.loc[0, ["probability", "log"]].tolist() == [0, pytest.approx(-1100 * math.log(2))]


@pytest.mark.parametrize(
    "query",
    [
        "simulate weather from sun steps=5 seed=1",
        "simulate ruin from 2 steps=3 runs=2 seed=1",
        "simulate weather from sun steps=2 seed=1 with p in [0.1, 0.2]",
        "simulate main n=20 seed=1",
        "classify weather",
        "spectrum weather",
        "explain *",
        "weather",
        "ruin",
        "main",
    ],
)
def test_a_table_is_what_its_csv_reads_as(ask, query):
    result = ask(query)
    read = pd.read_csv(io.StringIO("".join(csv_pieces(result))), keep_default_na=False)
    pd.testing.assert_frame_equal(result.to_pandas(), read)


def test_a_fitted_chain(tmp_path):
    (file := tmp_path / "days.csv").write_text("day\ndry\ndry\nwet\ndry\ndry\n")
    table = mcl.run(f'chain days = fit "{file.as_posix()}"; days')[0].to_pandas()
    assert table.columns.tolist() == ["from", "to", "probability", "count", "low", "high"]
    assert table[["from", "to", "count"]].to_numpy().tolist() == [
        ["dry", "dry", 2],
        ["dry", "wet", 1],
        ["wet", "dry", 1],
    ]


def test_an_empty_cell_leaves_integers_whole(ask):
    assert ask("classify ruin").to_pandas()["period"].tolist() == [1, pd.NA, 1]


def test_data_columns(ask):
    def listed(query):
        return {name: cells.tolist() for name, cells in data_columns(ask(query)).items()}

    assert listed("simulate flip from below steps=1") == {"step": [0, 1], "state": ["below", "on_top"]}
    assert listed("simulate ruin from 3 steps=1 runs=2") == {
        "run": [1, 1, 2, 2],
        "step": [0, 1, 0, 1],
        "state": [3] * 4,
    }
    assert listed("simulate main | Fever=1 n=2") == {"Flu": ["yes"] * 2, "Fever": ["1"] * 2, "value": ["a"] * 2}


@pytest.mark.parametrize(
    "query", ["prob 2 -> * in 1", "prob * -> * in 1 on ruin", "posterior *", "simulate ruin from 2 steps=3", "ruin"]
)
def test_the_copy_can_be_changed(ask, query):
    result = ask(query)
    before, table = "".join(csv_pieces(result)), result.to_pandas()
    table.iloc[:] = 9
    assert "".join(csv_pieces(result)) == before


def test_a_list_in_a_cell_is_a_copy_too(ask):
    result = ask("[[1], [2, 3]]")
    result.to_pandas()[0].append(9)
    assert result.value == [[1], [2, 3]]


def test_pandas_is_needed_only_by_the_call():
    program = """
import sys, mcl
result = mcl.run("1 + 1")[0]
assert "pandas" not in sys.modules and "mcl.core.dataframes" not in sys.modules
sys.modules["pandas"] = None
try:
    result.to_pandas()
except ImportError as error:
    print(error)
"""
    assert "pip install pandas" in subprocess.check_output([sys.executable, "-c", program], text=True)


def test_a_model_and_an_explanation_keep_what_is_beyond_a_double():
    (chain,) = mcl.run("chain c { states a, b; a -> b: 0.1^400, a: rest; b -> a }; c")
    (best,) = mcl.run("".join(f"node N{n} {{ a: 1/2, b: 1/2 }}\n" for n in range(1200)) + "explain *")
    for result, log in ((chain, 400 * math.log(0.1)), (best, 1200 * math.log(0.5))):
        assert result.to_pandas()["log"].min() == pytest.approx(log)
        assert next(csv_pieces(result)).count("log") == 1
