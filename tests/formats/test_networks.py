from fractions import Fraction
from itertools import product

import numpy as np
import pytest

from mcl.errors import LimitError, MclError
from mcl.formats.networks.loading import load_evidence, load_network
from tests.formats.samples import GARDEN, GATES, NETWORKS, WET, assert_same_network


@pytest.mark.parametrize("name", sorted(set(NETWORKS) - {"garden.uai"}))
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_every_format_gives_the_same_network(write, name, line_end):
    network = load_network(write(name.upper(), NETWORKS[name].replace("\n", line_end)))
    assert_same_network(network, GARDEN)


@pytest.mark.parametrize("name", ["rows.bif", "garden.net", "garden.xml"])
def test_a_byte_order_mark_is_ignored(write, name):
    assert_same_network(load_network(write(name, "\ufeff" + NETWORKS[name])), GARDEN)


def test_uai_tables_come_in_any_order(write):
    network = load_network(write("garden.uai", NETWORKS["garden.uai"]))
    assert network["2"].parents == ("0", "1")
    assert network["2"].table.tolist() == WET


CHILD_FASTEST = "0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95"
CHILD_SLOWEST = "0.9 0.8 0.7 0.6 0.25 0.05 0.1 0.2 0.3 0.4 0.75 0.95"


def test_uai_scopes_with_the_child_first(write):
    text = NETWORKS["garden.uai"].replace("3 0 1 2", "3 2 0 1")
    network = load_network(write("a.uai", text.replace(CHILD_FASTEST, CHILD_SLOWEST)))
    assert network["2"].parents == ("0", "1")
    assert network["2"].table.tolist() == WET
    with pytest.raises(MclError, match="lists the child first"):
        load_network(write("a.uai", text))


def test_a_table_that_fits_both_orders_is_read_only_if_they_agree(write):
    text = "BAYES 2 3 3 2 1 0 2 1 0 3 1 0 0 9 "
    assert load_network(write("a.uai", text + "0 1 0 1 0 0 0 0 1"))["1"].table[0].tolist() == [0, 1, 0]
    with pytest.raises(MclError, match="lists the child first"):
        load_network(write("a.uai", text + "0 1 0 0 0 1 1 0 0"))


def test_old_xmlbif_in_the_newer_order_must_say_so(write):
    text = NETWORKS["old.xml"].replace(CHILD_SLOWEST, CHILD_FASTEST)
    with pytest.raises(MclError, match=r"line 3: this is XMLBIF from before 0\.3"):
        load_network(write("a.xml", text))
    assert_same_network(load_network(write("a.xml", text.replace("<BIF>", '<BIF VERSION="0.3">'))), GARDEN)


@pytest.mark.parametrize("text", ["2 4 1 7 0", "1\n2 4 1 7 0\n"])
def test_evidence_with_or_without_a_count_of_cases(write, text):
    assert load_evidence(write("case.evid", text)) == [("4", "1"), ("7", "0")]


@pytest.mark.parametrize("text", ["2 4 1 7", "2\n1 4 1\n1 4 0", ""])
def test_evidence_that_is_short_or_holds_several_cases(write, text):
    with pytest.raises(MclError, match=r"case\.evid, line 1"):
        load_evidence(write("case.evid", text))


def test_bif_names_with_signs_and_spaces(write):
    text = """variable Lower O2 { type discrete [3] { <5, >=7.5, Asy/Patch }; }
    variable B { type discrete [2] { very low, (1-2] }; }
    probability (Lower O2 | B) { (very low) 1, 0, 0; ((1-2]) 0, 0.5, 0.5; }
    probability (B) { table 0.5, 0.5; }"""
    network = load_network(write("a.bif", text))
    assert [node.states for node in network] == [("<5", ">=7.5", "Asy/Patch"), ("very low", "(1-2]")]
    assert network["Lower O2"].table.tolist() == [[1, 0, 0], [0, 0.5, 0.5]]


def test_tables_with_the_same_text_follow_their_own_parents(write):
    text = """variable A { type discrete [2] { x, y }; } variable B { type discrete [2] { y, x }; }
    variable C { type discrete [2] { x, y }; }  probability (A) { table 0.5, 0.5; }
    probability (B | A) { (x) 1, 0; (y) 0, 1; } probability (C | B) { (x) 1, 0; (y) 0, 1; }"""
    network = load_network(write("a.bif", text))
    assert network["B"].table.tolist() == network["C"].table.tolist()[::-1] == [[1, 0], [0, 1]]


def test_elvira_is_latin_1(write):
    network = load_network(write("a.elv", NETWORKS["garden.elv"].replace('"full"', '"máximo"').encode("latin-1")))
    assert network["Hose"].states[0] == "máximo"


def test_hugin_interval_nodes_and_classes(write):
    text = """class c { inputs = (); node A { states = ("" ""); subtype = interval; state_values = (0 5 10); }
    potential (A) { data = (0.5 0.5); } }"""
    assert load_network(write("a.net", text))["A"].states == ("0 - 5", "5 - 10")


def test_genie_gates_agree_with_enumeration(write):
    network = load_network(write("gates.xdsl", GATES))
    assert network["B"].table.tolist() == [[0, 1], [1, 0], [0, 1]]
    from_a = {2: [0.5, 0.3, 0.2], 0: [0.1, 0.2, 0.7], 1: [0, 0, 1]}
    from_b, leak = [[0.25, 0.25, 0.5], [0, 0, 1]], [0.01, 0.04, 0.95]
    expected = np.zeros((3, 2, 3))
    for a, b, i, j, k in product(range(3), range(2), range(3), range(3), range(3)):
        expected[a, b, min(i, j, k)] += from_a[a][i] * from_b[b][j] * leak[k]
    np.testing.assert_allclose(network["C"].table, expected, rtol=1e-14)


def test_a_tiny_leak_survives(write):
    network = load_network(write("gates.xdsl", GATES.replace("0.01 0.04 0.95", "1e-20 0 1")))
    assert network["C"].table[1, 1, 0] == 1e-20


def test_rounded_rows_are_scaled_with_one_note_and_stay_exact(write, notes):
    network = load_network(write("a.bif", NETWORKS["rows.bif"].replace("0.1, 0.3, 0.6", "0.33, 0.33, 0.33")))
    assert network["Hose"].exact_table().tolist() == [Fraction(1, 3)] * 3
    assert notes == ["a.bif: 1 rounded row was scaled to total 1; the row of Hose totalled 0.99"]


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("rows.bif", "0.8, 0.2", "0.8, 0.1", "line 7: the row of Wet given Rain=yes, Hose=half totals 0.9, not 1"),
        ("rows.bif", "0.1, 0.3, 0.6", "0.3300, 0.3300, 0.3300", "line 6: the row of Hose totals 0.99, not 1"),
        ("rows.bif", "0.8, 0.2", "1.2, -0.2", "holds -0.2, which is not a probability"),
        ("rows.bif", "0.8, 0.2", "0,8, 0,2", "line 11: this row has 4 numbers, but Wet has 2 states"),
        ("rows.bif", "0.1;\n  (no, full) 0.6", "0.1, 0.6;\n  (no, full)", "line 9: this row has 3 numbers"),
        ("rows.bif", "(yes, half)", "(yes, full)", "line 11: the row of Wet given Rain=yes, Hose=full is given twice"),
        ("rows.bif", "(yes, half)", "(half, yes)", 'line 11: "half" is not a state of Rain'),
        ("rows.bif", "(yes, half) 0.8, 0.2;", "", "the row of Wet given Rain=yes, Hose=half is missing"),
        ("rows.bif", "(no, off)", "property function max; (no, off)", "line 8: the rows of Wet are the parameters"),
        ("rows.bif", "[ 3 ]", "[ 4 ]", "line 3: Hose is said to have 4 states, but lists 3"),
        ("rows.bif", "| Rain", "| Rian", 'line 7: "Rian" is not a declared node'),
        ("rows.bif", "( Rain ) { table", "( Rain | Wet ) { default", "the nodes form a cycle"),
        ("rows.bif", "probability ( Hose )", "probability ( Rain )", "line 6: Rain has a second table"),
        ("garden.net", "discrete node", "continuous node", "line 3: Hose is a continuous node"),
        ("garden.net", "discrete node", "decision", "line 3: Hose is a decision node"),
        ("garden.net", "data = (0.1 0.3 0.6)", "model_data = (1)", "line 6: the potential of Hose has no data"),
        ("garden.xml", '"nature"', '"utility"', "line 4: Rain is a utility node"),
        ("garden.xml", "0.2 0.8", "0.2 0.7 0.1", "line 7: the table of Rain has 3 numbers, but needs 2"),
        ("garden.xml", "0.2 0.8", "0,2 0,8", 'line 7: the table of Rain holds "0,2", which is not a number'),
        ("garden.xml", "<!ELEMENT", '<!ENTITY x SYSTEM "other.txt"> <!ELEMENT', "line 2: the file uses the entity x"),
        ("old.xml", "discrete", "continuous", "line 4: Rain is a continuous node"),
        ("garden.xdsl", "</nodes>", '<noisyadder id="N"/></nodes>', "line 7: N is a noisy-adder node"),
        ("garden.xdsl", "</nodes>", "</nodes><dynamic/>", "line 7: this is a dynamic network"),
        ("garden.elv", "Hose(finite-states)", "Hose(continuous)", "line 5: Hose is a continuous node"),
        ("garden.elv", "link Hose Wet", "link Hose Rain", 'line 8: the link "Hose Rain" is in no relation'),
        (
            "garden.elv",
            "table (0.2, 0.8)",
            "tree (case Rain { yes = 1; })",
            'line 9: the relation of Rain is given as "tree"',
        ),
        ("garden.uai", "BAYES", "CAUSAL", "line 1: expected the word BAYES or MARKOV"),
        ("garden.uai", "2 3 2", "2 30000000 2", "line 3: the file is too short"),
    ],
)
def test_faults_name_the_file_the_line_and_the_cause(write, name, old, new, message):
    with pytest.raises(MclError) as caught:
        load_network(write(name, NETWORKS[name].replace(old, new, 1)))
    assert caught.value.message.startswith(name)
    assert message in caught.value.message


def test_a_default_row_cannot_fill_the_memory(write):
    names = [f"n{number}" for number in range(50)]
    text = "".join(f"variable {name} {{ type discrete[2] {{a, b}}; }}" for name in names)
    with pytest.raises(LimitError, match="table cells"):
        load_network(write("a.bif", f"{text} probability ({' '.join(names)}) {{ default 0.5 0.5; }}"))


def test_scaling_never_makes_a_state_certain(write):
    text = "variable A { type discrete [2] { y, n }; }\nprobability ( A ) { table 0.99, 0; }\n"
    with pytest.raises(MclError, match=r"line 2: the row of A totals 0.99.*certain"):
        load_network(write("a.bif", text))


def test_a_cycle_is_placed_at_the_table_that_closes_it(write):
    nodes = "".join(f"variable {name} {{ type discrete [1] {{ y }}; }}\n" for name in "abc")
    tables = "".join(f"probability ( {family} ) {{ table 1; }}\n" for family in ("b | c", "c | b", "a"))
    with pytest.raises(MclError, match="line 5: the nodes form a cycle"):
        load_network(write("a.bif", nodes + tables))
