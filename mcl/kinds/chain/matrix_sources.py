"""The links of a chain that has no rules: from a matrix, a graph, a file or observations."""

from collections.abc import Callable
from itertools import islice

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.labels import label_of
from mcl.core.results import Result
from mcl.core.states import States
from mcl.engines.chains.chain import Chain, require_stochastic
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import MclError, did_you_mean
from mcl.language.environment.frames import Frame
from mcl.language.expressions.conditions import condition
from mcl.language.expressions.evaluator import checked, evaluate, name_or_value, plain_value
from mcl.language.expressions.loops import single_turns
from mcl.language.expressions.options import Options
from mcl.language.rules.state_spaces import declared_states
from mcl.language.values import scalars
from mcl.language.values.operators import holds
from mcl.language.values.result_values import plain, plain_cells
from mcl.language.values.types import (
    MISSING,
    NUMBERS,
    HostTable,
    Range,
    SeriesMap,
    Set,
    SparseMatrix,
    Value,
    described,
    items_of,
    rows_of,
    shown,
)
from mcl.language.values.vectors import as_numbers, gather, item, vector_of
from mcl.numerics.wide import as_floats, decimals
from mcl.runtime.context import note
from mcl.syntax import tree
from mcl.syntax.stray_text import find_decimal_comma

# The links in doubles or, if asked, in Fractions. Files are read once, whichever is asked for later.
MatrixSource = Callable[[bool], WeightedGraph]


def matrix_source(origin: tree.Origin, block: tree.Block, options: Options, shape: Chain | None) -> MatrixSource:
    frame = options.frame
    if not origin.arguments:
        return _walk(block, options.flag("undirected="), frame)
    subject = origin.arguments[-1]
    if origin.verb == "matrix":
        value = plain_value(subject := tree.as_name(subject), frame)
        if not isinstance(value, HostTable | SeriesMap):
            return _matrix(value, subject, options)
    elif origin.verb == "walk" and not (isinstance(subject, tree.Name) and subject.quoted):
        found = frame.env.get(subject.text) if isinstance(subject, tree.Name) else evaluate(subject, frame)
        is_cases = isinstance(found, Result) and found.kind == "cases"
        if found is not MISSING and not (isinstance(found, str | HostTable | SeriesMap) or is_cases):
            return _weights(found, subject, mirror=options.flag("undirected="))
    from mcl.kinds.chain.data_sources import graph_from_data

    return _as_written(graph_from_data(origin.verb, subject, options, shape))


def _as_written(graph: WeightedGraph) -> MatrixSource:
    return lambda exact: (
        graph._replace(rows=graph.rows._replace(data=decimals(as_floats(graph.rows.data)))) if exact else graph
    )


def _matrix(value: Value, syntax: tree.Expression, options: Options) -> MatrixSource:
    weights = _weights(value, syntax, transpose=options.flag("transpose="))
    if options.flag("normalize="):
        return weights

    def stochastic(exact: bool) -> WeightedGraph:
        graph = weights(exact)
        try:
            require_stochastic(graph.rows, graph.states, unchecked=np.diff(graph.rows.indptr) == 0)
        except MclError as fault:
            raise fault.at(syntax.span) from None
        return graph

    return stochastic


def _weights(value: Value, syntax: tree.Expression, transpose: bool = False, mirror: bool = False) -> MatrixSource:
    try:
        unturned = _square(value, syntax)
    except MclError as fault:
        raise fault.at(syntax.span) from None
    if not (transpose or mirror):
        return unturned

    def turned(exact: bool) -> WeightedGraph:
        graph = unturned(exact)
        sources, targets, data = graph.rows.sources(), graph.rows.indices, graph.rows.data
        if mirror:
            picks = np.append(np.arange(len(sources)), back := np.flatnonzero(sources != targets))
            sources, targets, data = np.append(sources, targets[back]), np.append(targets, sources[back]), data[picks]
        return graph._replace(rows=CsrMatrix.from_edges(graph.rows.size, targets, sources, data))

    return turned


def _square(value: Value, syntax: tree.Expression) -> MatrixSource:
    if isinstance(value, Chain):
        if value.jump is not None:
            raise MclError("a damped chain cannot be the matrix of another", "declare the walk again")
        return lambda exact: WeightedGraph(
            value.states, (value.exactly() if exact else value).rows, value.labels, value.start
        )
    if isinstance(value, np.ndarray | SparseMatrix):
        rows = CsrMatrix.from_matrix(value)
        return _as_written(WeightedGraph(States.of(range(1, rows.size + 1)), rows))
    if isinstance(value, Result) and len(value.axes) == 2 and value.labels[0] == value.labels[1]:
        labels = value.axes[1].labels
        states, entries = labels if isinstance(labels, States) else States.of(list(labels)), plain_cells(value)
    elif written := rows_of(value):
        for number, row in enumerate(written, 1):
            if len(row) != len(written):
                message = f"row {number} has length {len(row)}, but the matrix has {len(written)} rows"
                raise find_decimal_comma(syntax.span) or MclError(message, "a chain's matrix is square")
        states = States.of(range(1, len(written) + 1))
        entries = vector_of([scalars.number(plain(entry)) for row in written for entry in row])
    else:
        way_out = 'to read a file, write load "FILE"' if isinstance(value, str) else "a matrix is a list of rows"
        raise MclError(f"expected a square matrix, but this is {described(value)}", way_out)
    size = len(states)
    for place in np.flatnonzero(holds("<", entries, 0) | holds("==", entries, scalars.INFINITY))[:1].tolist():
        raise MclError(f"row {place // size + 1}, column {place % size + 1} cannot hold {shown(item(entries, place))}")
    kept = np.flatnonzero(holds(">", entries, 0))
    positive = gather(entries, kept)
    return lambda exact: WeightedGraph(
        states, CsrMatrix.from_edges(size, kept // size, kept % size, as_numbers(positive, len(kept), exact))
    )


def _walk(block: tree.Block, undirected: bool, frame: Frame) -> MatrixSource:
    """Repeated weights add up; a link with no weight counts once, however often it is written."""
    declared = declared_states(block.states, frame) if block.states else None
    vertices: dict[str, tuple[int, Value]] = {}
    weighted: list[tuple[int, int, Value]] = []
    unweighted: dict[tuple[int, int], None] = {}
    repeats: dict[tuple[int, int], tree.Rule] = {}

    def vertices_of(syntax: tree.Expression, turn: Frame) -> list[int]:
        value: Value
        if isinstance(syntax, tree.Name) and turn.local(syntax.constant) is MISSING:
            value = syntax.text
        else:
            value = plain(name_or_value(syntax, turn))
        found = []
        for vertex in items_of(value) if isinstance(value, Range | Set | list) else [value]:
            if not isinstance(vertex, (*NUMBERS, str, tuple)):
                raise MclError(f"a vertex is a name or a number, not {described(vertex)}", span=syntax.span)
            if declared is None:
                index, _ = vertices.setdefault(label_of(vertex), (len(vertices), vertex))
            elif (known := declared.find(vertex)) is None:
                close = did_you_mean(label_of(vertex), declared)
                raise MclError(f"{shown(vertex)} is not among the states", close, syntax.span)
            else:
                index = known
            found.append(index)
        return found

    for rule in block.rules:
        if rule.situation is None or isinstance(rule.situation, tree.Word):
            raise MclError("a link needs a vertex on its left", 'write "a -- b" or "a -> b"', rule.span)
        for branch in rule.branches:
            for turn in single_turns(branch.loops, branch.condition, frame):
                if rule.condition and not condition(rule.condition, turn):
                    continue
                sources = vertices_of(rule.situation, turn)
                pairs = [(source, target) for target in vertices_of(branch.target, turn) for source in sources]
                both_ways = undirected or rule.arrow == "--"
                if branch.takes_rest:
                    raise MclError('a walk has weights, which leave no "rest"', span=branch.span)
                for pair in pairs if branch.probability is None else ():
                    if pair in unweighted:
                        repeats.setdefault((min(pair), max(pair)) if both_ways else pair, rule)
                if both_ways:
                    pairs += [(target, source) for source, target in pairs if source != target]
                if branch.probability is None:
                    unweighted.update(dict.fromkeys(pairs))
                elif weight := checked(_weight, branch.probability, turn):
                    weighted += [(*pair, weight) for pair in pairs]
    if not (declared or vertices):
        raise MclError("this walk has no links", span=block.span)
    states = declared or States.of([vertex for _, vertex in vertices.values()])
    for (source, target), rule in islice(repeats.items(), 1):
        count = f"{len(repeats):,} link{'s' * (len(repeats) > 1)}"
        example = f"{states[source]} {rule.arrow} {states[target]}"
        note(f"this walk repeats {count} with no weight, such as {example}; each counts once", rule.span)
    links = [*weighted, *((*pair, 1) for pair in unweighted)]
    sources_, targets = (np.array([link[end] for link in links], dtype=np.int64) for end in (0, 1))
    weights = vector_of([link[2] for link in links])
    return lambda exact: WeightedGraph(
        states, CsrMatrix.from_edges(len(states), sources_, targets, as_numbers(weights, len(links), exact))
    )


def _weight(value: Value) -> Value:
    if not 0 <= scalars.number(value) < scalars.INFINITY:
        raise MclError(f"a weight cannot be {shown(value)}")
    return value
