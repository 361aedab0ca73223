"""Files that pyAgrum writes, and files that it should open."""

import random
from pathlib import Path

import numpy as np
import pytest

import mcl
from mcl.engines.networks.network import Network, Node
from mcl.errors import MclError
from mcl.formats.networks import agrum
from mcl.formats.networks.loading import load_network
from tests.formats.samples import AWKWARD, GARDEN, NETWORKS, PYAGRUM, WET, save_model

XDSL, BAYES, MARKOV = PYAGRUM.values()
COMMENT, APP = XDSL.splitlines()[1], ' app="aGrUM 3.3.1"'


def chance(path, event):
    session = mcl.Session()
    session.run(f'network n = load "{Path(path).as_posix()}"\nlet p = prob {event}')
    return float(session["p"].value)


# With A changing fastest, P(C=1) is .6 × (.5 × .1 + .3 × .3 + .2 × .5) + .4 × (.5 × .2 + .3 × .4 + .2 × .9) = 0.304.
# With B changing fastest, it is .6 × (.5 × .1 + .3 × .2 + .2 × .3) + .4 × (.5 × .4 + .3 × .5 + .2 × .9) = 0.314.
@pytest.mark.parametrize(
    ("name", "text", "event", "expected"),
    [
        ("a.xdsl", XDSL, "C=yes", 0.304),
        ("a.xdsl", XDSL.replace("3.3.1", "1.9.0"), "C=yes", 0.304),
        ("a.xdsl", XDSL.replace(COMMENT, ""), "C=yes", 0.304),
        ("a.xdsl", XDSL.replace(APP, ""), "C=yes", 0.304),
        ("a.xdsl", XDSL.replace(COMMENT, "").replace(APP, ""), "C=yes", 0.314),
        ("a.xdsl", XDSL.replace(COMMENT, "").replace("aGrUM", "GeNIe"), "C=yes", 0.314),
        ("a.uai", BAYES, '"2"=1', 0.304),
        ("a.uai", BAYES.replace("\n", "\r\n"), '"2"=1', 0.304),
        ("a.uai", BAYES.replace("   # ", " # "), '"2"=1', 0.314),
        ("a.uai", MARKOV, '"0"=1', (2 + 4 + 6) / 21),
        ("a.uai", MARKOV.replace("# nbr", "#"), '"0"=1', (4 + 5 + 6) / 21),
    ],
)
def test_the_writer_decides_the_order(write, name, text, event, expected):
    assert chance(write(name, text), event) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("name", PYAGRUM)
def test_a_note_tells_of_the_order(write, notes, name):
    load_network(write(name, PYAGRUM[name]))
    assert notes == [f"{name}: {agrum.REMARK}"]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.xdsl", XDSL.replace("aGrUM", "GeNIe"), "another program.*first parent.*or the last"),
        ("a.xdsl", XDSL.replace("<smile", '<smile numsamples="1000"'), "another program.*first parent.*or the last"),
        ("a.xdsl", XDSL.replace("3.3.1", "30.0.0"), "30.0.0. is newer.*first parent.*or the last"),
        ("a.uai", "# edited\n" + BAYES, "pyAgrum's comments.*first parent.*or the last"),
        ("a.uai", MARKOV.replace("{0, 1}", ""), "do not match the scopes"),
        ("a.uai", MARKOV.replace("{0, 1}", "{0, 0}"), "do not match the scopes"),
    ],
)
def test_an_order_that_cannot_be_told_is_refused(write, name, text, message):
    with pytest.raises(MclError, match=message):
        load_network(write(name, text))


def test_single_parents_need_no_order(write, notes):
    text = XDSL.replace("3.3.1", "30.0.0").replace("A B<", "A<").replace(" 0.7 0.3 0.6 0.4 0.5 0.5 0.1 0.9", "")
    assert load_network(write("a.xdsl", text))["C"].table.tolist() == [[0.9, 0.1], [0.8, 0.2]]
    assert not notes


def test_a_commented_uai_file_keeps_the_standard_order(write):
    text = NETWORKS["garden.uai"].replace(
        "3 0 1 2\n1 0\n1 1\n", "3 0 1 2   # Wet\n1 0       # Rain\n1 1       # Hose\n"
    )
    assert load_network(write("a.uai", text))["2"].table.tolist() == WET


@pytest.fixture
def gum(monkeypatch):
    """pyAgrum, taken as a release that mcl knows, so that the tests fail only if a new one changes its order."""
    monkeypatch.setattr(agrum, "LAST_CHECKED", (1000,))
    return pytest.importorskip("pyagrum")


def filled(model, seed):
    """A model with six nodes of unequal sizes, and the generator that drew them."""
    rng = random.Random(seed)
    for number, size in enumerate(rng.sample([2, 2, 3, 3, 4, 5], 6)):
        model.add(f"n{number}", size)
    return model, rng


def table_over(tensor, nodes):
    """pyAgrum's table, with its axes in the order of these nodes."""
    axes = tensor.names[::-1]
    return tensor.toarray().transpose([axes.index("n" + node.removeprefix("n")) for node in nodes])


@pytest.mark.parametrize("suffix", [".xdsl", ".uai", ".bif", ".bifxml", ".net"])
@pytest.mark.parametrize("seed", range(5))
def test_a_network_from_pyagrum(gum, tmp_path, suffix, seed):
    theirs, rng = filled(gum.BayesNet(), seed)
    order = rng.sample(range(6), 6)
    for place, child in enumerate(order):
        for parent in rng.sample(order[:place], min(place, 4)):
            theirs.addArc(parent, child)
    gum.initRandom(seed + 1)
    theirs.generateCPTs()
    gum.saveBN(theirs, str(tmp_path / f"n{suffix}"))
    ours = load_network(tmp_path / f"n{suffix}")
    assert len(ours) == 6
    for node in ours:
        tensor = theirs.cpt("n" + node.name.removeprefix("n"))
        np.testing.assert_allclose(node.table, table_over(tensor, [*node.parents, node.name]), rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_markov_network_from_pyagrum(gum, tmp_path, seed):
    theirs, rng = filled(gum.MarkovRandomField(), seed)
    for size in (1, 2, 3, 4):
        theirs.addFactor([f"n{node}" for node in rng.sample(range(6), size)])
    gum.initRandom(seed + 1)
    theirs.generateFactors()
    gum.saveMRF(theirs, str(tmp_path / "n.uai"))
    factors = load_network(tmp_path / "n.uai").factors
    assert len(factors) == 4
    for factor in factors:
        tensor = theirs.factor(set(map(int, factor.parents)))
        np.testing.assert_allclose(factor.weights, table_over(tensor, factor.parents), rtol=1e-5)


def test_pyagrum_opens_bifxml_with_every_name_kept(gum, tmp_path):
    names = [*AWKWARD[: AWKWARD.index(" padded")], "two  spaces", "a \t b"]
    names.remove("\x1b[0m")
    network = Network([Node(name, [name, "other"], [0.25, 0.75]) for name in names] + list(GARDEN))
    save_model(network, "n", tmp_path / "n.bifxml")
    theirs = gum.loadBN(str(tmp_path / "n.bifxml"))
    for node in network:
        assert tuple(theirs.variable(node.name).labels()) == node.states
    tensor = theirs.cpt("Wet")
    assert tensor.toarray().transpose([tensor.names[::-1].index(n) for n in ("Rain", "Hose", "Wet")]).tolist() == WET


@pytest.mark.parametrize("name", ["n.uai", "n.net", "n.bif"])
def test_a_name_that_a_format_cannot_hold_leads_to_bifxml(tmp_path, name):
    with pytest.raises(MclError) as caught:
        save_model(Network([Node('say "hi"', ["a"], [1])]), "n", tmp_path / name)
    assert ".bifxml" in caught.value.help
