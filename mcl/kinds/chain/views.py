"""How a chain is shown, and the answers of `classify` and `spectrum`."""

from collections.abc import Iterator
from functools import partial
from itertools import groupby

import numpy as np

from mcl.core.results import Result
from mcl.display.blocks import Block, Line, Room, TableBlock, hidden
from mcl.display.digits import complex_text, number_text
from mcl.display.items import sequence_text
from mcl.display.terminal import printable, right, width_of
from mcl.display.views import Columns, Diagram, ModelView, View, row_ranges
from mcl.engines.chains.chain import Chain, Fit
from mcl.errors import counted, listing
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.wide import Numbers, Wide, as_floats

_MOST_LAYERED = 60  # arrows; a larger tangle is left to springs


class ChainView(ModelView):
    def __init__(self, chain: Chain) -> None:
        self.chain, self.count = chain, len(chain.rows.indices)

    def summary(self) -> str:
        noun = "fitted chain" if self.chain.fit else "damped chain" if self.chain.jump else "chain"
        return f"a {noun} of {counted(len(self.chain), 'state')} and {counted(self.count, 'transition')}"

    def blocks(self, result: Result, room: Room) -> list[Block]:
        return [Line(self.summary()), *_chain_blocks(self.chain, room)]

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        chain, sources, fit = self.chain, self.chain.rows.sources(), self.chain.fit
        entries = _fit_entries(chain, fit) if fit else None
        is_tiny = isinstance(chain.rows.data, Wide) and chain.rows.data.out_of_range().any()
        for rows in row_ranges(self.count, size):
            columns: Columns = [
                ("from", chain.states.texts(sources[rows])),
                ("to", chain.states.texts(chain.rows.indices[rows])),
                ("probability", as_floats(chain.rows.data[rows])),
            ]
            if is_tiny:
                columns.append(("log", Wide.of(chain.rows.data[rows]).log()))
            if fit and entries is not None:
                for name, known in (("count", fit.counts), ("low", fit.low), ("high", fit.high)):
                    columns.append((name, [known[at] if at >= 0 else None for at in entries[rows].tolist()]))
            yield columns

    def json(self, result: Result) -> object:
        """Its size and names, and the evidence for a fit. `save` writes the chain itself."""
        chain = self.chain
        facts: dict[str, object] = {"states": len(chain), "transitions": self.count}
        facts |= {"labels": list(chain.labels), "rewards": list(chain.rewards)}
        if fit := chain.fit:
            ends = {"from": chain.states.texts(fit.sources), "to": chain.states.texts(fit.targets)}
            facts["fit"] = {**ends, "count": fit.counts, "low": fit.low, "high": fit.high}
        return facts

    def diagram(self) -> Diagram:
        from mcl.formats.dot import chain_dot

        return Diagram(max(self.count, len(self.chain)), self.count <= _MOST_LAYERED, partial(chain_dot, self.chain))

    def diagram_lines(self, most: int, fancy: bool) -> tuple[list[str], int]:
        return _arrow_lines(self.chain, most, fancy), self.count


def _transitions(chain: Chain, most: int) -> list[list[str]]:
    """From, to and probability, for the first transitions."""
    entries = np.arange(min(len(chain.rows.indices), most))
    sources = np.searchsorted(chain.rows.indptr, entries, side="right") - 1
    columns = chain.states.texts(sources), chain.states.texts(chain.rows.indices[entries])
    return [list(row) for row in zip(*columns, _texts(chain.rows.data[entries]), strict=True)]


def _fit_entries(chain: Chain, fit: Fit) -> Ints:
    """For each transition of the chain, its place in the fit, or -1 if it was not estimated."""
    keys = fit.sources.astype(np.int64) * len(chain) + fit.targets
    wanted = chain.rows.sources().astype(np.int64) * len(chain) + chain.rows.indices
    if not len(keys):
        return np.full(len(wanted), -1)
    order = np.argsort(keys)
    found = order[np.searchsorted(keys, wanted, sorter=order).clip(max=len(keys) - 1)]
    return np.where(keys[found] == wanted, found, -1)


def _texts(numbers: Numbers) -> list[str]:
    wide = Wide.of(numbers)
    return list(map(number_text, wide.floats().tolist(), wide.log().tolist()))


def _chain_blocks(chain: Chain, room: Room) -> list[Block]:
    header, rows = ["from", "to", "probability"], _transitions(chain, room.rows)
    if fit := chain.fit:
        header += ["count", "95% low", "95% high"]
        for row, entry in zip(rows, _fit_entries(chain, fit)[: len(rows)].tolist(), strict=True):
            ends = (number_text(float(end[entry]), bound=1e-3) for end in (fit.low, fit.high))
            row += [f"{fit.counts[entry]:.12g}", *ends] if entry >= 0 else ["", "", ""]
    blocks: list[Block] = [TableBlock(header, rows, 2), *hidden(len(chain.rows.indices) - len(rows), "transition")]
    if chain.jump:
        blocks.append(Line("what a state's links leave of 1 is its chance of jumping", "aside"))
    for name, known in (("labels", chain.labels), ("rewards", chain.rewards)):
        if known:
            blocks.append(Line(f"{name}: {listing(known, 20)}"))
    if chain.start:
        states = chain.start.states
        blocks.append(
            Line(f"start: {chain.states[int(states[0])] if len(states) == 1 else counted(len(states), 'state')}")
        )
    return blocks


def _arrow_lines(chain: Chain, most: int, fancy: bool) -> list[str]:
    rows = [list(map(printable, row)) for row in _transitions(chain, most)]
    margin, middle = (max((width_of(row[column]) for row in rows), default=0) for column in (0, 2))
    only, first, inner, last, shaft, head = (
        ("───", "─┬─", " ├─", " └─", "─", "▶") if fancy else ("---", "-+-", " +-", " `-", "-", ">")
    )
    lines = []
    for source, group in groupby(rows, key=lambda row: row[0]):
        arrows = list(group)
        forks = [only] if len(arrows) == 1 else [first, *[inner] * (len(arrows) - 2), last]
        for number, (fork, (_, target, chance)) in enumerate(zip(forks, arrows, strict=True)):
            arrow = f"{fork} {chance} {shaft * (middle - len(chance) + 1)}{head}"
            lines.append(f"{right('' if number else source, margin)} {arrow} {target}")
    return lines


class ClassesView(View):
    def blocks(self, result: Result, room: Room) -> list[Block]:
        found = result.value
        words = [name if found[name] else f"not {name}" for name in ("irreducible", "ergodic", "reversible")]
        if found["period"] is not None:
            words.append("aperiodic" if found["period"] == 1 else f"period {found['period']}")
        rows = []
        for each in found["classes"][: room.rows]:
            states, most = each["states"], room.columns // 2
            more = f" ({counted(len(states), 'state')})" if len(states) > most else ""
            members = sequence_text(states, most, room) + more
            name = "" if each["name"].startswith("{") or each["name"] == members else f"{each['name']}: "
            rows.append(["closed" if each["closed"] else "transient", str(each["period"] or "none"), name + members])
        table = TableBlock(["class", "period", "states"], rows, 3)
        return [Line(", ".join(words)), table, *hidden(len(found["classes"]) - len(rows), "class")]

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        for number, each in enumerate(result.value["classes"], 1):
            facts = {"class": number, "closed": each["closed"], "period": each["period"]}
            yield [("state", each["states"]), *((name, [fact] * len(each["states"])) for name, fact in facts.items())]


class SpectrumView(View):
    def blocks(self, result: Result, room: Room) -> list[Block]:
        found = result.value
        values, forms = found["eigenvalues"][: room.rows], found.get("closed_forms")
        rows = [[complex_text(*value), number_text(abs(complex(*value)))] for value in values]
        if forms:
            rows = [[form, *row] for form, row in zip(forms, rows, strict=False)]
        table = TableBlock(["closed form"] * bool(forms) + ["eigenvalue", "modulus"], rows, int(bool(forms)))
        blocks = [table, *hidden(len(found["eigenvalues"]) - len(rows), "eigenvalue")]
        if found["gap"] is not None:
            blocks.append(Line(f"gap {number_text(found['gap'])}"))
        if found["diagonalizable"] is not None:
            verdict = "diagonalizable: P = Q⁻¹DQ" if found["diagonalizable"] else "defective: P cannot be diagonalized"
            blocks.append(Line(verdict))
        for key, name in (("Q", "Q"), ("Q_inverse", "Q⁻¹")):
            if (matrix := found.get(key)) is not None and len(matrix) <= room.columns:
                # Eigenvectors are accurate relative to their largest entry, so rounding noise is dropped.
                pairs = np.array(matrix, dtype=float)
                pairs[np.abs(pairs) < 1e-13 * np.abs(pairs).max(axis=(int(key == "Q"), 2), keepdims=True)] = 0
                cells = [[complex_text(*(float(f"{x:.12g}") for x in pair)) for pair in row] for row in pairs.tolist()]
                blocks += [Line(name, "caption"), TableBlock([""] * len(cells[0]), cells, 0)]
            elif matrix is not None:
                blocks.append(Line(f"{name} has {counted(len(matrix), 'row')}: save the answer to see it", "aside"))
        return blocks

    def columns(self, result: Result, size: int) -> Iterator[Columns]:
        real, imaginary = zip(*result.value["eigenvalues"], strict=True)
        forms = result.value.get("closed_forms")
        yield [("real", real), ("imaginary", imaginary), *([("closed_form", forms)] if forms else [])]

    def complex_points(self, result: Result) -> Array:
        return np.array([complex(*pair) for pair in result.value["eigenvalues"]])
