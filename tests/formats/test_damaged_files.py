"""A truncated or mutated file gives a sound model or an MclError that names it, and never anything else."""

import gzip
import io
import os
import random
import re
from fractions import Fraction
from hashlib import sha256
from zipfile import ZipFile, ZipInfo

import numpy as np
import openpyxl
import pytest
from scipy import sparse

from mcl.errors import MclError
from mcl.formats.networks.loading import load_evidence, load_network
from mcl.runtime.context import Context, using
from mcl.runtime.limits import Limits
from tests.formats.readers import fit_chain, fit_network, load_chain, load_column, load_graph
from tests.formats.samples import CHAINS, GARDEN, GATES, NETWORKS, PYAGRUM, WEATHER, assert_same_network, dense, saved

ROUNDS = int(os.environ.get("MCL_FUZZ_ROUNDS", "120"))
DIGEST = sha256(CHAINS["prism.tra"].encode()).hexdigest()
PIECES = [
    *"\"'(){}[];,|=#%/<>&.-\\ \t\n\r\0é²٣",
    *"/* // 0 1 -1 1e999 1e-999 1e308 nan inf 1/0 0,5 1.250 007 99999999999 table default from to Total".split(),  # noqa: SIM905
    "9" * 5000,
    "1e" + "9" * 30,
    "",
]


def _with_transitions(path):
    transitions = path.with_name(path.name.partition(".")[0] + ".tra")
    transitions.write_text(CHAINS["prism.tra"])
    return load_chain(transitions)


def _workbook():
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in ([None, "a", "b"], ["a", 0.5, 0.5], ["b", 1, 0]):
        book.active.append(row)
    book.save(content)
    plain = io.BytesIO()  # With no dates in it, it is the same on every run.
    with ZipFile(content) as packed, ZipFile(plain, "w") as archive:
        for name in packed.namelist():
            if not name.startswith(("docProps", "xl/theme")):
                archive.writestr(ZipInfo(name), packed.read(name))
    return plain.getvalue()


READERS = [
    *((name, content, load_network) for name, content in {**NETWORKS, **PYAGRUM, "gates.xdsl": GATES}.items()),
    *((name, content, load_chain) for name, content in CHAINS.items()),
    ("markov.uai", "MARKOV\n3\n2 1 3\n3\n2 0 2\n1 1\n0\n6\n1 0 2.5 1e9 1 1\n1 3\n1 2\n", load_network),
    ("zipped.bif.gz", gzip.compress(NETWORKS["rows.bif"].encode(), mtime=0), load_network),
    ("sparse.npz", saved(sparse.save_npz, sparse.csr_array(WEATHER), compressed=False), load_chain),
    ("counts.csv", ",1,2,Total\n1,5,3,8\n2,1,9,10\n", lambda path: load_chain(path, normalize=True)),
    ("columns.tsv", "a\tb\n.5\t.1\n.5\t.9\n", lambda path: load_chain(path, transpose=True)),
    (
        "named.mtx",
        '%%MatrixMarket matrix coordinate pattern symmetric\n% state "a"\n% state "b"\n2 2 1\n2 1\n',
        load_graph,
    ),
    ("ids.txt", "# links\n10 20\n20 30\n30 10\n", load_graph),
    ("weighted.txt", "1\t2\t0.5\n2\t1\t3\n", lambda path: load_graph(path, undirected=True)),
    ("names.csv", 'source,target\nann,"b, c"\n"b, c",ann\n', load_graph),
    ("prism.lab", '0="init" 1="goal"\n0: 0\n2: 0 1\n', _with_transitions),
    ("storm.lab", "#DECLARATION\ninit goal\n#END\n0 init\n2 goal\n", _with_transitions),
    ("c.tra.names", f'# sha256 {DIGEST}\n# state "a"\n# state "b"\n# state "c"\n', _with_transitions),
    ("case.evid", "1\n2 0 1 2 0\n", load_evidence),
    ("life.csv", "age;qx;lx\n60;0,01;100\n61;0,02;99\n", lambda path: load_column(path, "qx")),
    ("pairs.csv", "60,0.01\n61,0.02\n", lambda path: load_column(path, None)),
    (
        "panel.csv",
        "id,date,at,n\n1,30/01/2021,a,2\n1,31/01/2021 00:00,b,2\n2,31/01/2021,a,1\n1,01/02/2021,a,2\n",
        lambda path: fit_chain(path, column="at", by="id", time=("date",), weight="n"),
    ),
    ("months.csv", "year,month,at\n2020,12,a\n2021,1,b\n2021,2,a\n", lambda path: fit_chain(path, column="at")),
    ("tenths.csv", "t,at\n0.1,a\n0.2,b\n0.3,a\n0.4,a\n", lambda path: fit_chain(path, time=("t",), order=2)),
    ("wide.csv", "id,w1,w2,w3\nx,a,b,a\ny,b,b,\n", lambda path: fit_chain(path, columns="*", by="id")),
    ("paths.csv", "p,n\na>b>a,2\nb>b,1\n", lambda path: fit_chain(path, split=">", weight="n")),
    ("rows.txt", '"from" "to" "n"\n"1" 1 2 3\n"2" 2 1 1\n"3" 2 2 1\n', load_graph),
    ("g.edgelist", "a b {'weight': 2}\nb a {}\n", load_graph),
    ("out.konect", "% bip positive\n1 1 2 1217567877\n1 2 1 1217567878\n", load_graph),
    ("book.xlsx", _workbook(), load_chain),
    ("days.csv", "day\na\nb\n\na\na\n", fit_chain),
    ("log.csv", "id,at\n1,a\n2,a\n1,b\n2,\n2,b\n", lambda path: fit_chain(path, by="id", prior=Fraction(1))),
    (
        "cases.csv",
        "Wet,Rain,Hose\nyes,no,off\nno,,half\n",
        lambda path: fit_network(GARDEN, path, prior=Fraction(1)),
    ),
]


def mutated(content, rng):
    for _ in range(rng.choice([1, 1, 2, 4])):
        pattern = rng.choice([rb"[\w.]+|.", rb"[\w.]+|.", rb".", rb"[^\n]*\n|[^\n]+"])
        parts = re.findall(pattern, content, re.DOTALL) or [b""]
        here, there = rng.randrange(len(parts)), rng.randrange(len(parts))
        piece = rng.choice([rng.choice(PIECES).encode()] * 4 + [parts[there], b"", rng.randbytes(1)])
        match rng.randrange(8):
            case 0:
                parts[here], parts[there] = parts[there], parts[here]
            case 1:
                del parts[min(here, there) : max(here, there)]
            case 2 | 3:
                parts.insert(here, piece)
            case _:
                parts[here] = piece
        content = b"".join(parts)
    return content


def outcome(read, path):
    try:
        with using(Context(Limits(states=10_000, cells=1_000_000))):
            return read(path)
    except MclError as error:
        assert path.name in error.message
        return None


@pytest.mark.parametrize(("name", "content", "read"), READERS, ids=[reader[0] for reader in READERS])
def test_mutations(write, name, content, read):
    content = content.encode() if isinstance(content, str) else content
    assert outcome(read, write(name, content))
    rng = random.Random(f"{name} {ROUNDS}")
    for _ in range(ROUNDS):
        damaged = mutated(content, rng) if rng.random() < 0.9 else content[: rng.randrange(len(content))]
        model = outcome(read, write(name, damaged))
        if hasattr(model, "rows"):
            assert model.rows.size == len(model.states) > 0, damaged
            assert np.isfinite(dense(model)).all() and (model.rows.data > 0).all(), damaged


@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_cut_short_is_never_another_network(write, name):
    text = NETWORKS[name]
    whole = load_network(write(name, text))
    for end in range(0, len(text), 3):
        if network := outcome(load_network, write(name, text[:end])):
            assert_same_network(network, whole)


@pytest.mark.parametrize("name", CHAINS)
def test_a_chain_cut_short_is_refused_or_has_an_empty_row(write, name):
    content = CHAINS[name]
    for end in range(len(content)):
        if graph := outcome(load_chain, write(name, content[:end])):
            matrix = dense(graph)
            assert not matrix.any(axis=1).all() or np.allclose(matrix, WEATHER), content[:end]


@pytest.mark.parametrize("piece", ["(", "{", "}", '"', "/*", " ", "\n", ";", "1", "a ", "<a>", "0,", "#", "\\"])
def test_long_runs_cause_no_backtracking(write, piece):
    """Work that grew as the square of the length would make this test run for hours."""
    for name, content, read in READERS:
        if isinstance(content, str) and name in ("rows.bif", "garden.net", "garden.elv", "prism.lab", "ids.txt"):
            middle = len(content) // 2
            outcome(read, write(name, content[:middle] + piece * 20_000 + content[middle:]))
