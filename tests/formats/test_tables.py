from fractions import Fraction

import numpy as np
import pytest

from mcl.errors import MclError
from tests.formats.readers import load_chain, load_column
from tests.formats.samples import CHAINS, WEATHER, dense, weights

TWO = [[0.25, 0.75], [0.1, 0.9]]


@pytest.mark.parametrize("name", CHAINS)
def test_every_format_gives_the_same_chain(write, name):
    np.testing.assert_allclose(dense(load_chain(write(name, CHAINS[name]))), WEATHER)


@pytest.mark.parametrize(
    ("text", "states"),
    [
        ("0.25,0.75\n0.1,0.9", "1 2"),
        ("  0.25   0.75\n  0.1    0.9\n", "1 2"),
        ("0,25 0,75\n0,1 0,9\n", "1 2"),
        ("0,25;0,75\n0,1;0,9\n", "1 2"),
        ("Weather, in the north\n0,25;0,75\n0,1;0,9\n", "1 2"),
        ("1/4,3/4,\n1/10,9/10,\n", "1 2"),
        ("a,b\n0.25,0.75\n0.1,0.9\n", "a b"),
        ("0,1\n0.25,0.75\n0.1,0.9\n", "0 1"),
        ("a,0.25,0.75\nb,0.1,0.9\n", "a b"),
        ("5,0.25,0.75\n7,0.1,0.9\n", "5 7"),
        (",5,7\n7,0.1,0.9\n5,0.25,0.75\n", "5 7"),
        (",a,b\nB,10,90\nA,25,75\n", "a b"),
        ('"a" "b"\n"a" 0.25 0.75\n"b" 0.1 0.9\n', "a b"),
        ("\ufeffsep=;\r\n;a;b\r\na;25 %;75 %\r\nb;10 %;90 %\r\n", "a b"),
        (',a,b\na,"0,25","0,75"\nb,"0,1","0,9"\n', "a b"),
        ("Title,,,\nPrinted today, by us\n,,,\n,,a,b\n,a,0.25,0.75\n,,,\n,b,0.1,0.9\n\nSource: invented\n", "a b"),
        ("from,a,b,Total\na,25,75,100\nb,10,90,100\nTotal,35,165,200\n", "a b"),
        ("from\\to\t a \t b\n a\t0.25\t0.75\n b\t0.1\t0.9\n", "a b"),
        ("a,a,0.25\na,b,0.75\nb,a,0.1\nb,b,0.9\n", "a b"),
        ("0,0,0.25\n0,1,0.75\n1,0,0.1\n1,1,0.9\n", "0 1"),
        ("x,y,z\na,a,0.25\na,b,0.75\nb,a,0.1\nb,b,0.9\n", "a b"),
        (",P,To,From,note\n0,0.25,a,a,\n1,0.75,b,a,\n2,0.1,a,b,ok\n3,0.9,b,b,\n", "a b"),
    ],
)
def test_layouts(write, text, states):
    graph = load_chain(write("m.csv", text))
    assert list(graph.states) == states.split()
    np.testing.assert_allclose(dense(graph), TWO)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",1\n1,\n", {("1", "2"): 1, ("2", "1"): 1}),
        (",1,\n,,1\n,,1\n", {("1", "2"): 1, ("2", "3"): 1, ("3", "3"): 1}),
        ("1,2,1\n2,1,1\n", {("1", "2"): 1, ("2", "1"): 1}),
        ("a,b,1\nb,c,1\nc,a,1\n", {("a", "b"): 1, ("b", "c"): 1, ("c", "a"): 1}),
        (",A,D\nA,0.94,6%\n", {("A", "A"): 0.94, ("A", "D"): 0.06}),
        (",A,D\nA,-,1\nD,,\n", {("A", "D"): 1}),
    ],
)
def test_empty_cells_and_rows(write, text, expected):
    assert weights(load_chain(write("m.csv", text))) == expected


def test_states_that_print_back_as_numbers_are_numbers(write):
    graph = load_chain(write("m.csv", "from,to,probability\n-1,0.5,1\n0.5,007,1\n007,1.0,1\n1.0,-1,1\n"))
    assert graph.states.variables[0].values == [-1, Fraction(1, 2), "007", "1.0"]


def test_fractions_keep_their_exact_proportions(write):
    graph = load_chain(write("m.csv", "1/7,6/7\n0.1,0.9\n"))
    assert graph.rows.data.tolist() == [10, 60, 7, 63]


def test_options(write):
    np.testing.assert_allclose(dense(load_chain(write("m.csv", ".25,.1\n.75,.9\n"), transpose=True)), TWO)
    np.testing.assert_allclose(dense(load_chain(write("m.csv", ",1,2\n1,1,3\n2,2,18\n"), normalize=True)), TWO)
    assert load_chain(write("m.csv", ",año\naño,1\n".encode("cp1252")), encoding="cp1252").states[0] == "año"


@pytest.mark.parametrize("row", ["0.33,0.33,0.33", "0.13,0.88,0", "0.6667,0.3332,0.00005123", "0.891,0.0963,0.0126"])
def test_rounding_that_the_digits_explain(write, notes, row):
    load_chain(write("m.csv", f"{row}\n0,1,0\n0,0,1\n"))
    assert len(notes) == 1
    assert "the row of state 1 totalled" in notes[0]


@pytest.mark.parametrize("row", ["0.330,0.330,0.330", "0.3,0.3,0.3", "0.501,0.49,0", "33.0%,33.0%,33.0%", "1.01,0,0"])
def test_a_miss_that_the_digits_do_not_explain(write, row):
    with pytest.raises(MclError, match=r"line 1: the row of state 1 totals .*normalize=true"):
        load_chain(write("m.csv", f"{row}\n0,1,0\n0,0,1\n"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,1,3\nsnu,1,1\n", 'line 3: no column is labelled "snu"'),
        (",a,b\na,1,3\na,1,1\n", 'line 3: two rows are labelled "a"'),
        (",a,a\na,1,3\nb,1,1\n", 'line 1: two columns are labelled "a"'),
        ("Title\n\n,a,b\na,1,n/a\nb,1,1\n", 'line 4: "n/a" is not a number'),
        (",a,b\na,x,y\nb,1,1\n", 'line 2: "x" is not a number'),
        ("from,to,n\na,a,NaN\na,b,1\nb,a,1\n", 'line 2: "NaN" is not a number'),
        ("x,y,z\na,a,?\na,b,1\nb,a,1\nb,b,1\n", 'line 2: "?" is not a number'),
        ("a,a,?\na,b,1\nb,a,1\nb,b,1\n", 'line 1: "?" is not a number'),
        ("from,to,n\na,b,0,5\nb,a,1\n", "line 2: this row has more cells than the header"),
        (",a,b\na,1,-3\nb,1,1\n", "line 2: -3 is negative"),
        (",a,b\na,1,1e-400\nb,1,1\n", "line 2: 1e-400 is too small"),
        (",a,b\na,1,3\nb,1\n", "line 3: this row has 2 cells, but line 1 has 3"),
        (";a;b\na;1.250;3\nb;1;1\n", "line 2: 1.250 could be 1250 or 1.250"),
        (',a,b\na,"1,3\nb,1,1\n', "line 2: a quote is never closed"),
        (",1,2\n1,,3\n2,3,\n", "line 1: the first row and column could be labels, or weights"),
        ("0.2,0.3,0.4,0.1\n0.4,0.3,0.2,0.1\n0.1,0.1,0.4,0.4\n", "3 rows and 4 columns of numbers"),
        (",año\naño,1\n".encode("cp1252"), "line 1: the text is not UTF-8"),
        ("", "the file holds no data"),
    ],
)
def test_faults_that_normalize_does_not_hide(write, text, message):
    with pytest.raises(MclError) as caught:
        load_chain(write("m.csv", text), normalize=True)
    assert message in caught.value.message


def test_the_help_says_which_way_to_transpose(write):
    with pytest.raises(MclError, match="so add transpose=true"):
        load_chain(write("m.csv", ".25,.1\n.75,.9\n"))
    with pytest.raises(MclError, match="so leave out transpose=true"):
        load_chain(write("m.csv", ".25,.75\n.1,.9\n"), transpose=True)


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("age,lx,qx\n60,100,0.01\n61,99,2%\n62,97,\n", "qx"),
        ("Tabla de vida;;\n\nEdad;QX;\n60;0,01;\n61;0,02;\n", "qx"),
        (",age,qx\n0,60,0.01\n1,61,0.02\n", "qx"),
        ("age,qx\n60,0.01\n61,0.02\n", None),
        ("60,0.01\n61,0.02\n", None),
    ],
)
def test_a_column_is_exact(write, text, column):
    assert load_column(write("t.csv", text), column) == {60: Fraction(1, 100), 61: Fraction(1, 50)}


@pytest.mark.parametrize(
    ("text", "column", "message"),
    [
        ("age,qx\n60,1\n60,2\n", "qx", 'line 3: the key "60" comes twice'),
        ("age,qx\n60,1\n", "qy", "line 1: there is no column qy"),
        ("age,qx,lx\n60,1,2\n", None, "line 1: it is not clear which column to read"),
        ("age,qx\n60,0,01\n", "qx", "line 2: this row has 3 cells, but the header has 2"),
        ("age,qx\n60,1\n61,n/a\n62,3\n", "qx", 'line 3: "n/a" is not a number'),
    ],
)
def test_faults_in_a_column(write, text, column, message):
    with pytest.raises(MclError, match=message):
        load_column(write("t.csv", text), column)


@pytest.mark.parametrize(("right", "below"), [("Row total", "Column total"), ("Summe", "Summe")])
def test_totals_under_other_headings_are_dropped(write, right, below):
    path = write("m.csv", f",a,b,{right}\na,1,3,4\nb,1,9,10\n{below},2,12,14\n")
    np.testing.assert_allclose(dense(load_chain(path, normalize=True)), TWO)


def test_a_pivot_table_of_row_percentages_loads(write):
    text = "Row Labels,a,b,Grand Total\na,25%,75%,100%\nb,10%,90%,100%\nGrand Total,14.29%,85.71%,100%\n"
    np.testing.assert_allclose(dense(load_chain(write("m.csv", text))), TWO)


def test_totals_under_an_unknown_heading_do_not_become_a_state(write):
    with pytest.raises(MclError, match="could be a state, or the totals"):
        load_chain(write("m.csv", ",a,b,Razem\na,1,3,4\nb,1,9,10\nRazem,2,12,14\n"), normalize=True)


@pytest.mark.parametrize("amount", ["$12.50", "12 €", "1,200,000"])
def test_formatted_amounts_are_not_read_as_text(write, amount):
    with pytest.raises(MclError, match=r"line 2: .* is not a number"):
        load_column(write("p.csv", f'plan,price\npro,"{amount}"\n'), "price")


def test_a_miss_that_no_answer_shows_gets_no_note(write, notes):
    graph = load_chain(write("m.csv", "0.3333332,0.6666664\n0.5,0.5\n"))
    assert not notes
    np.testing.assert_allclose(dense(graph)[0], [1 / 3, 2 / 3], rtol=1e-12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("to\\from,a,b\na,3,2\nb,1,2\n", "transpose=true"), (",a,b\na,90%,10\nb,50%,50%\n", "10 or 10%")],
)
def test_counts_that_could_be_read_in_two_ways_are_refused(write, text, cause):
    with pytest.raises(MclError, match=cause):
        load_chain(write("counts.csv", text), normalize=True)


@pytest.mark.parametrize(
    "table", ["0.99,0\n0.5,0.5", "99,0\n50,50", "0,0.9999999\n0.5,0.5", "from,to,p\n1,1,0.99\n2,1,1"]
)
def test_scaling_never_makes_a_transition_certain(write, table):
    with pytest.raises(MclError, match=r"state 1 totals (0\.)?99.*certain") as caught:
        load_chain(write("m.csv", table + "\n"))
    assert "normalize" not in caught.value.help
