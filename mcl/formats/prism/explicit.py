"""The explicit formats of PRISM and Storm: transitions in a .tra file, and labels in a .lab. States count from 0.

PRISM's older importers allow no comment in either file, so mcl keeps the states' names in a third, the .tra.names.
"""

import re
from collections.abc import Iterator, Mapping
from hashlib import sha256
from pathlib import Path

import numpy as np

from mcl.data.faults import Fault, excerpt, reading
from mcl.engines.chains.chain import Chain, Start
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import MclError
from mcl.formats.chains.links import Links
from mcl.formats.chains.numbered import read_links, state_comments, with_state_names, write_links
from mcl.formats.chains.transitions import full_rows
from mcl.formats.files import beside, read_text
from mcl.formats.tables.edge_text import blank_comments
from mcl.numerics.arrays import Bools
from mcl.runtime.context import limits

_BUILT_IN = ("init", "deadlock")
_NAMES = ".tra.names"
_OTHER_KIND = re.compile(r"\s*(?:#\s*Transitions \()?(ctmc|mdp|pomdp|ma|idtmc|imdp)\b", re.IGNORECASE)
_HEADER = re.compile(r"\s*(?:dtmc|(\d{1,18})[ \t]+(\d{1,18}))[ \t]*$", re.IGNORECASE | re.MULTILINE)
_ROW_FORM = re.compile(r"\s*(?:\d+\s*\n\s*)*+\d+[ \t]+[^\s:]+:\d")
_STORM_LABELS = re.compile(r"\s*#DECLARATION\b([^#]*)#END", re.IGNORECASE)
_PRISM_LABELS = re.compile(r'\s*(?:\d+="[^"\n]+"[ \t]*)+$', re.MULTILINE)


def read(text: str, file: str) -> Links:
    if other := _OTHER_KIND.match(text):
        raise Fault(f"the model's type is {other[1].upper()}", "mcl reads chains in discrete time, of type DTMC", 1)
    body = blank_comments(text)
    if not body or body.isspace():
        raise Fault("the file holds no data")
    if not (header := _HEADER.match(body)):
        raise Fault(
            "expected dtmc, or the numbers of states and transitions",
            "three numbers head a decision process, which mcl does not read",
            body.count("\n", 0, len(body) - len(body.lstrip())) + 1,
        )
    size, count = (int(header[1]), int(header[2])) if header[1] else (None, None)
    if _ROW_FORM.match(body, header.end()):
        return _read_rows(body, header.end(), size, count)
    return with_state_names(read_links(body, header.end(), 0, size, count), text)


def _read_rows(text: str, start: int, size: int | None, count: int | None) -> Links:
    """The row form, whose lines are a state and then probability:target for each of its transitions."""
    entries, lines = [], []
    for line, row in enumerate(text[start:].split("\n"), start=text.count("\n", 0, start) + 1):
        source, *transitions = row.split() or [""]
        for transition in transitions:
            if len(parts := transition.split(":")) not in (2, 3) or "" in parts:  # the third is an action's name
                raise Fault(f"expected probability:target, but found {excerpt(transition)}", line=line)
            entries.append(f"{source} {parts[1]} {parts[0]}\n")
            lines.append(line)
    try:
        return read_links("".join(entries), 0, 0, size, count)._replace(line_of=lines.__getitem__)
    except Fault as fault:
        raise Fault(fault.message, fault.help, fault.data_line and lines[fault.data_line - 1]) from None


def with_saved_names(graph: WeightedGraph, path: Path, encoding: str | None) -> WeightedGraph:
    """The graph of a .tra file, with the names that were saved beside it for just these transitions."""
    named = beside(path, _NAMES)
    file = next(filter(Path.exists, (named, named.with_name(named.name.removesuffix(".gz")))), None)
    if file is None:
        return graph
    stamp, _, names = read_text(file).partition("\n")
    if not names.strip():
        return graph
    expected = _stamp(sha256(read_text(path, encoding).encode()).hexdigest())
    with reading(file.name):
        if stamp != expected:
            raise Fault(
                f"these names were saved for other transitions than {path.name} now holds",
                f"delete {file.name} to number the states from 0; if the names still fit, make this line: {expected}",
                1,
            )
        no_links = np.zeros(0, dtype=np.int64)
        return graph._replace(states=with_state_names(Links(graph.states, no_links, no_links, None), names).states)


def _stamp(digest: str) -> str:
    return f"# sha256 {digest}"


def read_labels(text: str, size: int) -> dict[str, Bools]:
    if header := _STORM_LABELS.match(text):
        names = {name: name for name in header[1].split()}
    elif header := _PRISM_LABELS.match(text := blank_comments(text)):
        names = dict(re.findall(r'(\d+)="([^"]+)"', header[0]))
    else:
        raise Fault('expected the names of the labels, as 0="init" 1="goal" or after #DECLARATION', line=1)
    limits().check("cells", len(names) * size / 8, "this set of labels")
    labels = {name: np.zeros(size, dtype=bool) for name in names.values()}
    for line, entry in enumerate(text[header.end() :].split("\n"), start=header[0].count("\n") + 1):
        state, *keys = entry.replace(":", " ", 1).split() or ["0"]
        if not (state.isdecimal() and len(state) < 19 and int(state) < size):
            raise Fault(f"{excerpt(state)} is not among the states, 0 to {size - 1}", line=line)
        for key in keys:
            if key not in names:
                raise Fault(f"the label {excerpt(key)} is not declared", line=line)
            labels[names[key]][int(state)] = True
    if size > 1 and np.all(labels.get("init", False)):  # which is how a chain with no start is saved
        del labels["init"]
    return {name: members for name, members in labels.items() if members.any() or name not in _BUILT_IN}


def start_of(labels: Mapping[str, Bools]) -> Start | None:
    """The initial state, where there is just one."""
    initial = np.flatnonzero(labels.get("init", False))
    return Start(initial, np.ones(1)) if len(initial) == 1 else None


def labels_of(chain: Chain) -> dict[str, Bools]:
    """The labels to write: the two that PRISM expects first, and the chain's own."""
    labels = {name: np.zeros(len(chain), dtype=bool) for name in _BUILT_IN}
    # PRISM refuses labels with no initial state, and drops the states that it cannot reach from one.
    labels["init"][chain.start.states if chain.start and len(chain.start.states) == 1 else slice(None)] = True
    return labels | chain.labels


def with_companions(chain: Chain, path: Path, transitions: Iterator[str]) -> dict[Path, Iterator[str]]:
    """The three files, to be written in this order. None is left out, or an older one would be read with the rest."""
    digest = sha256()

    def digested() -> Iterator[str]:
        for piece in transitions:
            digest.update(piece.encode())
            yield piece

    def names() -> Iterator[str]:
        yield _stamp(digest.hexdigest()) + "\n"
        yield from state_comments(chain.states, 0, "#")

    return {path: digested(), beside(path, ".lab"): write_labels(labels_of(chain)), beside(path, _NAMES): names()}


def write_chain(chain: Chain, name: str) -> Iterator[str]:
    rows = full_rows(chain)
    yield f"{rows.size} {len(rows.indices)}\n"
    yield from write_links(rows, 0)


def write_labels(labels: Mapping[str, Bools]) -> Iterator[str]:
    for name in labels:
        if not re.fullmatch(r'[^"#]+', name) or not name.isprintable():
            raise MclError(f"a .lab file cannot hold the label {excerpt(name)}", "rename it, or save the chain as .mcl")
    yield " ".join(f'{key}="{name}"' for key, name in enumerate(labels)) + "\n"
    keys_of: dict[int, str] = {}
    for key, members in enumerate(labels.values()):
        for state in np.flatnonzero(members).tolist():
            keys_of[state] = f"{keys_of.get(state, '')} {key}"
    for state in sorted(keys_of):
        yield f"{state}:{keys_of[state]}\n"
