import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from mcl.core.results import Axis, Plot, Result
from mcl.core.states import States, Variable
from mcl.display import diagrams
from mcl.display.charts import Curve, charts_of, thinned
from mcl.display.plots import check_plottable, save_plot
from mcl.display.terminal import width_of
from mcl.display.text import render
from mcl.engines.chains.chain import Chain
from mcl.engines.networks.network import Network, Node
from mcl.errors import MclError
from mcl.kinds.chain.views import ChainView, SpectrumView
from tests.results import result_with

NAMES = ["$x^$", "_b\x1b", '<雪">']
TARGET, STEPS = Axis("target", "state", NAMES), Axis("step", "n", ["1", "2", "4", "8"])
SERIES = result_with(
    "numbers", np.arange(1.0, 13).reshape(4, 3), (STEPS, TARGET), stderr=np.full((4, 3), 0.5), query="$^$"
)
BARS = Result("distribution", np.array([0.2, 0.3, 0.5]), (TARGET,))
CHAIN = result_with("model", Chain([[0, 1, 0], [0.5, 0, 0.5], [0, 0, 1]], NAMES), model="c")
NETWORK = Network([Node(NAMES[0], "ab", [0.5, 0.5]), Node(NAMES[2], "ab", np.eye(2), [NAMES[0]])])
SUBJECTS = {
    "series": SERIES,
    "bars": BARS,
    "panels": Result.of_parts(Axis("key", "node", NAMES[:2]), [BARS, BARS]),
    "heat": Result("numbers", np.eye(3), (Axis("start", "from", NAMES), TARGET)),
    "path": Result("path", np.array(NAMES * 3, dtype=object)),
    "frequency": result_with("numbers", np.array([0, 0.5, 0.3, 0.4]), (STEPS,), limit=0.39),
    "spectrum": Result("record", {"eigenvalues": [[1, 0], [-0.5, 0.5], [-0.5, -0.5]]}, view=SpectrumView()),
    "chain": CHAIN,
    "network": result_with("model", NETWORK, model="n"),
}


def drawn(subject, log="", fancy=False, width=70):
    return render(Result("plot", Plot(subject, log)), width, False, fancy).split("\n")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SUBJECTS)
def test_each_plot_takes_awkward_names(name, tmp_path, capfd):
    save_plot(Plot(SUBJECTS[name]), tmp_path / "a.png")
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
    assert capfd.readouterr() == ("", "")
    lines = drawn(SUBJECTS[name], fancy=True)
    assert max(map(width_of, lines)) <= 70
    assert "\x1b" not in "".join(lines)


@pytest.mark.parametrize("subject", [SERIES, CHAIN])
def test_vector_pictures(subject, tmp_path):
    for name, start in (("a.svg", b"<?xml"), ("a.PDF", b"%PDF")):
        save_plot(Plot(subject), tmp_path / name)
        assert (tmp_path / name).read_bytes().startswith(start)


def test_a_series_has_one_curve_for_each_target():
    (chart,) = charts_of(Plot(SERIES))
    assert [curve.name for curve in chart.curves] == NAMES
    assert chart.curves[1].x.tolist() == [1, 2, 4, 8]
    assert chart.curves[1].y.tolist() == [2, 5, 8, 11]


def test_a_map_of_uneven_series_shares_its_axes():
    short = Result("numbers", np.ones(2), (Axis("step", "n", ["1/3", "2"]),))
    (chart,) = charts_of(Plot(Result.of_parts(Axis("key", "key", ["a", "b"]), [short, SUBJECTS["frequency"]])))
    assert [(curve.name, curve.x[0]) for curve in chart.curves] == [("a", 1 / 3), ("b", 1)]


def test_states_that_are_pairs_make_a_heat_map():
    states = States([Variable("a", range(10)), Variable("b", range(7))])
    (chart,) = charts_of(Plot(Result("numbers", np.arange(70.0), (Axis("target", "state", states),))))
    assert chart.grid[chart.y_labels.index("2"), 5] == states.index((5, 2))


def test_a_power_law_is_straight_on_log_axes():
    k = 2.0 ** np.arange(16)
    lines = drawn(Result("numbers", 1 / k, (Axis("sweep", "k", [str(x) for x in k]),)), "xy")
    starts = np.array([line.index("*") for line in lines if "*" in line])
    assert len(starts) == 16
    assert np.ptp(np.diff(starts[1:])) <= 1


def test_points_with_no_place_are_counted():
    assert "1 point left out" in "".join(drawn(SUBJECTS["frequency"], "y"))


def test_bars_show_no_false_zero_or_one():
    text = "".join(drawn(Result("distribution", np.array([0.0, 1, 0]), (TARGET,), log=np.array([-1000, 0, -np.inf]))))
    assert "5.07596e-435" in text
    assert ">0.999999999" in text


def test_thinning_keeps_a_spike():
    y = np.zeros(100_000)
    y[54_321] = 1
    curve = thinned(Curve("", np.arange(100_000.0), y), 100, False)
    assert len(curve.x) <= 400
    assert curve.x[curve.y.argmax()] == 54_321


@pytest.mark.parametrize(
    ("plot", "words"),
    [
        (Plot(Result("numbers", 0.5)), "one number"),
        (Plot(Result("plain", ["a", "b"])), "only numbers"),
        (Plot(Result("numbers", np.zeros(4), (STEPS,)), "y"), "positive"),
        (Plot(CHAIN, "y"), "no axes"),
        (Plot(result_with("model", Chain(np.full((50, 50), 0.02)))), "2,500"),
    ],
)
def test_refusals(plot, words):
    with pytest.raises(MclError, match=words):
        check_plottable(plot)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(), min_size=1, max_size=6), st.sampled_from(["", "x", "y", "xy"]), st.integers(0, 2))
@example([1.7e308], "y", 0)
@example([8e290], "y", 0)
def test_any_numbers_are_drawn_or_refused(values, log, form):
    labels = States.of(range(len(values)))
    axes = [(Axis("step", "n", labels),), (Axis("target", "s", labels),), (Axis("start", "s", labels), TARGET)][form]
    array = np.array(values) if form < 2 else np.repeat(np.array(values)[:, None], 3, axis=1)
    try:
        assert drawn(Result("numbers", array, axes), log)
    except MclError as error:
        assert "nothing to plot" in error.message


def test_values_beyond_a_double_are_drawn_from_their_logarithms():
    powers = np.array([-1, -400, -800, 900])
    series = Result("numbers", np.array([0.1, 0, 0, np.inf]), (STEPS,), log=powers * np.log(10))
    (chart,) = charts_of(Plot(series, "xy"))
    assert (chart.y_name, chart.log, chart.notes) == ("log10 of value", "x", ())
    assert chart.curves[0].y == pytest.approx(powers)
    assert "add log=y" in "".join(drawn(Result("numbers", np.zeros(4), (STEPS,), log=np.full(4, -1000.0))))


def test_a_sweep_of_every_posterior_gives_curves_along_the_sweep():
    def posteriors(p):
        part = Result("distribution", np.array([p, 1 - p]), (Axis("target", "A", ["y", "n"]),))
        return Result.of_parts(Axis("key", "node", ["A", "B"]), [part, BARS])

    chances = np.linspace(0, 1, 51)
    sweep = Result.of_parts(Axis("sweep", "p", list(map(str, chances))), list(map(posteriors, chances)))
    (chart,) = charts_of(Plot(sweep))
    assert [curve.name for curve in chart.curves[:2]] == ["A, y", "A, n"]
    assert chart.curves[1].y == pytest.approx(1 - chances)


def test_a_diagram_larger_than_a_pipe_survives_a_slow_start(monkeypatch):
    monkeypatch.setattr(diagrams, "_DRAW", "import time; time.sleep(0.5)" + diagrams._DRAW)
    ring = Chain(np.roll(np.eye(300), 1, axis=1), [f"{number}{'x' * 300}" for number in range(300)])
    assert diagrams.diagram_picture(ChainView(ring).diagram(), "ring", "svg").count(b'class="node"') == 300
