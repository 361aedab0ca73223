"""The Bayesian Interchange Format, as written by bnlearn, pgmpy, aGrUM and JavaBayes."""

import math
import re
from collections.abc import Iterator
from itertools import product

import numpy as np

from mcl.data.faults import excerpt
from mcl.engines.networks.network import Network
from mcl.errors import counted, listing
from mcl.formats.networks.blueprint import Blueprint, Family
from mcl.formats.networks.row_text import require_names, row_texts
from mcl.formats.networks.statements import C_COMMENTS, Statement, Statements
from mcl.numerics.arrays import Floats

_TYPE = re.compile(r"type\s+discrete\s*(?:\[\s*(\d{1,12})\s*\])?", re.IGNORECASE)
_FAMILY = re.compile(r"probability\s*\((.*)\)", re.IGNORECASE | re.DOTALL)
_ENTRY = re.compile(r"table|default|property|", re.IGNORECASE)
_FUNCTION = re.compile(r"property[\s=]+function\b", re.IGNORECASE)
_QUOTABLE = r'[^"\x00-\x1f]+'  # BIF has no escapes
_BARE = re.compile(r"(?:[\w.<>=+\-]|/(?!/))+")


def read(text: str) -> Blueprint:
    return _Reader(text).read()


class _Reader:
    def __init__(self, text: str) -> None:
        self.source = Statements(text, C_COMMENTS, r'"[^"]*"')
        self.blueprint = Blueprint(text, self.source.line_of)

    def read(self) -> Blueprint:
        tables = []
        for statement in self.source.within():
            keyword = statement.keyword
            if statement.body is None or keyword not in ("network", "variable", "probability"):
                raise self.source.unexpected(statement.head, statement.at, "a network, variable or probability block")
            if keyword == "variable":
                self._variable(statement, statement.body)
            elif keyword == "probability":
                tables.append((statement, statement.body))
        # Time slices and pedigrees repeat a few tables many times.
        known: dict[tuple[object, ...], Floats] = {}
        for statement, body in tables:
            family = self._family(statement)
            text = self.source.inside(body)
            key = (text, family.shape[-1], *(self.blueprint.states[parent] for parent in family.parents))
            if (table := known.get(key)) is None:
                table = known[key] = self._table(family, text, body.start)
            self.blueprint.define(family, table)
        return self.blueprint

    def _names(self, text: str, count: int) -> list[str]:
        """Names may hold unquoted spaces, where commas part them."""
        words = self.source.words(text)
        if len(words) != count and text.count(",") == count - 1:
            return [" ".join(self.source.words(part)) for part in text.split(",")]
        return words

    def _variable(self, variable: Statement, body: range) -> None:
        name = " ".join(self.source.words(variable.head[len("variable") :]))
        for statement in self.source.within(body):
            if (kind := _TYPE.fullmatch(statement.head)) and statement.body is not None:
                listed = self.source.inside(statement.body)
                states = self._names(listed, int(kind[1] or 0))
                if kind[1] and len(states) != int(kind[1]):
                    message = f"{name} is said to have {counted(int(kind[1]), 'state')}, but lists {len(states):,}"
                    raise self.blueprint.fault(statement.at, message)
                self.blueprint.declare(name, states, variable.at)
            elif statement.head.lower().split()[:2] == ["type", "continuous"]:
                raise self.blueprint.unsupported(statement.at, name, "continuous")
            elif statement.keyword != "property":
                raise self.source.unexpected(statement.head, statement.at, "type discrete [n] { states }")
        if name not in self.blueprint.states:
            self.blueprint.declare(name, (), variable.at)

    def _family(self, statement: Statement) -> Family:
        if not (match := _FAMILY.fullmatch(statement.head)):
            raise self.source.unexpected(statement.head, statement.at, "probability ( node | parents )")
        child, bar, parents = match[1].partition("|")
        names = self.source.words(f"{child} {parents}")
        if not all(map(self.blueprint.states.__contains__, names)):
            spaced = [" ".join(self.source.words(part)) for part in [child, *(parents.split(",") if bar else ())]]
            names = spaced if spaced[0] in self.blueprint.states else names
        return self.blueprint.family(names, statement.at)

    def _table(self, family: Family, text: str, start: int) -> Floats:
        entries = list(map(str.strip, text.split(";")))
        rows = [entry for entry in entries if entry[:1] == "("]
        whole = self._unlabelled(family, text, start) if len(rows) + entries.count("") < len(entries) else {}
        height = math.prod(family.shape[:-1])
        if "table" in whole:
            if rows:
                raise self.blueprint.fault(family.at, f"{family.child} has both a table and labelled rows")
            return self.blueprint.arranged(family, whole["table"], child_slowest=True)
        places, values = self._labelled(family, rows, text, start)
        table = np.empty((height, family.shape[-1]))
        if "default" in whole:
            table[:] = whole["default"]
        elif len(places) < height:
            missing = min(set(range(len(places) + 1)).difference(places))
            raise self.blueprint.fault(family.at, f"{self.blueprint.row_name(family, missing)} is missing")
        table[places] = values
        return table

    def _unlabelled(self, family: Family, text: str, start: int) -> dict[str, Floats]:
        """The `table` and the `default` row, where they are given."""
        found = {}
        for entry, at in _entries(text, start):
            if entry[0] == "(":
                continue
            keyword = match[0].lower() if (match := _ENTRY.match(entry)) else ""
            if keyword == "property":
                if _FUNCTION.match(shown := self.source.unmasked(entry)):
                    message = f"the rows of {family.child} are the parameters of {excerpt(shown)}, not a table"
                    raise self.blueprint.fault(at, message, "export the network with its tables written out in full")
                continue
            if not keyword or keyword in found:
                raise self.source.unexpected(entry, at, f"a row of {family.child}")
            found[keyword] = self.blueprint.numbers(self.source.listed(entry[len(keyword) :]), family, at)
            if keyword == "default":
                self._require_width(family, len(found[keyword]), at)
        return found

    def _require_width(self, family: Family, count: int, at: int) -> None:
        if count != family.shape[-1]:
            states = counted(family.shape[-1], "state")
            raise self.blueprint.fault(at, f"this row has {counted(count, 'number')}, but {family.child} has {states}")

    def _labelled(self, family: Family, rows: list[str], text: str, start: int) -> tuple[list[int], Floats]:
        """The place of each labelled row in the table, and its numbers."""
        width = family.shape[-1]
        if len(rows) == math.prod(family.shape[:-1]) and '"' not in text and (regular := self._regular(family, rows)):
            return regular
        positions = [{state: n for n, state in enumerate(self.blueprint.states[p])} for p in family.parents]
        found: dict[int, Floats] = {}
        for entry, at in _entries(text, start) if rows else ():
            if entry[0] == "(":
                label, _, numbers = entry[1:].rpartition(")")
                place = self._place(family, positions, label, at)
                if place in found:
                    raise self.blueprint.fault(at, f"{self.blueprint.row_name(family, place)} is given twice")
                found[place] = self.blueprint.numbers(self.source.words(numbers), family, at)
                self._require_width(family, len(found[place]), at)
        return list(found), np.array(list(found.values())).reshape(-1, width)

    def _regular(self, family: Family, rows: list[str]) -> tuple[list[int], Floats] | None:
        """A full set of faultless rows labelled as `(a, b)`, read in bulk. Any other goes row by row."""
        labels, _, numbers = zip(*[row[1:].rpartition(")") for row in rows], strict=True)
        expected = map(", ".join, product(*(self.blueprint.states[parent] for parent in family.parents)))
        place_of = dict(zip(expected, range(len(rows)), strict=True))
        width = family.shape[-1]
        words = " ; ".join(numbers).replace(",", " ").split()
        if len(words) + 1 != len(rows) * (width + 1):
            return None
        del words[width :: width + 1]  # if a row is too long or too short, a ; stays behind and is not a number
        try:
            places = list(map(place_of.pop, labels))
            return places, np.fromiter(map(float, words), np.float64, len(words)).reshape(-1, width)
        except (KeyError, ValueError):
            return None

    def _place(self, family: Family, positions: list[dict[str, int]], label: str, at: int) -> int:
        states = self._names(label, len(family.parents))
        if len(states) != len(family.parents):
            parents = counted(len(family.parents), "parent")
            message = f"this row names {counted(len(states), 'state')}, but {family.child} has {parents}"
            raise self.blueprint.fault(at, message)
        place = 0
        for parent, position, state in zip(family.parents, positions, states, strict=True):
            if state not in position:
                message = f"{excerpt(state)} is not a state of {parent}"
                raise self.blueprint.fault(at, message, f"its states are {listing(position)}")
            place = place * len(position) + position[state]
        return place


def _entries(text: str, at: int) -> Iterator[tuple[str, int]]:
    """What stands between semicolons, and where."""
    for piece in text.split(";"):
        if entry := piece.lstrip():
            yield entry, at + len(piece) - len(entry)
        at += len(piece) + 1


def write_network(network: Network, name: str) -> Iterator[str]:
    require_names(network, "BIF", nodes=_QUOTABLE, states=_QUOTABLE)
    yield f"network {name if name.isascii() and name.isidentifier() else 'unnamed'} {{\n}}\n"
    states = {node.name: list(map(_written, node.states)) for node in network}
    for node in network:
        listed = ", ".join(states[node.name])
        yield f"variable {_written(node.name)} {{\n  type discrete [ {len(node.states)} ] {{ {listed} }};\n}}\n"
    for node in network:
        given = f" | {', '.join(map(_written, node.parents))}" if node.parents else ""
        yield f"probability ( {_written(node.name)}{given} ) {{\n"
        labels = product(*(states[parent] for parent in node.parents))
        for label, numbers in zip(labels, row_texts(node, ", "), strict=True):
            yield f"  ({', '.join(label)}) {numbers};\n" if label else f"  table {numbers};\n"
        yield "}\n"


def _written(name: str) -> str:
    """Quotes only where they are needed, since few programs read them."""
    return name if _BARE.fullmatch(name) else f'"{name}"'
