"""A model written as an mcl script, one rule for each row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from mcl.core.labels import label_of
from mcl.core.states import States
from mcl.data.cells import as_state
from mcl.data.faults import excerpt
from mcl.engines.chains.chain import Chain
from mcl.engines.networks.network import Network, Node
from mcl.engines.networks.noisy import Cause, NoisyNode
from mcl.errors import MclError
from mcl.formats.chains.transitions import full_rows
from mcl.formats.networks.row_text import row_texts
from mcl.numerics.arrays import Fractions, Ints
from mcl.numerics.wide import Numbers, Wide, decimals, is_exact
from mcl.runtime import thresholds
from mcl.runtime.context import progress
from mcl.syntax.names import quoted

_MOST_RULES = 64  # for one cause. Each is matched against all of its situations, so more go in one rule's maps.


def _name(name: str) -> str:
    if "\n" in name or "\r" in name or not name:
        raise MclError(f"a script cannot hold the name {excerpt(name)}", "a name is not empty, and stays on one line")
    return quoted(name)


def _value(value: Any) -> str:
    state = value if type(value) is int or isinstance(value, Fraction) else as_state(label_of(value))
    return _name(state) if isinstance(state, str) else label_of(state)


def _numbers(numbers: Numbers) -> list[str]:
    if isinstance(numbers, Wide):
        parts = zip(numbers.floats().tolist(), numbers.mantissa.tolist(), numbers.exponent.tolist(), strict=True)
        far = numbers.out_of_range().tolist()
        return [f"{m!r} * 2^{e}" if out else repr(x) for (x, m, e), out in zip(parts, far, strict=True)]
    return list(map(label_of if is_exact(numbers) else repr, numbers.tolist()))


def _as_simple_fractions(numbers: Numbers) -> Numbers:
    """1/3 in place of the double nearest to it. Other doubles stay as they are."""
    if isinstance(numbers, Wide) or is_exact(numbers):
        return numbers
    pairs = ((number, Fraction(number).limit_denominator(10**6)) for number in numbers.tolist())
    return np.array([simple if float(simple) == number else number for number, simple in pairs], dtype=object)


def keeps_variables(states: States) -> bool:
    """Whether `states` can be declared by its variables. Part of a product is written as a list of names."""
    return all(variable.name for variable in states.variables) and (states.codes is None or len(states.variables) == 1)


def _states(states: States) -> tuple[str, list[str]]:
    """The declaration of the states, and each of them as source text."""
    if len(states.variables) == 1:
        values = states.variables[0].values
        domains = [values if states.codes is None else [values[code] for code in states.codes.tolist()]]
    else:
        domains = [variable.values for variable in states.variables] if keeps_variables(states) else [states]
    texts = [list(map(_value, values)) for values in domains]
    if not keeps_variables(states):
        return _span(domains[0]) or _wrapped(texts[0]), texts[0]
    names = [variable.name or "" for variable in states.variables]
    _require_apart(names, (value for values in domains for value in values))
    declared = [
        f"{_name(name)} in {_span(values) or '{' + _wrapped(listed) + '}'}"
        for name, values, listed in zip(names, domains, texts, strict=True)
    ]
    return _tuple(declared), list(map(_tuple, product(*texts)))


def _require_apart(variables: Sequence[str], values: Iterable[Any]) -> None:
    """On the left of a rule, a name that is also a variable's would fit every situation."""
    for name in set(variables).intersection(value for value in values if isinstance(value, str)):
        if isinstance(as_state(name), str):
            raise MclError(f"a script cannot hold {excerpt(name)} as both a variable and a state", "rename one of them")


def _span(values: Any) -> str | None:
    return f"{values[0]}..{values[-1]}" if isinstance(values, range) and values.step == 1 else None


def _tuple(parts: Sequence[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _wrapped(items: Sequence[str]) -> str:
    return ",\n    ".join(", ".join(items[first : first + 10]) for first in range(0, len(items), 10))


def _pairs(names: Sequence[str], states: Ints, numbers: Numbers) -> list[str]:
    return [f"{names[state]}: {number}" for state, number in zip(states.tolist(), _numbers(numbers), strict=True)]


def write_chain(chain: Chain, name: str) -> Iterator[str]:
    rows = full_rows(chain)
    is_small = len(rows.indices) <= thresholds.MOST_EXACT_NUMBERS
    if is_small and chain.jump is None:
        with suppress(MclError):  # an irrational probability has no exact form
            rows = chain.exactly().rows
    tidy = _as_simple_fractions if is_small else lambda numbers: numbers
    declaration, names = _states(chain.states)
    yield f"chain {_name(name)} {{\n  states {declaration}\n"
    for label, members in chain.labels.items():
        listed = _wrapped([names[state] for state in np.flatnonzero(members).tolist()])
        yield f"  label {_name(label)} = {{{listed}}}\n"
    for title, reward in chain.rewards.items():
        paid = np.flatnonzero((reward > 0) | (reward < 0))
        amounts = "{" + _wrapped(_pairs(names, paid, tidy(reward[paid]))) + "}" if len(paid) else "0"
        yield f"  reward {_name(title)} = {amounts}\n"
    if start := chain.start:
        each = [names[state] for state in start.states.tolist()]
        items = each if start.weights is None else _pairs(names, start.states, tidy(start.weights))
        yield f"  start {each[0] if len(each) == 1 else '{' + _wrapped(items) + '}'}\n"
    state = 0
    while state < rows.size:
        progress("writing", state / rows.size)
        first = rows.indptr[state]
        stop = min(int(np.searchsorted(rows.indptr, first + thresholds.WRITE_CHUNK)), rows.size)
        entries = slice(first, rows.indptr[stop])
        branches = _pairs(names, rows.indices[entries], rows.data[entries])
        edges = (rows.indptr[state : stop + 1] - first).tolist()
        rules = zip(names[state:stop], edges, edges[1:], strict=False)
        yield "".join([f"  {source} -> {', '.join(branches[low:high])}\n" for source, low, high in rules])
        state = stop
    yield "}\n"


def write_network(network: Network, name: str) -> Iterator[str]:
    is_small = sum(node.table.size for node in network if not node.is_noisy) <= thresholds.MOST_EXACT_NUMBERS
    states = {node.name: list(map(_value, node.states)) for node in network}
    yield f"network {_name(name)} {{\n"
    for node in network:
        _require_apart(
            node.parents, (state for member in (*node.parents, node.name) for state in network[member].states)
        )
        given = f" | {', '.join(map(_name, node.parents))}" if node.parents else ""
        word = "noisy node" if node.is_noisy else "node"
        yield f"  {word} {_name(node.name)}{given} {{\n    states {', '.join(states[node.name])}\n"
        rules = _noisy_rules(node, states) if isinstance(node, NoisyNode) else _table_rules(node, states, is_small)
        for situation, branches in rules:
            yield f"    {situation} -> {branches}\n" if node.parents else f"    {branches}\n"
        yield "  }\n"
    yield "}\n"


def _table_rules(node: Node, states: Mapping[str, Sequence[str]], exactly: bool) -> Iterator[tuple[str, str]]:
    situations = product(*(states[parent] for parent in node.parents))
    for situation, row in zip(situations, _rows(node, exactly), strict=True):
        yield _tuple(situation), f"[{row}]"


def _rows(node: Node, exactly: bool) -> Iterable[str]:
    if exactly:
        with suppress(MclError):
            return [", ".join(_numbers(row)) for row in node.exact_table().reshape(-1, len(node.states))]
    return row_texts(node, ", ")


def _noisy_rules(node: NoisyNode, states: Mapping[str, Sequence[str]]) -> Iterator[tuple[str, str]]:
    """The situations of a cause exclude each other, so a rule for each of them is the same as one for all."""
    own = states[node.name]
    unnamed = dict.fromkeys(state for state in range(len(own)) if state != node.baseline)
    for cause in node.causes:
        progress("writing")
        parents = list(map(_name, cause.parents))
        situations = product(*(states[parent] for parent in cause.parents))
        rows = [
            (situation, proposed)
            for situation, row in zip(situations, _exact_rows(cause), strict=True)
            if (proposed := {state: label_of(p) for state, p in enumerate(row) if p and state != node.baseline})
        ]
        named = sorted({state for _, proposed in rows for state in proposed})
        for state in named:
            unnamed.pop(state, None)
        if len(rows) > _MOST_RULES and len(parents) > 1:
            maps = ([f"{_tuple(key)}: {row[state]}" for key, row in rows if state in row] for state in named)
            lookups = (f"get({{{_wrapped(pairs)}}}, {_tuple(parents)}, 0)" for pairs in maps)
            yield "_", ", ".join(f"{own[state]}: {lookup}" for state, lookup in zip(named, lookups, strict=True))
            continue
        for situation, proposed in rows:
            tests = ", ".join(f"{parent} = {state}" for parent, state in zip(parents, situation, strict=True))
            yield f"({tests})" if tests else "_", ", ".join(f"{own[state]}: {p}" for state, p in proposed.items())
    if unnamed:  # They would be taken for the baseline.
        yield "_", ", ".join(f"{own[state]}: 0" for state in unnamed)


def _exact_rows(cause: Cause) -> Fractions:
    """Rows that total exactly 1, because the baseline's probability is read back as what the others leave."""
    width = cause.table.shape[-1]
    with suppress(MclError):  # an irrational probability has no exact form
        return cause.rationals().reshape(-1, width)
    rows = decimals(cause.table.reshape(-1, width))
    rows[np.arange(len(rows)), rows.argmax(axis=1)] += 1 - rows.sum(axis=1)
    return rows
