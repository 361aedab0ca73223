"""A graph that networkx, pandas, polars, numpy or R writes at its defaults reads back as the same graph."""

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest

from mcl.errors import MclError
from tests.data.writers import declared, moves, r_text, resaved, shares


@pytest.fixture(params=["words", "from zero", "from one"])
def edges(request):
    """Source, target and weight, with a way out of every vertex."""
    names = {"words": list("pqrstu"), "from zero": range(6), "from one": range(1, 7)}[request.param]
    rng = np.random.default_rng(3)
    pairs = [(a, int(b)) for a in rng.permutation(6).tolist() for b in rng.choice(6, 3, replace=False)]
    return [(names[a], names[b], int(rng.integers(1, 9))) for a, b in pairs]


def truth(edges, is_weighted):
    return pytest.approx(shares({(a, b): weight if is_weighted else 1 for a, b, weight in edges}))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("delimiter", [" ", ","])
def test_networkx(edges, is_weighted, delimiter, tmp_path):
    graph, path = nx.DiGraph(), tmp_path / "g.edgelist"
    for a, b, weight in edges:
        graph.add_edge(a, b, **({"colour": "red, or {not}", "weight": np.float64(weight)} if is_weighted else {}))
    for write in (nx.write_edgelist, nx.write_weighted_edgelist):
        write(graph, path, delimiter=delimiter)
        assert moves(f'chain c = walk "{path}"') == truth(edges, is_weighted)
        assert moves(f'chain c = walk "{path}" weight=false') == truth(edges, False)
    for table in (nx.to_pandas_edgelist(graph), nx.to_pandas_adjacency(graph)):
        assert moves("chain c = walk t", t=table) == truth(edges, is_weighted)
        table.to_csv(tmp_path / "t.csv")
        for path in resaved(tmp_path / "t.csv"):
            assert moves(f'chain c = walk "{path}"') == truth(edges, is_weighted), path.name


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("names", [None, ["from", "to", "n"], ["follower", "followed", "weight"], ["V1", "V2", "V3"]])
def test_row_numbers_are_no_vertices(edges, is_weighted, names, tmp_path):
    table = pd.DataFrame(edges, columns=names).iloc[:, : 2 + is_weighted]
    for frame in (table, table.sample(frac=1, random_state=1)):
        assert moves("chain c = walk t", t=frame) == truth(edges, is_weighted)
        frame.to_csv(tmp_path / "t.csv")
        for path in resaved(tmp_path / "t.csv"):
            assert moves(f'chain c = walk "{path}"') == truth(edges, is_weighted), path.name
    for separator in ", \t":
        rows = [[n + 1, *edge[: 2 + is_weighted]] for n, edge in enumerate(edges)]
        (path := tmp_path / "r.txt").write_text(r_text(list(map(str, table.columns)), rows, separator))
        assert moves(f'chain c = walk "{path}"') == truth(edges, is_weighted)


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("names", [None, ["Target", "Source", "Weight"]])
def test_polars(edges, is_weighted, names, tmp_path):
    rows = [(b, a, weight) for a, b, weight in edges] if names else edges
    table = pl.DataFrame(rows, schema=names, orient="row")[:, : 2 + is_weighted]
    assert moves("chain c = walk t", t=table) == truth(edges, is_weighted)
    table.write_csv(tmp_path / "t.csv")
    for path in resaved(tmp_path / "t.csv"):
        assert moves(f'chain c = walk "{path}"') == truth(edges, is_weighted), path.name


@pytest.mark.parametrize("header", ["", "My links", "from to weight", "target,source,n"])
def test_numpy(header, tmp_path):
    edges = [(1, 2, 3), (1, 3, 1), (2, 1, 1), (3, 1, 2), (3, 2, 2)]
    np.savetxt(tmp_path / "t.txt", np.array(edges)[:, [1, 0, 2] if "target" in header else [0, 1, 2]], header=header)
    assert moves(f'chain c = walk "{tmp_path / "t.txt"}"') == truth(edges, True)


PATH = {("1", "2"): 1, ("2", "1"): 0.5, ("2", "3"): 0.5, ("3", "2"): 1}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("% sym unweighted\n% 2 3 3\n1 2\n2 3\n", PATH),
        ("% sym positive\n1 2 1 1217567877\n2 3 3 1217573801\n", PATH | {("2", "1"): 0.25, ("2", "3"): 0.75}),
        ("% asym posweighted\n1\t2\t2000\n2\t1\t2001\n", {("1", "2"): 1, ("2", "1"): 1}),
        ("# Undirected graph: x.txt\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", PATH),
        ("Source,Target,Type,Id,Label,Weight\n1,2,Undirected,0,,1\n2,3,Undirected,1,,1\n", PATH),
        (
            "% bip unweighted\n1 1\n1 2\n",
            {
                ("left_1", "right_1"): 0.5,
                ("left_1", "right_2"): 0.5,
                ("right_1", "left_1"): 1,
                ("right_2", "left_1"): 1,
            },
        ),
        ("from,to\n(id),(id)\n1.0,2\n2,1\n2,3.0\n3,2\n", PATH),
        ('"","V1","V2"\n-,-,-\n"1",1,2\n"2",2,1\n"3",2,3\n"4",3,2\n', PATH),
        (",V1,V2\n1.0,1e+00,2\n2.0,2,1\n3.0,2,3\n4.0,3,2\n", PATH),
        ("id,from,to\n7,1,2\n8,2,1\n9,2,3\n5,3,2\n", PATH),
        ("id,a1,a2\n1,1,2\n2,2,1\n3,2,3\n4,3,2\n", PATH),
        ("from,to,year\n1,2,2001\n2,1,2002\n2,3,2020\n3,2,1999\n", PATH),
        ("date,rating_from,rating_to\n2020-01-01,1,2\n2020-01-01,2,1\n2020-02-01,2,3\n2021-01-01,3,2\n", PATH),
        ("from,to,timestamp\n1,2,1217567877\n2,1,1217567878\n2,3,1317567877\n3,2,1217567877\n", PATH),
    ],
)
def test_dialects(text, expected, tmp_path):
    (path := tmp_path / "out.g").write_text(text)
    assert moves(f'chain c = walk "{path}"') == expected


@pytest.mark.parametrize(
    ("text", "message", "way_out"),
    [
        ("1 2 1217567877\n2 1 1217567878\n2 3 1317567877\n3 2 1217567877\n", "weight.*or its time", "weight=false"),
        ("1 2 2001\n2 1 2002\n2 3 2020\n3 2 1999\n", "weight.*or its time", "weight=false"),
        ("1 2 1\n2 1 2\n2 3 3\n3 2 4\n", "weight.*or its id", "weight=false"),
        ("from,to,time\n1,2,5\n2,1,3\n2,3,4\n3,2,5\n", "weight.*or its time", "weight=false"),
        ("from,to,km,seats\n1,2,5,1\n2,1,3,2\n2,3,4,2\n3,2,5,9\n", '"km" or "seats"', "weight=seats"),
        ("0,1,2\n1,2,1\n2,2,3\n3,3,2\n", "number the rows, or hold the sources", "columns=[V2, V3] weight=false"),
        ("a,b,c,d\n5,1,2,1\n6,2,1,1\n7,2,3,1\n8,3,2,1\n", "are the source and the target", "columns=[b, c] weight=d"),
    ],
)
def test_two_readings_are_refused_and_the_advice_works(text, message, way_out, tmp_path):
    (path := tmp_path / "g.txt").write_text(text)
    with pytest.raises(MclError, match=message) as caught:
        declared(f'chain c = walk "{path}"')
    assert way_out.partition("=")[0] + "=" in caught.value.help
    assert moves(f'chain c = walk "{path}" {way_out}') == PATH


def test_names_that_differ_in_case_need_a_choice(tmp_path):
    (path := tmp_path / "g.csv").write_text("from,to\nann,Bob\nbob,ann\nBob,ann\n")
    with pytest.raises(MclError, match="one name or two"):
        declared(f'chain c = walk "{path}"')
    assert len(declared(f'chain c = walk "{path}" ignore_case=true')[0]) == 2
    assert len(declared(f'chain c = walk "{path}" ignore_case=false')[0]) == 3


def test_totals_are_no_vertex():
    stacked = pd.crosstab(np.array([*"aabba"]), np.array([*"abbaa"]), margins=True).stack()
    for script in ("chain c = walk t", "chain c = load t normalize=true"):
        with pytest.raises(MclError, match='"All" could be a state, or the total'):
            declared(script, t=stacked)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (nx.write_adjlist, "adjacency list"),
        (lambda graph, path: np.savetxt(path, nx.to_numpy_array(graph)), "or a matrix"),
    ],
)
def test_other_forms_of_a_graph_are_not_taken_for_edges(write, message, tmp_path):
    write(nx.DiGraph([(1, 2), (1, 3), (2, 1), (3, 1)]), path := tmp_path / "g.txt")
    with pytest.raises(MclError, match=message):
        declared(f'chain c = walk "{path}"')


def test_an_amount_that_is_not_plain_is_not_left_out(tmp_path):
    (path := tmp_path / "g.csv").write_text("from,to,amount\na,b,$5\nb,a,$7\na,a,$1\n")
    with pytest.raises(MclError, match="is not a number"):
        declared(f'chain c = walk "{path}"')


def test_a_comment_that_only_mentions_undirected_graphs(tmp_path):
    (path := tmp_path / "g.txt").write_text("# Directed graph\n# undirected version is elsewhere\n1 2\n2 3\n3 1\n")
    assert set(moves(f'chain c = walk "{path}"')) == {("1", "2"), ("2", "3"), ("3", "1")}
