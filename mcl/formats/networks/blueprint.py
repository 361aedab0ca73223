"""A network as a file describes it. Every network reader fills one in, so checking and building is written once."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from mcl.data.faults import Fault, excerpt
from mcl.engines.chains.chain import lone_entry_help
from mcl.engines.networks.network import MOST_PARENTS, CycleOfNodesError, Network, Node
from mcl.errors import counted, did_you_mean
from mcl.formats.rounding import MOST, is_lone_shortfall, note_scaling, unexplained
from mcl.numerics.arrays import Floats, Fractions, Ints
from mcl.numerics.wide import decimals
from mcl.runtime.context import limits, note


class Family(NamedTuple):
    """A node and its parents, as a file lists them."""

    child: str
    parents: Sequence[str]
    shape: tuple[int, ...]
    at: int


class Blueprint:
    """Nodes are declared first, then given tables. `at` is a place in the file, which `line_of` turns into a line."""

    def __init__(self, text: str, line_of: Callable[[int], int] = int) -> None:
        self._text, self._line_of = text, line_of
        self.states: dict[str, tuple[str, ...]] = {}
        self._declared_at: dict[str, int] = {}
        self._tables: dict[str, tuple[Family, Floats]] = {}
        self._noisy: dict[str, tuple[Family, Node]] = {}
        self._cells = 0
        self.remark: str | None = None  # on how the file was read, for a note

    def fault(self, at: int, message: str, help: str | None = None) -> Fault:
        return Fault(message, help, self._line_of(at))

    def unsupported(self, at: int, name: str, kind: str) -> Fault:
        article = "an" if kind.startswith(tuple("aeio")) else "a"
        return self.fault(at, f"{name} is {article} {kind} node", "mcl reads networks of discrete chance nodes only")

    def declare(self, name: str, states: Sequence[str], at: int) -> None:
        if not name:
            raise self.fault(at, "a node has no name")
        if name in self.states:
            raise self.fault(at, f"the node {name} is declared twice")
        if not states or "" in states:
            raise self.fault(at, f"{name} has {'a state with no name' if states else 'no states'}")
        limits().check("states", len(states), f"the node {name}")
        self.require_distinct(name, "state", states, at)
        self.states[name], self._declared_at[name] = tuple(states), at

    def require_distinct(self, node: str, kind: str, names: Sequence[str], at: int) -> None:
        if len(set(names)) < len(names):
            last = {name: place for place, name in enumerate(names)}
            twice = next(name for place, name in enumerate(names) if last[name] != place)
            raise self.fault(at, f"{node} lists the {kind} {twice} twice")

    def require_declared(self, names: Sequence[str], at: int) -> None:
        for name in names:
            if name not in self.states:
                raise self.fault(at, f"{excerpt(name)} is not a declared node", did_you_mean(name, self.states))

    def reserve(self, cells: int, owner: str) -> None:
        self._cells += cells
        limits().check("cells", self._cells, f"with the table of {owner}, the network")

    def family(self, names: Sequence[str], at: int, is_noisy: bool = False) -> Family:
        """A node and then its parents, checked, with room for their table or their causes set aside."""
        if not names:
            raise self.fault(at, "this table does not name its node")
        self.require_declared(names, at)
        child, *parents = names
        if child in self._tables:
            raise self.fault(at, f"{child} has a second table")
        if len(parents) > MOST_PARENTS and not is_noisy:
            raise self.fault(at, f"{child} has {len(parents):,} parents, and a table can have {MOST_PARENTS}")
        self.require_distinct(child, "parent", parents, at)
        shape = tuple(len(self.states[name]) for name in (*parents, child))
        self.reserve(sum(shape[:-1], 1) * shape[-1] ** 2 if is_noisy else math.prod(shape), child)
        return Family(child, parents, shape, at)

    def numbers(self, words: Sequence[str], family: Family, at: int | None = None) -> Floats:
        try:
            return np.fromiter(map(float, words), np.float64, len(words))
        except ValueError:
            word = next(word for word in words if not is_number(word))
            message = f"the table of {family.child} holds {excerpt(word)}, which is not a number"
            raise self.fault(family.at if at is None else at, message) from None

    def arranged(self, family: Family, values: Floats, child_slowest: bool = False) -> Floats:
        """A whole table's values, with one row for each combination of the parents' states."""
        if values.size != (needed := math.prod(family.shape)):
            found = counted(values.size, "number")
            raise self.fault(family.at, f"the table of {family.child} has {found}, but needs {needed:,}")
        return values.reshape(family.shape[-1], -1).T if child_slowest else values.reshape(-1, family.shape[-1])

    def define(self, family: Family, values: Floats, child_slowest: bool = False) -> None:
        self._tables[family.child] = family, self.arranged(family, values, child_slowest)

    def fits_child_fastest(self) -> bool:
        """Whether tables defined with the child slowest would make another network with the child fastest."""
        readings = [(table, table.T.reshape(table.shape)) for _, table in self._tables.values()]
        return any((table != other).any() for table, other in readings) and all(
            (np.abs(other.clip(0, 2).sum(axis=1) - 1) <= MOST).all() for _, other in readings
        )

    def define_noisy(self, family: Family, node: Node) -> None:
        self._noisy[family.child] = family, node

    def distributions(self, rows: Floats, family: Family) -> Floats:
        """The rows of a noisy node's causes, checked and scaled as a table's own would be."""
        if ((rows >= 0) & (rows <= 2)).all():
            totals = rows.sum(axis=1)
            if not len(unexplained(rows.ravel(), np.arange(len(rows) + 1) * rows.shape[1], totals, lambda: self._text)):
                scaled: Floats = rows / totals[:, None]
                return scaled
        raise self.fault(family.at, f"the parameters of {family.child} hold a row that is not a distribution")

    def row_name(self, family: Family, row: int) -> str:
        given = []
        for parent in reversed(family.parents):
            row, state = divmod(row, len(self.states[parent]))
            given.append(f"{parent}={self.states[parent][state]}")
        return f"the row of {family.child}" + (f" given {', '.join(reversed(given))}" if given else "")

    def build(self, file: str) -> Network:
        if not self.states:
            raise Fault("the file declares no nodes")
        for name, at in self._declared_at.items():
            if name not in self._tables and name not in self._noisy:
                raise self.fault(at, f"{name} has no table", "is the file cut short?")
        self._note_remark(file)
        nodes = (self._table_nodes(file) if self._tables else {}) | self._noisy
        try:
            return Network(nodes[name][1] for name in self.states)
        except CycleOfNodesError as fault:
            last = max(nodes[name][0].at for name in fault.names)
            raise self.fault(last, fault.message, fault.help) from None

    def _note_remark(self, file: str) -> None:
        if self.remark:
            note(f"{file}: {self.remark}")

    def _table_nodes(self, file: str) -> dict[str, tuple[Family, Node]]:
        families, tables = zip(*(self._tables[name] for name in self.states if name in self._tables), strict=True)
        # All tables are checked as one array: in a large network of small tables, numpy's cost per call dominates.
        values = np.concatenate(tables, axis=None)
        heights = [len(table) for table in tables]
        widths = np.repeat([table.shape[1] for table in tables], heights)
        totals = self._checked_totals(families, heights, values, np.append(0, np.cumsum(widths)), file)
        scaled = values / np.repeat(np.where(np.abs(totals - 1) > 1e-14, totals, 1), widths)
        nodes, end = {}, 0
        for family, table in zip(families, tables, strict=True):
            start, end = end, end + table.size
            exactly = _as_printed(table, family.shape)
            cells = scaled[start:end].reshape(family.shape)
            nodes[family.child] = family, Node(family.child, self.states[family.child], cells, family.parents, exactly)
        return nodes

    def _checked_totals(
        self, families: Sequence[Family], heights: Sequence[int], values: Floats, indptr: Ints, file: str
    ) -> Floats:
        first_rows = np.cumsum(heights) - heights

        def locate(row: int) -> tuple[int, str]:
            node = int(np.searchsorted(first_rows, row, side="right")) - 1
            return families[node].at, self.row_name(families[node], int(row - first_rows[node]))

        for cell in np.flatnonzero(~((values >= 0) & (values < 1e100)))[:1]:
            at, name = locate(int(np.searchsorted(indptr, cell, side="right")) - 1)
            raise self.fault(at, f"{name} holds {values[cell]:g}, which is not a probability")
        totals: Floats = np.add.reduceat(values, indptr[:-1])
        for row in unexplained(values, indptr, totals, lambda: self._text)[:1]:
            at, name = locate(row)
            way_out = lone_entry_help(totals[row]) if is_lone_shortfall(values[indptr[row] : indptr[row + 1]]) else None
            raise self.fault(at, f"{name} totals {totals[row]:.12g}, not 1", way_out)
        note_scaling(totals, file, lambda row: locate(row)[1])
        return totals


def _as_printed(table: Floats, shape: tuple[int, ...]) -> Callable[[], Fractions]:
    return lambda: decimals(table).reshape(shape)


def is_number(word: str) -> bool:
    try:
        float(word)
    except ValueError:
        return False
    return True
