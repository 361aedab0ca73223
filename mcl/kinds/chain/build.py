"""A `chain` declaration, to a Chain."""

from collections.abc import Callable
from contextlib import suppress
from itertools import islice

import numpy as np

from mcl.core.csr import CsrMatrix
from mcl.core.model import Score
from mcl.core.states import States
from mcl.engines.chains.chain import Chain, Jump, Start, normalized
from mcl.engines.chains.structure import closed_classes
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import MclError, listing
from mcl.kinds.chain.distributions import Weights, distribution, is_start_word, reward
from mcl.kinds.chain.matrix_sources import matrix_source
from mcl.kinds.chain.names import ChainNames, add_masks, names_with_labels, require_new, start_as_written
from mcl.kinds.chain.questions import StartSpec
from mcl.kinds.chain.vocabulary import CHAIN_ORIGINS
from mcl.language.environment.frames import Frame
from mcl.language.environment.scope import Env
from mcl.language.expressions.conditions import condition
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.options import Options
from mcl.language.expressions.sets import members
from mcl.language.rules.compiler import RuleCompiler
from mcl.language.rules.state_spaces import declared_states
from mcl.language.values.operators import arithmetic
from mcl.language.values.types import Value, described
from mcl.language.values.vectors import as_numbers, vector_of
from mcl.numerics.arithmetic import concatenated, times
from mcl.numerics.arrays import Array, Bools, Ints
from mcl.numerics.wide import sum_by
from mcl.runtime.context import note
from mcl.syntax import tree
from mcl.syntax.names import quoted

Transitions = Callable[[bool], tuple[CsrMatrix, Jump | None]]  # in doubles or, if asked, in Fractions


def build_chain(syntax: tree.Chain, env: Env) -> Chain:
    frame, block = Frame(env), syntax.block
    if syntax.origin:
        names, transitions, graph = _from_links(syntax, syntax.origin, frame)
    else:
        (names, transitions), graph = _from_rules(syntax, frame), None
    rows, jump = transitions(False)
    whole = frame.over(names)
    masks = {
        **(graph.labels if graph else {}),
        **{label.name.text: members(label.value, whole) for label in block.labels},
    }
    add_masks(names, masks)
    for definition in block.rewards:
        require_new(definition.name, names)
        names.rewards[definition.name.text] = reward(definition.value, whole)

    def rebuild_exactly() -> Chain:
        exact_rows, exact_jump = transitions(True)
        exact = Chain(exact_rows, names.states, jump=exact_jump, labels=masks)
        # An irrational start or reward is left out. It bars only the queries that use it.
        with suppress(MclError):
            exact.start = names.start and names.start.as_start(frame.over(names), True)
        for name, value in names.rewards.items():
            with suppress(MclError):
                exact.rewards[name] = as_numbers(value, len(exact), exact=True)
        return exact

    chain = Chain(
        rows,
        names.states,
        jump=jump,
        labels=masks,
        rewards={name: as_numbers(value, whole.size) for name, value in names.rewards.items()},
        fit=graph.fit if graph else None,
        rebuild_exactly=rebuild_exactly,
    )
    if chain.fit:  # The moves out of a state that is declared absorbing are no part of the model.
        absorbing = _absorbing(block, whole)
        chain.score = Score(*chain.fit.scores[slice(None) if absorbing is None else ~absorbing].sum(axis=0).tolist())
    try:
        names.starts_stationary = block.start is not None and is_start_word(block.start, "stationary", whole)
        if block.start is None:
            names.start = start_as_written(graph.start if graph else None, names.states)
        elif names.start is None and not names.starts_stationary:
            names.start = _declared_start(block.start, whole)
        if names.starts_stationary:
            chain.start = stationary_start(chain).on(chain)
        elif names.start:
            chain.start = names.start.as_start(whole, False)
    except MclError as fault:
        raise fault.at((block.start or syntax).span) from None
    chain.remember("names", lambda: names)
    return chain


def stationary_start(chain: Chain) -> StartSpec:
    if len(closed := closed_classes(chain)) > 1:
        raise MclError(
            f"this chain has {len(closed)} closed classes, so no single stationary distribution to start from"
        )
    return StartSpec(Start(closed[0]), is_stationary=True)


def _declared_start(syntax: tree.Expression, frame: Frame) -> Weights:
    if (weights := distribution(syntax, frame, partial_states=True)) is None:
        raise MclError(
            "a start is one state or a distribution, not a set", "write {a: 1/2, b: 1/2}, or uniform", syntax.span
        )
    return weights


def _absorbing(block: tree.Block, frame: Frame) -> Bools | None:
    return np.logical_or.reduce([members(part, frame) for part in block.absorbing]) if block.absorbing else None


def _with_loops(rows: CsrMatrix, absorbing: Bools, exact: bool) -> CsrMatrix:
    """The rows, with those of the absorbing states replaced by loops."""
    kept, loops = np.flatnonzero(~absorbing[rows.sources()]), np.flatnonzero(absorbing)
    sources, targets = np.append(rows.sources()[kept], loops), np.append(rows.indices[kept], loops)
    return CsrMatrix.from_edges(
        rows.size, sources, targets, concatenated([rows.data[kept], as_numbers(1, len(loops), exact)])
    )


# ---- From rules


def _from_rules(syntax: tree.Chain, frame: Frame) -> tuple[ChainNames, Transitions]:
    block, title = syntax.block, syntax.name.text
    if block.states is None:
        raise MclError(
            f"{title} does not say what its states are",
            'begin with a line such as "states sun, rain"',
            syntax.name.span,
        )
    names = names_with_labels(title, declared_states(block.states, frame), block, frame)
    if block.states.reachable:
        names.states = States(names.states.variables, _reachable(block, names, frame))
    elif block.states.where:
        codes = np.flatnonzero(np.broadcast_to(condition(block.states.where, frame.over(names)), len(names.states)))
        if not len(codes):
            raise MclError("no state meets this condition", span=block.states.where.span)
        names.states = States(names.states.variables, names.states.coding.array(codes))

    def transitions(exact: bool) -> tuple[CsrMatrix, None]:
        whole = frame.over(names)
        absorbing = _absorbing(block, whole)
        try:
            edges = RuleCompiler(block.rules, whole, names.states, absorbing, exact=exact).edges()
        except MclError as fault:
            raise fault.at(syntax.name.span) from None
        return normalized(CsrMatrix.from_edges(whole.size, *edges)), None

    return names, transitions


def _reachable(block: tree.Block, names: ChainNames, frame: Frame) -> Array:
    from mcl.language.rules.exploration import explore

    assert block.states
    where = block.states.where
    if block.start is None or tree.is_word(block.start, "stationary"):
        raise MclError(
            "reachable needs a start to explore from", 'add a line such as "start (0, 0)"', block.states.span
        )
    names.start = _declared_start(block.start, frame.over(names, 0))
    coding = names.states.coding

    def allowed(codes: Array) -> Bools:
        kept = coding.is_state(codes)
        if where and kept.any():
            kept[kept] = condition(where, frame.over(names, codes[kept]))
        return kept

    def successors(codes: Array) -> tuple[Ints, Array]:
        frontier = frame.over(names, codes)
        flows = RuleCompiler(block.rules, frontier, names.states, _absorbing(block, frontier), whole=False).apply()
        sources = np.concatenate([np.arange(0), *(flow.rows for flow in flows)])
        targets = [np.broadcast_to(coding.array(flow.targets), len(flow.rows)) for flow in flows]
        reached = np.concatenate([codes[:0], *targets])
        kept = allowed(reached)
        return (sources, reached) if kept.all() else (sources[kept], reached[kept])

    if not allowed(names.start.codes).all():
        raise MclError('the start does not meet the "where" condition', span=block.start.span)
    return explore(names.start.codes, successors, coding, names.title)


# ---- From links


def _from_links(syntax: tree.Chain, origin: tree.Origin, frame: Frame) -> tuple[ChainNames, Transitions, WeightedGraph]:
    block = syntax.block
    options = Options(origin.options, CHAIN_ORIGINS[origin.verb], origin.verb, frame)
    damping = options.share("damping=", lambda damping: 0 <= damping <= 1, "from 0 to 1")
    jump_syntax = None if damping is None else options.syntax("jump=")
    try:
        shape = _shape(origin.arguments[0], frame) if len(origin.arguments) > 1 else None
        source = matrix_source(origin, block, options, shape)
        graph = source(False)
    except MclError as fault:
        raise fault.at(origin.span) from None
    options.finish()
    if shape and block.states:
        raise MclError("the shape gives the states", "leave this line out", block.states.span)
    states = _renamed(graph.states, block.states, frame) if block.states and origin.arguments else graph.states
    if block.states and origin.verb == "fit":  # Its order is that of first appearance, which the file does not show.
        pairs = islice(zip(graph.states, states, strict=True), 20)
        if changes := [f"{old} is now {new}" for old, new in pairs if old.casefold() != new.casefold()]:
            note(f"states are renamed in order: {listing(changes)}", block.states.span)
    if block.states and (block.states.where or block.states.reachable):
        raise MclError('"where" and "reachable" need a chain with rules', span=block.states.span)
    if shape:
        graph = graph._replace(labels=shape.labels)
    names = names_with_labels(syntax.name.text, states, block, frame, graph.labels, shape)
    whole = frame.over(names)
    absorbing = _absorbing(block, whole)
    jump_weights = _declared_start(jump_syntax, whole) if jump_syntax else None

    def transitions(exact: bool) -> tuple[CsrMatrix, Jump | None]:
        rows = (source(True) if exact else graph).rows
        rows = normalized(rows if absorbing is None else _with_loops(rows, absorbing, exact))
        dead_ends = np.diff(rows.indptr) == 0
        if damping is not None:
            return _damped(rows, damping, dead_ends, absorbing, jump_weights, whole, exact)
        if dead_ends.any():
            stuck = states.texts(np.flatnonzero(dead_ends)[:9])
            typed = [quoted(name) if isinstance(states.value(states.index(name)), str) else name for name in stuck[:3]]
            way_out = f"add the block {{ absorbing {', '.join(typed)}{', …' * (len(stuck) > 3)} }}"
            if origin.verb == "fit":
                way_out = f"if it is never left, {way_out}; if the data only stop there, add prior=1"
                raise MclError(f"the data show no way out of {listing(stuck)}", way_out, origin.span)
            way_out += ", or damping=0.85 to jump from dead ends" * (origin.verb == "walk")
            raise MclError(f"there is no way out of {listing(stuck)}", way_out, origin.span)
        return rows, None

    return names, transitions, graph


def _shape(syntax: tree.Expression, frame: Frame) -> Chain:
    if not isinstance(shape := evaluate(tree.as_name(syntax), frame), Chain):
        way_out = 'write fit "FILE" column=NAME, or fit SHAPE "FILE" column=NAME'
        raise MclError(f"expected a chain to give the shape, but this is {described(shape)}", way_out, syntax.span)
    if shape.jump is not None:
        raise MclError("a damped chain cannot be a shape", "declare it without damping=", syntax.span)
    return shape


def _renamed(old: States, line: tree.States, frame: Frame) -> States:
    new = declared_states(line, frame)
    if len(new) != len(old):
        raise MclError(
            f"this names {len(new)} states, but the chain has {len(old)}", f"they are {listing(old)}", line.span
        )
    if len(new) < 10_000 and _moves_a_name(list(old), list(new)):
        raise MclError(
            f"this could reorder the states {listing(old)}, or give each another's name",
            "list them in that order, or leave the line out",
            line.span,
        )
    return new


def _moves_a_name(old: list[str], new: list[str]) -> bool:
    """Numbers may shift, as from 1..3 to 0..2, but a word that changes place is likely meant for its old state."""
    if set(old) == set(new):
        return old != new
    words = {name.casefold() for name in old if any(map(str.isalpha, name))}
    return any(was.casefold() != now.casefold() in words for was, now in zip(old, new, strict=True))


def _damped(
    rows: CsrMatrix,
    damping: Value,
    dead_ends: Bools,
    absorbing: Bools | None,
    jump: Weights | None,
    whole: Frame,
    exact: bool,
) -> tuple[CsrMatrix, Jump | None]:
    size = rows.size
    kinds = dead_ends + (0 if absorbing is None else 2 * absorbing)  # linked, dead end, absorbing
    follow = as_numbers(vector_of([damping, 0, 1]), 3, exact)
    jumping = arithmetic("-", 1, damping)
    chance = as_numbers(vector_of([jumping, 1, 0]), 3, exact)[kinds]
    rows = rows._replace(data=times(rows.data, follow[:1] if absorbing is None else follow[kinds[rows.sources()]]))
    if damping == 0:
        loops = np.flatnonzero(kinds == 2)
        rows = CsrMatrix.from_edges(size, loops, loops, as_numbers(1, len(loops), exact))
    if jumping == 0 and not dead_ends.any():
        return rows, None
    if jump is None:
        return rows, Jump(chance, as_numbers(arithmetic("/", 1, size), size, exact))
    start = jump.as_start(whole, exact)
    assert start.weights is not None
    return rows, Jump(chance, sum_by(start.states, start.weights, size))
