"""One small network and one small chain, written by hand in each format, and ways to compare what is read."""

from io import BytesIO

import numpy as np

from mcl.engines.chains.chain import Chain, normalized
from mcl.engines.networks.network import Network, Node
from mcl.kinds.registry import KINDS

# No two rows of Wet are equal and its parents differ in size, so any wrong order shows.
WET = [[[0.9, 0.1], [0.8, 0.2], [0.7, 0.3]], [[0.6, 0.4], [0.25, 0.75], [0.05, 0.95]]]
GARDEN = Network(
    [
        Node("Rain", ["yes", "no"], [0.2, 0.8]),
        Node("Hose", ["full", "half", "off"], [0.1, 0.3, 0.6]),
        Node("Wet", ["yes", "no"], WET, ["Rain", "Hose"]),
    ]
)
NETWORKS = {
    "rows.bif": """network garden { property author = "a; b }"; }
variable Rain { type discrete [ 2 ] { yes, no }; }
variable Hose { type discrete [ 3 ] { full, half, off }; property position = (1, 2); }
variable Wet { type discrete [ 2 ] { yes, no }; }
probability ( Rain ) { table 0.2, 0.8; }
probability ( Hose ) { table 0.1, 0.3, 0.6; }
probability ( Wet | Rain, Hose ) {
  (no, off) 0.05, 0.95;
  (yes, full) 0.9, 0.1;
  (no, full) 0.6, 0.4;
  (yes, half) 0.8, 0.2;
  (no, half) 0.25, 0.75;
  (yes, off) 0.7, 0.3;
}
""",
    "default.bif": """network garden {}
probability (Wet | Rain, Hose) { (yes,full) .9 .1; (yes,half) .8 .2; default .05 .95; /* ; } */
  (yes,off) .7 .3; ("no" "full") .6 .4; (no half) .25 .75; }
variable Rain { type discrete[2] {yes, no}; }
variable Hose { type discrete[3] {full, half, off}; }
variable Wet { type discrete[2] {yes, no}; }
probability (Rain) { default 0.2 0.8; }
probability (Hose) { default 0.1 0.3 0.6; }
""",
    "javabayes.bif": """// Bayesian network
network "garden" { }
variable "Rain" { //2 values
  type discrete[2] { "yes" "no" }; }
variable "Hose" { type discrete[3] { "full" "half" "off" }; }
variable "Wet" { type discrete[2] { "yes" "no" }; }
probability ( "Rain" ) { table 0.2 0.8 ; }
probability ( "Hose" ) { table 0.1 0.3 0.6 ; }
probability ( "Wet" "Rain" "Hose" ) { table 0.9 0.8 0.7 0.6 0.25 0.05 // yes
  0.1 0.2 0.3 0.4 0.75 0.95 ; }
""",
    "garden.net": """net { HR_Desc = "100% \\"wet\\"; }"; }
node Rain { states = ("yes" "no"); position = (1 2); }
discrete node Hose { states = (full half off); }
node Wet { label = "Wet?"; states = ("yes" "no"); }
potential (Rain) { data = (0.2 0.8); experience = (10); }
potential (Hose |) { data = (0.1 0.3 0.6); }
potential (Wet | Rain Hose) {
  data = (((0.9 0.1) (0.8 0.2) (0.7 0.3))  % Rain=yes
          ((0.6 0.4) (0.25 0.75) (0.05 0.95)));
}
""",
    "garden.xml": """<?xml version="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT BIF ( NETWORK )*> ]>
<BIF VERSION="0.3" xmlns="urn:example"><NETWORK><NAME>garden</NAME>
<VARIABLE TYPE="nature"><NAME> Rain </NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME></VARIABLE>
<VARIABLE><NAME>Hose</NAME><OUTCOME>full</OUTCOME><OUTCOME>half</OUTCOME><OUTCOME>off</OUTCOME></VARIABLE>
<VARIABLE><NAME>Wet</NAME><OUTCOME>yes</OUTCOME><OUTCOME>no</OUTCOME></VARIABLE>
<DEFINITION><FOR>Rain</FOR><TABLE>0.2 0.8</TABLE></DEFINITION>
<DEFINITION><FOR>Hose</FOR><TABLE>0.1 0.3 0.6</TABLE></DEFINITION>
<DEFINITION><FOR>Wet</FOR><GIVEN>Rain</GIVEN><GIVEN>Hose</GIVEN>
<TABLE>0.9 0.1 0.8 0.2 0.7 0.3 <!-- no rain --> 0.6 0.4 0.25 0.75 0.05 0.95</TABLE></DEFINITION>
</NETWORK></BIF>
""",
    "old.xml": """<?XML VERSION="1.0"?>
<!DOCTYPE BIF [ <!ELEMENT VARIABLE ( NAME, TYPE, ( VALUE | PROPERTY )* ) > ]>
<BIF><NETWORK><NAME>garden</NAME>
<VARIABLE><NAME>Rain</NAME><TYPE>discrete</TYPE><VALUE>yes</VALUE><VALUE>no</VALUE></VARIABLE>
<VARIABLE><NAME>Hose</NAME><TYPE>discrete</TYPE><VALUE>full</VALUE><VALUE>half</VALUE><VALUE>off</VALUE></VARIABLE>
<VARIABLE><NAME>Wet</NAME><TYPE>discrete</TYPE><VALUE>yes</VALUE><VALUE>no</VALUE></VARIABLE>
<PROBABILITY><FOR>Rain</FOR><TABLE>0.2 0.8</TABLE></PROBABILITY>
<PROBABILITY><FOR>Hose</FOR><TABLE>0.1 0.3 0.6</TABLE></PROBABILITY>
<PROBABILITY><FOR>Wet</FOR><GIVEN>Rain</GIVEN><GIVEN>Hose</GIVEN>
<TABLE>0.9 0.8 0.7 0.6 0.25 0.05 0.1 0.2 0.3 0.4 0.75 0.95</TABLE></PROBABILITY>
</NETWORK></BIF>
""",
    "garden.xdsl": """<?xml version="1.0" encoding="ISO-8859-1"?>
<smile version="1.0" id="garden"><nodes>
<cpt id="Rain"><state id="yes"/><state id="no"/><probabilities>0.2 0.8</probabilities></cpt>
<cpt id="Hose"><state id="full"/><state id="half"/><state id="off"/><probabilities>0.1 0.3 0.6</probabilities></cpt>
<cpt id="Wet"><state id="yes"/><state id="no"/><parents>Rain Hose</parents>
<probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95</probabilities></cpt>
</nodes><extensions><genie name="layout"/></extensions></smile>
""",
    "garden.elv": """// Elvira format
bnet "garden" {
default node states = (yes , no);
node Rain(finite-states) { title = "Lluvia"; kind-of-node = chance; }
node Hose(finite-states) { num-states = 3; states = ("full" "half" "off"); }
node Wet;
link Rain Wet;
link Hose Wet;
relation Rain { values= table (0.2, 0.8); }
relation Hose { values= table (0.1 0.3 0.6 ); }
relation Wet Rain Hose { deterministic=false; values= table (0.9 0.8 0.7 0.6 0.25 0.05 0.1 0.2 0.3 0.4 0.75 0.95); }
}
""",
    "garden.uai": """BAYES
3
2 3 2
3
3 0 1 2
1 0
1 1
12 0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.25 0.75 0.05 0.95
2 0.2 0.8
3 0.1 0.3 0.6
""",
}
# Laid out as pyAgrum writes them, with the first parent changing fastest.
PYAGRUM = {
    "pyagrum.xdsl": """<?xml version="1.0" ?>
<!-- This network was created by pyAgrum 3.3.1 for any purpose you want -->
<smile version="1.0" id="n"><nodes>
<cpt id="A"><state id="a0"/><state id="a1"/><probabilities>0.6 0.4</probabilities></cpt>
<cpt id="B"><state id="b0"/><state id="b1"/><state id="b2"/><probabilities>0.5 0.3 0.2</probabilities></cpt>
<cpt id="C"><state id="no"/><state id="yes"/><parents>A B</parents>
<probabilities>0.9 0.1 0.8 0.2 0.7 0.3 0.6 0.4 0.5 0.5 0.1 0.9</probabilities></cpt>
</nodes><extensions><genie version="1.0" app="aGrUM 3.3.1" name="n"/></extensions></smile>
""",
    "pyagrum_bayes.uai": "BAYES\n3\n2 3 2 \n3\n1 0   # A\n1 1   # B\n3 0 1 2   # C\n\n\n2\n  0.6 0.4 \n\n"
    "3\n  0.5 0.3 0.2 \n\n12\n  0.9 0.1 \n  0.8 0.2 \n  0.7 0.3 \n  0.6 0.4 \n  0.5 0.5 \n  0.1 0.9 \n",
    "pyagrum_markov.uai": "MARKOV\n2 # nbr Nodes\n2 3 \n1 # nbr Factors \n2 0 1 \n\n"
    "6 # {0, 1}\n  1 2 \n  3 4 \n  5 6 \n",
}
GATES = """<smile><nodes>
<cpt id="A"><state id="a0"/><state id="a1"/><state id="a2"/><probabilities>0.2 0.3 0.5</probabilities></cpt>
<deterministic id="B"><state id="b0"/><state id="b1"/><parents>A</parents>
<resultingstates>b1 b0 b1</resultingstates></deterministic>
<noisymax id="C"><state id="high"/><state id="low"/><state id="off"/><parents>A B</parents>
<strengths>2 0 1 0 1</strengths>
<parameters>0.5 0.3 0.2 0.1 0.2 0.7 0 0 1 0.25 0.25 0.5 0 0 1 0.01 0.04 0.95</parameters></noisymax>
</nodes></smile>
"""


def saved(save, *args, **named):
    file = BytesIO()
    save(file, *args, **named)
    return file.getvalue()


WEATHER = np.array([[0.5, 0.25, 0.25], [0.1, 0.9, 0], [0.2, 0.3, 0.5]])
_LINKS = [(a, b, WEATHER[a, b]) for a, b in np.argwhere(WEATHER)]
CHAINS = {
    "both.csv": ",rain,sun,snow\nrain,0.5,0.25,0.25\nsun,0.1,0.9,0\nsnow,0.2,0.3,0.5\n",
    "bare.csv": "0.5,0.25,0.25\n0.1,0.9,\n0.2,0.3,0.5\n",
    "spanish.csv": "Tiempo;;;\n;;;\n;a;b;c\na;50,0%;25%;25%\nb;10%;90%;\nc;20%;30%;50%\n",
    "long.csv": "from,to,p\n" + "".join(f"s{a},s{b},{p}\n" for a, b, p in _LINKS),
    "weather.mtx": "%%MatrixMarket matrix coordinate real general\n% note\n3 3 8\n"
    + "".join(f"{a + 1} {b + 1} {p}\n" for a, b, p in _LINKS),
    "dense.mtx": "%%MatrixMarket matrix array real general\n3 3\n" + "".join(f"{p}\n" for p in WEATHER.T.ravel()),
    "prism.tra": "3 8\n" + "".join(f"{a} {b} {p}\n" for a, b, p in _LINKS),
    "rows.tra": "3 8\n0 0.5:0 0.25:1 0.25:2\n1 0.1:0 0.9:1:stay\n2 0.2:0 0.3:1 0.5:2\n",
    "storm.tra": "dtmc\n" + "".join(f"{a} {b} {p}\n" for a, b, p in _LINKS),
    "weather.npy": saved(np.save, np.asfortranarray(WEATHER)),
    "weather.npz": saved(np.savez, WEATHER),
}


def dense(model):
    """The transition matrix of a graph or a chain."""
    rows = normalized(model.rows)
    matrix = np.zeros((rows.size, rows.size))
    matrix[rows.sources(), rows.indices] = rows.data
    return matrix


def weights(graph):
    """Each weight as it was written, keyed by the names of its ends."""
    names, rows = list(graph.states), graph.rows
    return {(names[a], names[b]): w for a, b, w in zip(rows.sources(), rows.indices, rows.data.tolist(), strict=True)}


def assert_same_network(found, expected):
    assert [(n.name, n.states, n.parents) for n in found] == [(n.name, n.states, n.parents) for n in expected]
    for node, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(node.table, other.table, rtol=1e-14)


AWKWARD = [
    *["a,b", "a;b", "a|b", 'say "hi"', "it's", "two words", "año", "☀", "=1+1", "'=1", "-x", "-", "@a", "#a", "%a"],
    *["0", "1", "-5", "0.5", "1.0", "007", "1/3", "0,5", "1e5", "nan", "Total", "A", "a", "from", "to", "rest", "_"],
    *["table", "(1, 2)", "{", "a\\", "\\n", "//", "/*", "<5", "&amp;", "]]>", "a\tb", "a\nb", "\x1b[0m", "a\u2028b"],
    *[" padded", "a\rb", "e\u0301", "\0", ""],
]


def _distributions(rng, shape):
    values = np.array([rng.choice([0, 1, rng.random(), 1e-200]) for _ in range(np.prod(shape))]).reshape(shape)
    values[..., rng.randrange(shape[-1])] += 1
    return values / values.sum(axis=-1, keepdims=True)


def random_chain(rng):
    size = rng.randint(1, 4)
    return Chain(_distributions(rng, (size, size)), rng.sample(AWKWARD, size))


def random_network(rng, awkward_nodes):
    nodes = []
    for name in rng.sample(AWKWARD, 3) if awkward_nodes else "XYZ":
        states, parents = rng.sample(AWKWARD, rng.randint(1, 3)), rng.sample(nodes, rng.randint(0, len(nodes)))
        shape = (*(len(parent.states) for parent in parents), len(states))
        nodes.append(Node(name, states, _distributions(rng, shape), [parent.name for parent in parents]))
    return Network(nodes[::-1])


def save_model(model, name, path):
    KINDS[model.kind].writer(path)(model, name)
