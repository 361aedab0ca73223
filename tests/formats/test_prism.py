"""PRISM's explicit files: its row form, and what mcl saves for it."""

import numpy as np
import pytest

from mcl.engines.chains.chain import Chain, Start
from mcl.errors import MclError
from tests.formats.readers import load_chain
from tests.formats.samples import CHAINS, WEATHER, dense, save_model

NAMES = ["rain", "light snow", "sun"]


@pytest.mark.parametrize("head", ["", "# Transitions (DTMC)\n"])
def test_the_row_form(write, head):
    assert dense(load_chain(write("c.tra", head + CHAINS["rows.tra"]))).tolist() == WEATHER.tolist()


def test_the_row_form_with_an_empty_row_and_fractions(write):
    assert dense(load_chain(write("c.tra", "2 2\n0\n1 1/4:0 3/4:1\n"))).tolist() == [[0, 0], [0.25, 0.75]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.3:1", "0.3:7", "line 4: 7 is not among the states"),
        ("0.3:1", "0.3", 'line 4: expected probability:target, but found "0.3"'),
        ("0.1:0", "x:0", 'line 3: "x" is not a number'),
        ("0.1:0", "0.5:0", "line 3: the row of state 1 totals 1.4"),
        (" 0.5:2", "", "line 4: the header promises 8 links"),
    ],
)
def test_faults_in_the_row_form(write, old, new, message):
    with pytest.raises(MclError, match=message):
        load_chain(write("c.tra", CHAINS["rows.tra"].replace(old, new)))


@pytest.mark.parametrize(
    ("start", "lines"),
    [
        (Start(np.array([1]), np.ones(1)), "0: 2\n1: 0\n"),
        (Start(np.array([0, 1]), np.full(2, 0.5)), "0: 0 2\n1: 0\n2: 0\n"),
        (None, "0: 0 2\n1: 0\n2: 0\n"),
    ],
)
def test_saved_files_have_no_comment_and_an_initial_state(tmp_path, start, lines):
    save_model(Chain(WEATHER, NAMES, labels={"wet": np.arange(3) == 0}, start=start), "c", tmp_path / "c.tra")
    assert (tmp_path / "c.tra").read_text() == CHAINS["prism.tra"]
    assert (tmp_path / "c.lab").read_text() == '0="init" 1="deadlock" 2="wet"\n' + lines
    graph = load_chain(tmp_path / "c.tra")
    assert list(graph.states) == NAMES
    assert (graph.start is not None) == ("init" in graph.labels) == (lines.count(" 0") == 1)


def test_names_of_other_transitions_are_refused_with_ways_out(tmp_path, write):
    save_model(Chain(WEATHER, NAMES), "c", tmp_path / "c.tra")
    path, names = write("c.tra", "3 3\n0 1 1\n1 2 1\n2 0 1\n"), tmp_path / "c.tra.names"
    with pytest.raises(MclError, match=r"c\.tra\.names, line 1: these names were saved for other") as caught:
        load_chain(path)
    names.write_text("\n".join([caught.value.help.rpartition(": ")[2], *names.read_text().splitlines()[1:]]))
    assert list(load_chain(path).states) == NAMES
    names.unlink()
    assert list(load_chain(path).states) == ["0", "1", "2"]


@pytest.mark.parametrize("name", ["c.tra", "c.tra.gz"])
def test_the_same_transitions_saved_again_lose_the_old_names(tmp_path, name):
    save_model(Chain(WEATHER, NAMES), "c", tmp_path / "c.tra")
    save_model(Chain(WEATHER, range(3)), "c", tmp_path / name)
    assert list(load_chain(tmp_path / name).states) == ["0", "1", "2"]


def test_names_survive_other_line_ends(tmp_path):
    save_model(Chain(WEATHER, NAMES), "c", tmp_path / "c.tra")
    for file in tmp_path.iterdir():
        file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    assert list(load_chain(tmp_path / "c.tra").states) == NAMES


def test_names_at_the_head_as_version_0_1_0_saved_them(write):
    write("c.lab", '0="init" 1="deadlock" 2="wet"\n0: 2\n1: 0\n')
    graph = load_chain(write("c.tra", "".join(f'# state "{name}"\n' for name in NAMES) + CHAINS["prism.tra"]))
    assert list(graph.states) == NAMES and dense(graph).tolist() == WEATHER.tolist()
    assert graph.start.states.tolist() == [1] and graph.labels["wet"].tolist() == [True, False, False]
