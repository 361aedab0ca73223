"""A `noisy node` declaration, to a NoisyNode."""

import math
from collections.abc import Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from mcl.core.labels import label_of
from mcl.engines.networks.noisy import Cause, NoisyNode
from mcl.errors import MclError, listing
from mcl.language.environment.faults import each_checked
from mcl.language.environment.frames import ModelNames
from mcl.language.environment.scope import Env
from mcl.language.rules.causes import CauseNames, Proposals, proposals_of
from mcl.numerics.arrays import Array, Fractions
from mcl.runtime.context import progress
from mcl.syntax import tree


def noisy_node(syntax: tree.Node, names: ModelNames, env: Env) -> NoisyNode:
    assert isinstance(names, CauseNames) and names.outcomes
    states, rules = list(map(label_of, names.outcomes.values)), syntax.block.rules
    parents, sizes = list(names.axes), list(map(len, names.states.variables))

    def proposed(rule: tree.Rule) -> Proposals:
        progress("applying rules")
        return proposals_of(rule, names, env, exact=False)

    written = each_checked(proposed, rules, env.answerer.is_checking)
    baseline = _baseline(syntax, states, written)

    def table(proposals: Proposals) -> Array:
        shape = [sizes[axis] for axis in proposals.axes]
        cells = np.zeros((math.prod(shape), len(states)), proposals.table.dtype)
        cells[:, baseline] = 1
        cells[proposals.rows] = proposals.table[:, :-1]
        cells[proposals.rows, baseline] = proposals.table[:, -1]
        return cells.reshape(*shape, -1)

    def exact_table(rule: tree.Rule) -> Fractions:
        progress("applying rules")
        fractions: Fractions = table(proposals_of(rule, names, env, exact=True)) * Fraction(1)
        return fractions

    causes = (
        Cause(tuple(parents[axis] for axis in proposals.axes), table(proposals), partial(exact_table, rule))
        for rule, proposals in zip(rules, written, strict=True)
        if len(proposals.rows)
    )
    return NoisyNode(names.title, states, parents, sizes, baseline, causes)


def _baseline(syntax: tree.Node, states: Sequence[str], written: Sequence[Proposals]) -> int:
    """The one state that no rule names."""
    assert syntax.block.states
    name, span = syntax.name.text, syntax.block.states.span
    named = {state for proposals in written for state in proposals.named}
    unnamed = [place for place in range(len(states)) if place not in named]
    if not unnamed:
        way_out = "leave out the branches for the state that it has when no cause acts"
        raise MclError(f"the rules of {name} name every state, so it has no baseline", way_out, span)
    if len(unnamed) > 1:
        either = listing((states[place] for place in unnamed), last="or")
        example = states[next((place for place in unnamed if 0 < place < len(states) - 1), unnamed[-1])]
        rule = f"{'_ -> ' * bool(syntax.parents)}{example}: 0"
        way_out = f'name all but the baseline, if need be in a rule such as "{rule}"'
        raise MclError(f"no rule names {either}, so the baseline of {name} is not clear", way_out, span)
    if 0 < (baseline := unnamed[0]) < len(states) - 1:
        message = f"no rule names {states[baseline]}, so it is the baseline of {name}, but it is neither first nor last"
        raise MclError(message, "list the states in order from the baseline, since the farthest proposal wins", span)
    return baseline
