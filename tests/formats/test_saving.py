import csv
import random
from collections import Counter

import numpy as np
import pytest
from scipy import io, sparse

from mcl.data.csv_text import safe_cell, unguarded
from mcl.engines.chains.chain import Chain, Jump, Start
from mcl.engines.networks.network import Network, Node
from mcl.errors import MclError
from mcl.formats.dot import chain_dot, network_dot
from mcl.formats.networks.loading import load_network
from mcl.numerics.wide import Wide
from tests.formats.readers import load_chain
from tests.formats.samples import (
    AWKWARD,
    GARDEN,
    WEATHER,
    assert_same_network,
    dense,
    random_chain,
    random_network,
    save_model,
)


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".mtx", ".tra", ".tra.gz"])
def test_a_chain_reads_back_or_is_refused(tmp_path, suffix):
    outcomes = Counter()
    for seed in range(150):
        chain, path = random_chain(random.Random(seed)), tmp_path / f"{seed}{suffix}"
        try:
            save_model(chain, "c", path)
        except MclError as error:
            assert "cannot hold" in error.message and not path.exists()
            outcomes["refused"] += 1
            continue
        graph = load_chain(path)
        assert list(graph.states) == list(chain.states)
        assert graph.rows.data.tolist() == chain.rows.data.tolist()
        assert graph.rows.indices.tolist() == chain.rows.indices.tolist()
    assert outcomes["refused"] < 50


@pytest.mark.parametrize("suffix", [".bif", ".xmlbif", ".net"])
def test_a_network_reads_back_or_is_refused(tmp_path, suffix):
    outcomes = Counter()
    for seed in range(150):
        network, path = random_network(random.Random(seed), awkward_nodes=seed % 2), tmp_path / f"{seed}{suffix}"
        try:
            save_model(network, "n", path)
        except MclError as error:
            assert "cannot hold" in error.message and not path.exists()
            outcomes["refused"] += 1
            continue
        assert_same_network(load_network(path), network)
    assert outcomes["refused"] < 110


def test_a_large_sparse_chain_is_written_in_three_columns(tmp_path):
    names = [
        *(name for name in AWKWARD if name.isprintable() and name not in (" padded", "e\u0301", "")),
        "from",
        "to",
        *range(300),
    ]
    names = list(dict.fromkeys(map(str, names)))
    size = len(names)
    chain = Chain(sparse.coo_array((np.ones(size), (range(size), np.arange(size)[::-1]))), names)
    save_model(chain, "c", tmp_path / "c.csv")
    graph = load_chain(tmp_path / "c.csv")
    assert (tmp_path / "c.csv").read_bytes().startswith(b"from,to,probability\n")
    assert list(graph.states) == names
    assert (dense(graph) == dense(chain)).all()


@pytest.mark.parametrize("text", ["=1+1", "+1", "-x", "@a", "\t=1", " =1", "'=1", "''-x"])
def test_formulas_are_guarded(text):
    assert safe_cell(text) == "'" + text
    assert unguarded(safe_cell(text)) == text


def test_other_programs_read_a_chain(tmp_path):
    chain = Chain(WEATHER, ["=1+1", -5, 'a,"b"'])
    save_model(chain, "c", tmp_path / "c.csv")
    save_model(chain, "c", tmp_path / "c.mtx")
    with (tmp_path / "c.csv").open(newline="") as file:
        assert next(csv.reader(file)) == ["from/to", "'=1+1", "-5", 'a,"b"']
    assert (io.mmread(tmp_path / "c.mtx").toarray() == WEATHER).all()


def test_what_is_left_behind_is_said(tmp_path, notes):
    wet, start = np.array([True, False, True]), Start(np.array([1]), np.ones(1))
    chain = Chain(WEATHER, labels={"wet": wet}, rewards={"cost": np.ones(3)}, start=start)
    save_model(chain, "c", tmp_path / "c.csv")
    save_model(chain, "c", tmp_path / "c.tra")
    assert [text.partition("but not its ")[2] for text in notes] == ["labels, rewards or start", "rewards"]
    graph = load_chain(tmp_path / "c.tra")
    assert (graph.labels["wet"] == wet).all() and graph.start.states.tolist() == [1]
    save_model(Chain(WEATHER), "c", tmp_path / "c.tra")
    assert not load_chain(tmp_path / "c.tra").labels


def test_damping_is_written_out(tmp_path):
    rows = Chain(WEATHER).rows
    chain = Chain(rows._replace(data=rows.data * 0.75), jump=Jump(np.full(3, 0.25), np.array([0, 0.5, 0.5])))
    save_model(chain, "c", tmp_path / "c.mtx")
    np.testing.assert_allclose(dense(load_chain(tmp_path / "c.mtx")), 0.75 * WEATHER + [0, 0.125, 0.125])


def test_a_probability_beyond_a_double_is_not_written_as_zero(tmp_path):
    rows = Chain([[0.5, 0.5], [0, 1]]).rows._replace(data=Wide([1, 1, 1], np.array([0, -5000, 0])))
    with pytest.raises(MclError, match="below 1e-308"):
        save_model(Chain(rows), "c", tmp_path / "c.csv")


@pytest.mark.parametrize("suffix", [".bif", ".bifxml", ".net"])
def test_pyagrum_reads_a_network(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    save_model(GARDEN, "garden", tmp_path / f"n{suffix}")
    inference = gum.LazyPropagation(gum.loadBN(str(tmp_path / f"n{suffix}")))
    inference.setEvidence({"Wet": "yes"})
    joint = np.einsum("r,h,rh->h", GARDEN["Rain"].table, GARDEN["Hose"].table, GARDEN["Wet"].table[..., 0])
    np.testing.assert_allclose(inference.posterior("Hose").toarray(), joint / joint.sum(), rtol=1e-6)


def test_graphviz_shows_names_as_they_are():
    graphviz = pytest.importorskip("pygraphviz")
    from xml.etree import ElementTree

    names = ['"; x -> y', "\\N\\", "&lt;<b>"]
    network = Network([Node(name, ["a"], [1]) for name in names])
    for text in (chain_dot(Chain(WEATHER, names), 'c"'), network_dot(network, "n")):
        picture = ElementTree.fromstring(graphviz.AGraph(string=text).draw(format="svg", prog="dot"))
        assert set(names) <= {element.text for element in picture.iter()}
