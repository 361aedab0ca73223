"""`plot posterior *`, read back from its SVG and its text."""

import pickle
import subprocess
import sys
from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pytest

import mcl
from mcl.core.results import Plot
from mcl.display.graph_dot import BAR_WIDTH
from mcl.display.graphs import graph_of
from mcl.display.plots import picture_of
from mcl.display.terminal import printable, width_of
from mcl.display.text import render
from mcl.engines.networks.network import Decomposition, Factor, Finding, Network, Node
from mcl.errors import MclError
from mcl.kinds.network.solvers import _node_by_node
from mcl.numerics.accuracy import Run
from mcl.numerics.answer import Answer

CLINIC = """
let rate = 0.1
network clinic {
  node Test | Ill { states positive, unclear, negative; yes -> [0.8, 0.1, 0.1]; no -> [0.2, 0.1, 0.7] }
  node Ill { yes: rate, no: rest }
  node Treated | Test { states yes, no; positive -> [0.9, 0.1]; unclear -> [0.5, 0.5]; negative -> [0.1, 0.9] }
}
"""
SVG = "{http://www.w3.org/2000/svg}"
BAR_HEIGHT = 12


def plotted(script, network=None):
    session = mcl.Session()
    if network:
        session["n"] = network
    return session.run(script if network else CLINIC + script)[-1]


def coin(name, parents=(), states="ab"):
    return Node(name, states, np.full((*[2] * len(parents), len(states)), 1 / len(states)), parents)


def texts_in(element):
    return [text.text.replace("\xa0", " ") for text in element.iter(SVG + "text")]


def corners(polygon):
    return np.array([point.split(",") for point in polygon.get("points").split()], dtype=float)


class Picture:
    """A node goes by the first text in it."""

    def __init__(self, result):
        self.root = ElementTree.fromstring(picture_of(result.value, "svg"))
        groups = {
            kind: [group for group in self.root.iter(SVG + "g") if group.get("class") == kind]
            for kind in ("node", "edge")
        }
        titles = {node.findtext(SVG + "title"): next(iter(texts_in(node)), "square") for node in groups["node"]}
        self.nodes = dict(zip(titles.values(), groups["node"], strict=True))
        self.edges = {
            tuple(titles[end] for end in edge.findtext(SVG + "title").split("->")): edge for edge in groups["edge"]
        }
        self.text = " ".join(texts_in(self.root))

    def texts(self, node):
        return texts_in(self.nodes[node])[1:]

    def bars(self, node):
        """For each state, the widths of the pieces before the grey track, as shares of the whole."""
        rows = {}
        for polygon in self.nodes[node].iter(SVG + "polygon"):
            width, height = np.ptp(corners(polygon), axis=0)
            if round(height) == BAR_HEIGHT:
                pieces = rows.setdefault(corners(polygon)[0, 1], [])
                pieces += [width / BAR_WIDTH] * (polygon.get("fill") != "#ececec")
        return list(rows.values())

    def frame(self, node):
        outline = next(each for each in self.nodes[node].iter(SVG + "polygon") if each.get("fill") == "none")
        return outline.get("stroke"), outline.get("stroke-dasharray")


def test_each_node_holds_its_bars_and_numbers():
    picture = Picture(plotted("plot posterior * | Test=positive"))
    assert set(picture.edges) == {("Ill", "Test = positive"), ("Test = positive", "Treated")}
    assert picture.texts("Ill") == ["yes", "0.308", "no", "0.692"]
    assert picture.texts("Test = positive") == ["positive", "1", "unclear", "0", "negative", "0"]
    for node, truth in {"Ill": [4 / 13, 9 / 13], "Treated": [0.9, 0.1], "Test = positive": [1, 0, 0]}.items():
        assert list(map(sum, picture.bars(node))) == pytest.approx(truth, abs=0.5 / BAR_WIDTH)
    assert "posterior * | Test=positive  [clinic]" in picture.text
    assert "observed" in picture.text and "intervention" not in picture.text


def test_the_narrowest_bar_is_to_scale():
    picture = Picture(plotted(f"plot posterior * with rate = 1/{BAR_WIDTH}"))
    assert list(map(sum, picture.bars("Ill"))) == pytest.approx([1 / BAR_WIDTH, 1 - 1 / BAR_WIDTH])


@pytest.mark.parametrize(("name", "start"), [("a.png", b"\x89PNG"), ("a.svg", b"<?xml"), ("a.pdf", b"%PDF")])
def test_files(name, start, tmp_path, capfd):
    (tmp_path / "s.mcl").write_text(f'{CLINIC}plot posterior * | Test=positive to "{name}"')
    mcl.Session().run_file(tmp_path / "s.mcl")
    assert (tmp_path / name).read_bytes().startswith(start)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("soft", ["Test != unclear", "Test = {positive, negative}", "Test ~ [3, 2, 1]"])
def test_each_kind_of_finding_has_its_own_look(soft):
    picture = Picture(plotted(f"plot posterior * | Ill=yes, {soft}, do Treated=no"))
    frames = [picture.frame(node) for node in ("Ill = yes", "Test", "do Treated = no")]
    frames.append(Picture(plotted("plot posterior *")).frame("Ill"))
    assert len({colour for colour, _ in frames}) == 4
    assert [bool(dashes) for _, dashes in frames] == [False, True, False, False]
    assert picture.texts("Test")[0] == soft
    is_dashed = {ends: bool(edge.find(SVG + "path").get("stroke-dasharray")) for ends, edge in picture.edges.items()}
    assert is_dashed == {("Ill = yes", "Test"): False, ("Test", "do Treated = no"): True}
    assert all(key in picture.text for key in ("observed", "soft or partial finding", "intervention: dashed arcs"))


def test_findings_that_leave_one_state_are_an_observation():
    assert "Test = negative  [observed]" in render(plotted("plot posterior * | Test != unclear, Test != positive"))


def test_the_text_has_parents_first():
    assert render(plotted("plot posterior * | Ill=yes, Test != unclear, do Treated=no"), 56).split("\n")[1:] == [
        "  Ill = yes  [observed]",
        "         yes |################################| 1",
        "          no |                                | 0",
        "  Test  [soft or partial finding: Test != unclear]",
        "      <-- Ill",
        "    positive |############################    | 0.888889",
        "     unclear |                                | 0",
        "    negative |####                            | 0.111111",
        "  do Treated = no  [intervention]  <x- cut from Test",
        "         yes |                                | 0",
        "          no |################################| 1",
    ]


def test_a_sample_shows_its_errors_and_its_doubt():
    result = plotted("plot posterior * | Treated=yes weighting n=100 seed=1")
    subject, doubt = result.value.subject, "a few draws carry all the weight, " * 10 + "so take more"
    subject.accuracy = subject.accuracy._replace(run=Run(100, doubt=doubt))
    picture, ill = Picture(result), subject.pick("Ill").pick("yes")
    assert list(map(float, picture.texts("Ill")[1].split(" ± "))) == pytest.approx([ill.value, ill.stderr], abs=1e-3)
    assert picture.bars("Ill")[0] == pytest.approx([ill.value - ill.stderr, 2 * ill.stderr], abs=1 / BAR_WIDTH)
    for text in (picture.text, " ".join(render(result).split())):
        assert f"not to be trusted: {doubt}" in text
        assert "likelihood weighting: n = 100, seed = 1" in text and "± is one standard error" in text


def test_exact_answers_show_their_short_fractions():
    assert Picture(plotted("plot posterior * | Test=positive exact")).texts("Ill")[1] == "0.308 (4/13)"
    assert Picture(plotted("plot posterior * exact with rate = 1/3^40")).texts("Ill")[1::2] == [
        f"{float(Fraction(1, 3**40)):.3g}",
        ">0.999999999",
    ]


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("* with rate = 0.00002", ["2e-5", "0.99998"]),
        ("* | Ill ~ [1e-300, 9], Ill ~ [1e-300, 1/81]", ["1.00e-600", ">0.999999999"]),
        ("* sample seed=1 with rate = 1e-30", ["1e-30 ± 0", ">0.999999999 ± 0"]),
    ],
)
def test_no_false_zero_or_one(query, numbers):
    assert Picture(plotted(f"plot posterior {query}")).texts("Ill")[-3::2] == numbers


@pytest.mark.parametrize(
    "script",
    [
        "let p = posterior * | Test=positive with rate = 0.2; plot p",
        "let p = posterior * | Test=positive; plot p with rate = 0.2",
        "let p = posterior * | Test=positive with rate in [0.1, 0.2]; plot p[0.2]",
    ],
)
def test_a_result_keeps_its_graph(script):
    assert Picture(plotted(script)).texts("Ill") == ["yes", "0.5", "no", "0.5"]


@pytest.mark.parametrize(
    "script",
    [
        "plot posterior * with rate in [0.1, 0.2]",
        "plot (posterior * | Test=positive) - (posterior *)",
        "plot round((posterior *), 1)",
        "plot stderr(posterior * weighting seed=1)",
        "plot posterior * log=y",
    ],
)
def test_other_results_are_charts(script):
    result = plotted(script)
    assert graph_of(result.value) is None
    assert "Treated" in render(result) and "<--" not in render(result)


def test_a_graph_that_could_not_be_read():
    pairs = [Factor("", [str(one), str(other)], np.ones((2, 2))) for one in range(40) for other in range(one)[-9:]]
    for network in (Network([coin(str(at)) for at in range(40)], pairs), Network([coin("wide", states=range(601))])):
        result = plotted("plot posterior *", network)
        assert graph_of(result.value) is None and render(result)
    with pytest.raises(MclError, match="the most drawn is 120 nodes"):
        plotted("plot posterior *", Network([coin(str(at)) for at in range(121)]))


def test_many_states_are_shortened():
    weights = np.arange(1, 101) / 5050
    result = plotted("plot posterior *", Network([Node("N", range(1, 101), weights)]))
    picture = Picture(result)
    assert picture.texts("N")[:16:2] == list(map(str, range(93, 101)))
    for text in (picture.text, render(result)):
        assert f"… 92 more states, none larger, which total {weights[:92].sum():.3f}" in text


def test_names_stay_text():
    names = ["<b>&amp;\"q'", "a\\N\\G\\", "\x1b[31m\n\0", "雪😀", "]]>--", "&#10;</td>", "\ud800\u202e"]
    network = Network([coin(names[0]), *(coin(name, names[:1], [*names, ""]) for name in names[1:])])
    result = plotted('plot posterior * | "]]>--" != "雪😀"', network)
    picture = Picture(result)
    assert set(picture.nodes) == set(map(printable, names))
    assert picture.texts("雪😀")[:-2:2] == list(map(printable, names))
    assert picture.texts("]]>--")[0] == '"]]>--" != "雪😀"'
    lines = render(result, 60, fancy=True).split("\n")
    assert all(line.isprintable() and width_of(line) <= 60 for line in lines)
    assert len({width_of(line.partition("│")[0]) for line in lines if "│" in line}) == 1


@pytest.mark.parametrize("parents", [(), ("A",)])
def test_factors_are_lines_and_squares(parents):
    factors = [Factor("", scope, np.ones([2] * len(scope))) for scope in ("A", "AB", "BA", "BCD")]
    result = plotted("plot posterior *", Network([*map(coin, "ABC"), coin("D", parents)], factors))
    edges = Picture(result).edges
    lines = [sorted(ends) for ends, edge in edges.items() if edge.find(SVG + "polygon") is None]
    assert sorted(lines) == [["A", "B"], ["B", "square"], ["C", "square"], ["D", "square"]]
    assert len(edges) == 4 + len(parents)
    assert "  B  --- A, C and D\n" in render(result)


def test_auxiliary_nodes_are_hidden_and_their_findings_listed():
    network = Decomposition([coin("A"), coin("B", ["link"]), coin("link", ["A"]), coin("either", "AB")], 2)
    evidence = [Finding(3, np.array([1.0, 0]), "{A == a or B < 2}")]
    result = plotted("plot posterior *")
    result.value = Plot(_node_by_node(network, evidence, Answer(np.full(8, 0.5))))
    picture = Picture(result)
    assert (set(picture.nodes), set(picture.edges)) == ({"A", "B"}, {("A", "B")})
    for text in (picture.text, render(result)):
        assert "given {A == a or B < 2}" in text and "either" not in text


@pytest.mark.parametrize("parents", [(), ("hub",)])
def test_a_crowded_layer_is_spread_over_several(parents):
    network = Network([coin("hub"), *(coin(f"sign {at}", parents) for at in range(60))])
    picture = Picture(plotted("plot posterior *", network))
    width, height = map(float, picture.root.get("viewBox").split()[2:])
    assert len(picture.edges) == 60 * len(parents)
    assert 1 < width / height < 4


def test_a_result_pickles_without_its_network():
    result = plotted("plot posterior * | Test=positive")
    pickled = pickle.dumps(result)
    assert render(pickle.loads(pickled)) == render(result)
    assert b"Network" not in pickled


def test_a_posterior_alone_imports_no_drawing():
    code = (
        f"import mcl, sys; mcl.Session().run({CLINIC + 'posterior *'!r})\n"
        "assert not {'mcl.display.graphs', 'mcl.kinds.network.posterior_graph'} & sys.modules.keys()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
