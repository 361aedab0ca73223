from collections import Counter

import numpy as np
import pytest
from scipy import io, sparse

from mcl.core.states import States
from mcl.errors import LimitError, MclError
from mcl.formats.chains.links import Links
from tests.formats.readers import load_chain, load_graph
from tests.formats.samples import CHAINS, WEATHER, dense, saved, weights


@pytest.mark.parametrize(
    "text",
    [
        "30 10\n10 20\n10 30\n",
        "# a graph\r\n30\t10\r\n\r\n10\t20 # back\r\n% more\r\n10\t30",
        " 30   10 \n10\t20\n10 30 1\n",
        "30, 10\n10, 20\n10, 30\n",
        "source,target\n30,10\n10,20\n10,30\n",
        "To;From\n10;30\n20;10\n30;10\n",
        "My small graph\nfollower followed\n30 10\n10 20\n10 30\n",
        "30 10 1,0\n10 20 0,5\n10 20 0,5\n10 30 1\n20 10 0\n",
        "30 10 1.0\n10 20 0.5\n10 20 5e-01\n10 30 1\n20 10 0\n",
    ],
)
def test_edge_lists(write, text):
    graph = load_graph(write("g.txt", text))
    assert list(graph.states) == ["10", "20", "30"]
    assert weights(graph) == {("30", "10"): 1, ("10", "20"): 1, ("10", "30"): 1}


@pytest.mark.parametrize(
    "names", [("007", "7"), ("1.5", "1"), (str(2**70), str(2**70 + 1)), ("a/#b", "é"), ("-1", "9" * 18)]
)
@pytest.mark.parametrize("weight", ["", " 1.0"])
def test_ids_of_any_size_and_names_stay_apart(write, names, weight):
    a, b = names
    assert weights(load_graph(write("g.txt", f"{a} {b}{weight}\n{b} {a}{weight}\n"))) == {(a, b): 1, (b, a): 1}


def test_undirected_doubles_every_link_but_a_loop(write):
    graph = load_graph(write("g.csv", "New York,b,2\nb,b,3\n"), undirected=True)
    assert weights(graph) == {("New York", "b"): 2, ("b", "New York"): 2, ("b", "b"): 3}


def test_a_list_of_several_chunks(write):
    edges = [(str(a), str(b)) for a, b in np.random.default_rng(1).integers(10**6, 10**6 + 99, (90_000, 2)).tolist()]
    assert weights(load_graph(write("g.txt", "\n".join(map(" ".join, edges))))) == Counter(edges)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("g.txt", "# x\n1 2\n2\n", "line 3: an edge is a source, a target and perhaps a weight"),
        ("g.txt", "1 2 1\n2 1 -1\n", "line 2: -1 is negative"),
        ("g.txt", "1 2 1\n2 1 1e-999\n", "line 2: 1e-999 is too small"),
        ("g.txt", "1 2 1\n2 1 nan\n", 'line 2: "nan" is not a number'),
        ("g.csv", "follower,followed\na,b\nb,a\n", "could be a heading or an edge"),
        ("g.mtx", CHAINS["weather.mtx"].replace("3 3 8", "3 3 9"), "promises 9 links, but the file has 8"),
        ("g.mtx", CHAINS["weather.mtx"].replace("2 1 0.1", "0 1 0.1"), "line 7: 0 is not among the states, 1 to 3"),
        ("g.mtx", CHAINS["weather.mtx"].replace("real", "complex"), '"complex" cannot hold'),
        ("g.tra", "3 4 8\n0 0 1 1\n", "line 1: expected dtmc, or the numbers of states and transitions"),
        ("g.tra", "# Transitions (CTMC)\n" + CHAINS["prism.tra"], "the model's type is CTMC"),
        ("g.npy", saved(np.save, np.array([[None]])), "holds Python objects"),
        ("g.npy", saved(np.save, np.ones((2, 3))), "square matrix"),
        ("g.npy", CHAINS["weather.npy"].replace(b"(3, 3), }      ", b"(9999, 9999), }"), "does not fit"),
        ("g.npz", saved(np.savez, a=WEATHER, b=WEATHER), "holds a and b"),
        ("g.xlsx", "PK", "is not a workbook"),
    ],
)
def test_faults(write, name, text, message):
    with pytest.raises(MclError, match=message):
        load_graph(write(name, text))


def test_a_header_cannot_fill_the_memory(write):
    with pytest.raises(LimitError, match="states"):
        load_chain(write("g.tra", "99999999999 1\n0 0 1\n"))


@pytest.mark.parametrize("symmetry", ["general", "symmetric"])
@pytest.mark.parametrize("form", [np.array, sparse.coo_array])
def test_matrix_market_as_scipy_writes_it(write, symmetry, form):
    matrix = WEATHER + WEATHER.T if symmetry == "symmetric" else WEATHER
    graph = load_graph(write("g.mtx", saved(io.mmwrite, form(matrix), symmetry=symmetry)))
    np.testing.assert_allclose(dense(graph), matrix / matrix.sum(axis=1, keepdims=True))


@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, sparse.coo_array])
def test_sparse_archives(write, form):
    graph = load_chain(write("g.npz", saved(sparse.save_npz, form(WEATHER.astype(np.float32)))))
    np.testing.assert_allclose(dense(graph), WEATHER, rtol=1e-6)


@pytest.mark.parametrize(
    "labels",
    [
        '# Labels\n0="init" 1="deadlock" 2="wet"\n0: 2\n1: 0\n2: 2\n',
        "#DECLARATION\ninit wet\n#END\n0 wet\n1 init\n2 wet\n",
    ],
)
def test_labels_beside_the_transitions(write, labels):
    write("g.lab", labels)
    graph = load_chain(write("g.tra", CHAINS["prism.tra"].replace("0.9", "9/10 action")))
    assert {name: mask.tolist() for name, mask in graph.labels.items()} == {"init": [0, 1, 0], "wet": [1, 0, 1]}
    assert graph.start.states.tolist() == [1]


def test_a_hash_inside_a_name_starts_no_comment(write):
    graph = load_graph(write("g.csv", '#from,to\nfrom,to\n# rooms\nhall,Room # 1\nhall,Room # 2\n"#3",hall\n'))
    assert set(graph.states) == {"hall", "Room # 1", "Room # 2", "#3"}


@pytest.mark.parametrize("text", ["from,to,weight\n#r,py,2\npy,c,1\nc,py,1\n", "py c\n#r #go\nc py\n"])
def test_an_edge_from_a_hashtag_is_not_skipped(write, text):
    with pytest.raises(MclError, match=r"line 2: .* could be a comment or an edge"):
        load_graph(write("g.txt", text))


@pytest.mark.parametrize(
    ("text", "undirected", "said"),
    [
        (
            "1 2\n1 2\n1 2\n2 1\n2 3\n2 3\n",
            False,
            "repeats 2 links with no weight, such as 1 -> 2; every repeat counts",
        ),
        ("a b\nb a\nb c\n", True, "repeats 1 link with no weight, such as a -- b; every repeat counts"),
        ("a b\nb a\nb c\n", False, None),
        ("1 2 1\n1 2 1\n2 1 1\n", False, None),
    ],
)
def test_a_repeated_link_with_no_weight_gets_a_note(write, notes, text, undirected, said):
    load_graph(write("g.txt", text), undirected=undirected)
    assert notes == ([f"g.txt {said}"] if said else [])


@pytest.mark.parametrize("weight", [-0.5, np.nan, np.inf])
def test_no_reader_can_pass_on_a_bad_weight(weight):
    links = Links(States.of("ab"), np.array([0, 0, 1]), np.array([0, 1, 0]), np.array([1, weight, 1]))
    with pytest.raises(MclError, match=f"a weight cannot be {weight}"):
        links.rows()
