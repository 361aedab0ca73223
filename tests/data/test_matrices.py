"""A matrix that pandas, polars, numpy, openpyxl or R writes at its defaults reads back as the same chain."""

from collections import Counter

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import mcl
from mcl.errors import MclError
from tests.data.writers import declared, moves, r_text, resaved, shares

LABELS = {
    "two words": ["up", "down"],
    "words": ["sun", "rain", "snow"],
    "from zero": [0, 1],
    "three from zero": [0, 1, 2],
    "from one": [1, 2, 3],
    "falling": [30, 20, 10, 5],
    "mixed": ["1", "2", "3", "D"],
}


@pytest.fixture(params=LABELS)
def log(request):
    """Observed moves, in which every pair occurs."""
    labels = LABELS[request.param]
    rng = np.random.default_rng(len(request.param))
    pairs = [(a, b) for a in labels for b in labels for _ in range(rng.integers(1, 9))]
    return pd.DataFrame(pairs, columns=["from", "to"]).sample(frac=1, random_state=1, ignore_index=True)


def truth(log):
    return pytest.approx(shares(Counter(zip(log["from"], log["to"], strict=True))))


def matrix(log):
    order = list(log["from"].unique())
    return (
        pd.crosstab(log["from"], log["to"], normalize="index").loc[order, order].rename_axis(index=None, columns=None)
    )


def crosstab(log, **options):
    return pd.crosstab(log["from"], log["to"], **options)


PANDAS = {
    "matrix": (matrix, ""),
    "percent": (lambda log: matrix(log) * 100, ""),
    "crosstab": (crosstab, "normalize=true"),
    "unnamed crosstab": (lambda log: pd.crosstab(log["from"].to_numpy(), log["to"].to_numpy()), "normalize=true"),
    "margins": (lambda log: crosstab(log, margins=True), "normalize=true"),
    "shares with a margin": (lambda log: crosstab(log, margins=True, normalize="index"), ""),
    "joint shares": (lambda log: crosstab(log, margins=True, normalize="all"), "normalize=true"),
    "by columns": (
        lambda log: pd.crosstab(log["to"], log["from"], margins=True, normalize="columns"),
        "transpose=true",
    ),
    "index as a column": (lambda log: crosstab(log).reset_index(), "normalize=true"),
    "stacked": (lambda log: matrix(log).stack(), ""),
    "stacked counts": (lambda log: crosstab(log).stack(), "normalize=true"),
    "stacked and reset": (lambda log: matrix(log).stack().reset_index(), ""),
    "value_counts": (lambda log: log.value_counts(), "normalize=true"),
    "sizes, to first": (lambda log: log.groupby(["to", "from"]).size(), "normalize=true"),
    "melted": (lambda log: crosstab(log).reset_index().melt("from"), "normalize=true"),
    "log": (
        lambda log: log.assign(id=log.index + 100, year=2020 + log.index % 3)[["id", "to", "year", "from"]],
        "normalize=true",
    ),
}


@pytest.mark.parametrize("form", PANDAS)
def test_pandas(log, form, tmp_path):
    make, options = PANDAS[form]
    table = make(log)
    assert moves(f"chain c = load t {options}", t=table) == truth(log)
    assert moves(f"chain c = t {options}", t=table) == truth(log)
    table.to_csv(tmp_path / "t.csv")
    table.to_excel(tmp_path / "t.xlsx")
    for path in [*resaved(tmp_path / "t.csv"), tmp_path / "t.xlsx"]:
        assert moves(f'chain c = load "{path}" {options}') == truth(log), path.name
    for options_of_pandas in ({}, {"index_col": 0}):
        again = pd.read_csv(tmp_path / "t.csv", **options_of_pandas)
        assert moves(f"chain c = load t {options}", t=again) == truth(log)


@pytest.mark.parametrize("form", ["pivot", "groups", "log"])
def test_polars(log, form, tmp_path):
    table = pl.DataFrame(log.to_dict("list"))
    if form != "log":
        table = table.group_by("from", "to", maintain_order=True).len()
    if form == "pivot":
        table = table.pivot("to", index="from", values="len")
    assert moves("chain c = load t normalize=true", t=table) == truth(log)
    table.write_csv(tmp_path / "t.csv")
    for path in resaved(tmp_path / "t.csv"):
        assert moves(f'chain c = load "{path}" normalize=true') == truth(log), path.name


@pytest.mark.parametrize("separator", [",", " ", "\t"])
def test_r(log, separator, tmp_path):
    table, path = matrix(log), tmp_path / "t.csv"
    names, rows = list(map(str, table.index)), table.to_numpy().tolist()
    made_up = [f"V{n + 1}" for n in range(len(names))]
    path.write_text(r_text(names, [[a, *row] for a, row in zip(names, rows, strict=True)], separator))
    assert moves(f'chain c = load "{path}"') == truth(log)
    path.write_text(r_text(made_up, [[n + 1, *row] for n, row in enumerate(rows)], separator))
    chain, _ = declared(f'chain c = load "{path}"')
    assert list(chain.states) == made_up
    np.testing.assert_allclose(chain.matrix.toarray(), rows)


@pytest.mark.parametrize("delimiter", [" ", ","])
@pytest.mark.parametrize("header", ["", "Transition matrix", "Made in 2024, by hand\nrows total 1.", "labels"])
def test_numpy(log, delimiter, header, tmp_path):
    table = matrix(log)
    names = list(map(str, table.index if header == "labels" else range(1, len(table) + 1)))
    np.savetxt(tmp_path / "t.txt", table, delimiter=delimiter, header=header.replace("labels", delimiter.join(names)))
    chain, _ = declared(f'chain c = load "{tmp_path / "t.txt"}"')
    assert list(chain.states) == names
    np.testing.assert_allclose(chain.matrix.toarray(), table)


@pytest.mark.parametrize("labels", [[1, 2, 3, 4], [0, 1, 2, 3], ["new", "active", "idle", "gone"]])
@pytest.mark.parametrize("margins", [False, True])
@pytest.mark.parametrize("is_entered", [False, True])
def test_a_crosstab_lacks_the_rows_and_columns_that_nothing_fills(labels, margins, is_entered, tmp_path):
    pairs = [(0, 1), (0, 1), (0, 2), (1, 1), (1, 2), (1, 3), (2, 1), (2, 3), (2, 3), *[(1, 0)] * is_entered]
    log = pd.DataFrame([(labels[a], labels[b]) for a, b in pairs], columns=["from", "to"])
    expected = shares(Counter(zip(log["from"], log["to"], strict=True))) | {(str(labels[3]),) * 2: 1}
    crosstab(log, margins=margins).to_csv(tmp_path / "t.csv")
    for path in resaved(tmp_path / "t.csv"):
        found = moves(f'chain c = load "{path}" normalize=true {{ absorbing {labels[3]} }}')
        assert found == pytest.approx(expected), path.name


def test_a_shifted_column_comes_out_in_floats(tmp_path):
    states = pd.Series([1, 1, 2, 1, 2, 2, 2, 1], name="from")
    log = pd.concat([states, states.shift(-1).rename("to")], axis=1).dropna()
    for table in (log, crosstab(log)):
        table.to_csv(tmp_path / "t.csv")
        assert moves(f'chain c = load "{tmp_path / "t.csv"}" normalize=true') == truth(log.astype(int))


def test_row_numbers_that_are_also_states_are_refused():
    with pytest.raises(MclError, match="could number the rows, or name their states"):
        declared("chain c = t", t=pd.DataFrame(np.full((3, 3), 1 / 3), columns=[1, 2, 3]))


def test_the_labels_of_a_series_are_matched():
    session = mcl.Session()
    session["P"] = pd.DataFrame([[0.4, 0.6], [0.9, 0.1]], index=["down", "up"], columns=["up", "down"])
    session["s"] = pd.Series({"down": 1, "up": 0})
    session["cost"] = pd.Series({"down": 10.0, "up": np.nan})
    session.run("chain c = P { start s; reward r = cost }")
    assert session.eval("prob -> down in 1").value == pytest.approx(0.6)
    assert session.eval("expect r in 1").value == pytest.approx(6)
    assert session.eval("prob t -> down in 1", t=pd.Series([1, 0])).value == pytest.approx(0.1)
    assert session.eval("prob t -> down in 1", t=pl.Series([0.0, 1.0])).value == pytest.approx(0.6)
    assert session["P"].shape == (2, 2)


def test_an_answer_goes_back_in_as_a_matrix():
    session = mcl.Session()
    session.run("chain c = [[0.5, 0.5], [0.1, 0.9]] { states b, a }")
    session["P"] = session.eval("prob * -> * in 2").to_pandas()
    assert session.eval("chain d = P; prob a -> b in 1").value == pytest.approx(0.14)


def test_sheets(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Rates 2024")
    for row in ([None, "a", "b"], ["a", 0.5, 0.5], ["b", 0.25, 0.75]):
        sheet.append(row)
    book.save(path := tmp_path / "t.xlsx")
    assert moves(f'chain c = load "{path}" sheet="rates 2024"')["b", "a"] == 0.25
    for options, message in [("", 'which sheet.*"Sheet" or "Rates 2024"'), ("sheet=x", "there is no sheet x")]:
        with pytest.raises(MclError, match=message):
            declared(f'chain c = load "{path}" {options}')
    for cell, message in [("=1-B3", "row 3: the formula in column C has never"), ("#REF!", 'row 3: "#REF!" is not a')]:
        sheet["C3"] = cell
        book.save(path)
        with pytest.raises(MclError, match=message):
            declared(f'chain c = load "{path}" sheet="Rates 2024" normalize=true')


@pytest.mark.parametrize(
    "text",
    [
        "Year,Age,Total\n2015,60,0.01\n2015,61,0.02\n",
        "Total;age\n0,01;60\n0,02;61\n",
        '"Total" "Age"\n"7" 0.01 60\n"9" 0.02 61\n',
    ],
)
def test_the_key_of_a_map(text, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    assert mcl.run(f'let q = load "{path}" column=Total key=Age; q[61]')[0].value == 0.02
    with pytest.raises(MclError, match="key="):
        mcl.run(f'let q = load "{path}" column=Total')


MOVES = {("A", "A"): 9, ("A", "B"): 1, ("B", "A"): 3, ("B", "B"): 7}


@pytest.mark.parametrize(
    "header",
    [
        *("state,prev_state", "next_state,state", "state,from", "new_rating,old_rating", "end,start", "after,before"),
        *(
            "rating,rating_lag",
            "rating_2021,rating_2020",
            "End station,Start station",
            "ToNodeId,FromNodeId",
            "next,current",
            "a,de",
        ),
    ],
)
def test_links_whose_target_comes_first(header, tmp_path):
    (path := tmp_path / "t.csv").write_text(
        f"id,{header},count\n" + "".join(f"{n},{b},{a},{n}\n" for (a, b), n in MOVES.items())
    )
    assert moves(f'chain c = load "{path}" normalize=true') == moves(f'chain c = walk "{path}"') == shares(MOVES)


@pytest.mark.parametrize(
    "text",
    [
        ",n,n\nto,A,B\nfrom,,\nA,9,1\nB,3,7\n",
        "to    A  B\nfrom\nA     9  1\nB     3  7\n",
        ",[-> A],[-> B]\n[A ->],9,1\n[B ->],3,7\n",
        ",A,B\nA,9,1\nB,3,7\nSource: invented\n",
    ],
)
def test_other_dress(text, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    assert moves(f'chain c = load "{path}" normalize=true') == shares(MOVES)


def test_states_may_be_named_like_the_ends_of_a_link(tmp_path):
    (path := tmp_path / "t.csv").write_text("start,middle,end\n1,1,2\n1,2,1\n3,1,1\n")
    assert list(declared(f'chain c = load "{path}" normalize=true')[0].states) == ["start", "middle", "end"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.0,2.0,3.0\n1,2,0\n1,0,1\n", "could name the states, or hold weights"),
        ("1,2,3\n0.8,0.1,0.1\n0.2,0.5,0.3\n", "could name the states, or hold weights"),
        ("Rating,Issuers,A,B,D\nA,120,90,9,1\nB,80,5,85,10\n", "could be a state, or the size"),
        ("\tA\tB\nA\t1.250\t30\nB\t20\t2.100\n", "could be 1250 or 1.250"),
        ("next_state,A,B\nA,9,3\nB,1,7\n", "transpose=true"),
    ],
)
def test_two_readings_of_counts(text, message, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    with pytest.raises(MclError, match=message):
        declared(f'chain c = load "{path}" normalize=true')


def test_the_names_of_a_crosstab_say_which_way_round_it_is():
    log = pd.DataFrame([pair for pair, n in MOVES.items() for _ in range(n)], columns=["prev_state", "state"])
    table = pd.crosstab(log.state, log.prev_state)
    with pytest.raises(MclError, match="transpose=true"):
        declared("chain c = t normalize=true", t=table)
    assert moves("chain c = t normalize=true transpose=true", t=table) == shares(MOVES)


@pytest.mark.parametrize("seed", range(6))
def test_small_tables_of_counts_with_number_labels_are_right_or_refused(seed, tmp_path):
    """Counts, labels and row numbers are all small integers here, so each could be taken for another."""
    rng, path, refused = np.random.default_rng(seed), tmp_path / "t.csv", 0
    for _ in range(100):
        size = int(rng.integers(2, 6))
        labels = (np.arange(size) + rng.integers(2) if rng.random() < 0.7 else rng.permutation(9)[:size]).tolist()
        table = pd.DataFrame(rng.integers(1, 9, (size, size)), labels, labels)
        expected = shares(table.stack().to_dict())
        match rng.integers(5):
            case 0:
                table.to_csv(path)
            case 1:
                table.rename_axis("from").sample(frac=1, random_state=rng).to_csv(path)
            case 2:
                table.rename_axis("state").reset_index().to_csv(path)
            case 3:
                table.stack().to_csv(path)
            case _ if size != 3:  # Four rows of three numbers may be links.
                table.to_csv(path, index=False)
            case _:
                continue
        try:
            assert moves(f'chain c = load "{path}" normalize=true') == pytest.approx(expected), path.read_text()
        except MclError:
            refused += 1
    assert refused <= 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("# weather report\n0.9,0.1\n0.5,0.5\n", {("1", "1"): 9, ("1", "2"): 1, ("2", "1"): 1, ("2", "2"): 1}),
        ("# credit ratings 2020\n,a,b\na,0,1\nb,1,0\n", {("a", "b"): 1, ("b", "a"): 1}),
        ("a,b,c\na,,1,\nb,1,,\nc,1,,\n", {("a", "b"): 1, ("b", "a"): 1, ("c", "a"): 1}),
    ],
)
def test_what_is_no_label(text, expected, tmp_path):
    (path := tmp_path / "t.csv").write_text(text)
    assert moves(f'chain c = load "{path}"') == shares(expected)


@pytest.mark.parametrize("size", [12, 210])
def test_awkward_names_are_saved_and_read_back(size, tmp_path):
    names = ["from", "to", "Total", "All", "Unnamed: 0", "NA", "# x", "1.0", "1", "A", "a", "#REF!"]
    for turn in range(len(names)):
        states = [*names[turn:], *names[:turn], *(f"s{n}" for n in range(size - len(names)))]
        chain = mcl.Chain((np.eye(size) + np.roll(np.eye(size), 1, axis=1)) / 2, states)
        again, _ = declared(f'save t to "{tmp_path / "t.csv"}"; chain c = load "{tmp_path / "t.csv"}"', t=chain)
        assert list(again.states) == states
        assert (again.matrix != chain.matrix).nnz == 0
