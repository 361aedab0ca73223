"""The rules of a noisy node. Each is a cause of its own, and is applied only over the parents that it reads."""

import math
from collections.abc import Iterable
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from mcl.core.labels import label_of
from mcl.core.states import States, Variable
from mcl.errors import MclError, counted, listing
from mcl.language.environment.frames import Frame, ModelNames
from mcl.language.environment.scope import Env
from mcl.language.expressions.loops import unrolled
from mcl.language.rules.branches import RowEntry, row_in, target_codes
from mcl.language.rules.compiler import RuleCompiler
from mcl.language.rules.remainders import left_exactly
from mcl.language.values import scalars
from mcl.language.values.operators import holds
from mcl.language.values.types import MISSING, Missing, Value, shown
from mcl.language.values.vectors import gather, item
from mcl.numerics.arrays import Array, Ints
from mcl.numerics.inexact import digits_of
from mcl.numerics.wide import Wide
from mcl.runtime.context import limits, note
from mcl.syntax import tree

_NOTHING = "what a rule leaves of 1 proposes nothing"


class CauseNames(ModelNames):
    """The names in a noisy node's rules. Finding one takes the same time among any number of parents."""

    noun = "situation"

    def __init__(self, title: str, states: States, outcomes: Variable) -> None:
        super().__init__(title, states, outcomes)
        self.read: tuple[int, ...] = ()  # the parents that the present rule reads
        self._symbols = {label_of(value): value for variable in reversed(self._named) for value in variable.values}

    def reading(self, axes: Iterable[int]) -> Self:
        """For a rule that reads these parents. One with a single state makes no difference to it."""
        names = copy(self)
        names.read = tuple(axis for axis in sorted(axes) if len(self.states.variables[axis]) > 1)
        return names

    def symbol(self, name: str) -> Value | Missing:
        value: Value | Missing = self._symbols.get(name, MISSING)
        return value

    def situation_text(self, state: Value) -> str:
        parts = state if isinstance(state, tuple) and len(self.axes) > 1 else (state,)
        given = ", ".join(f"{self.states.variables[axis].name}={shown(parts[axis])}" for axis in self.read)
        return given and f"given {given}"


class Proposals(NamedTuple):
    """What one rule proposes, in the situations that it fits."""

    axes: tuple[int, ...]  # the parents that it reads
    rows: Ints  # among the combinations of their states
    table: Array  # for each of those, the probability of each outcome and then of none
    named: set[int]  # the outcomes that it names, even with probability 0


def proposals_of(rule: tree.Rule, names: CauseNames, env: Env, exact: bool) -> Proposals:
    _require_independent(rule)
    rule = _with_named_parents(_without_bare_name(rule, names, env), names)
    names = names.reading(names.axes[name] for name in _names_in(rule) if name in names.axes)
    _require_room(rule, names, "split it into rules that each read fewer")
    if len(names.read) < len(names.axes):
        with suppress(_UnnamedParentError):
            proposals = _CauseCompiler(rule, frame := _ReadParents(env, names), exact).proposals()
            if not frame.has_strayed:
                return proposals
        names = names.reading(range(len(names.axes)))
        _require_room(rule, names, 'name the parents that matter, as in "(A = yes)" or "_ when CONDITION"')
    return _CauseCompiler(rule, Frame(env).over(names, None if names.read else 0), exact).proposals()


def _require_independent(rule: tree.Rule) -> None:
    if isinstance(rule.situation, tree.Word):
        way_out = 'write "_" for the leak, which always applies, or a condition for the case that you mean'
        raise MclError('the rules of a noisy node are independent, so it has no "else"', way_out, rule.situation.span)
    for branch in rule.branches:
        if branch.takes_rest:
            way_out = "leave this branch out if it is for the baseline, and otherwise write its probability"
            raise MclError(f'a noisy node has no "rest": {_NOTHING}', way_out, branch.span)


def _without_bare_name(rule: tree.Rule, names: CauseNames, env: Env) -> tree.Rule:
    """A parent's name alone fits every situation. That is meant only if the branches read it."""
    if not isinstance(name := rule.situation and tree.ungrouped(rule.situation), tree.Name):
        return rule
    if name.text == "leak" and name.text not in names and not env.has(name.constant):
        raise MclError("leak is not a word of the language", 'the leak is written "_ -> …"', name.span)
    if name.text not in names.axes:
        return rule
    if not any(name.text in _names_in(branch) for branch in rule.branches):
        states = listing(map(shown, names.states.variables[names.axes[name.text]].values))
        way_out = f'write "({name.text} = STATE)" with one of {states}; or "_" for the leak'
        raise MclError(f"this does not say in which state {name.text} is a cause", way_out, name.span)
    return replace(rule, situation=tree.Name(name.span, "_"))


def _with_named_parents(rule: tree.Rule, names: CauseNames) -> tree.Rule:
    """`(yes, _, _)` as `(A = yes)`, which leaves the other parents unread."""
    pattern = rule.situation and tree.ungrouped(rule.situation)
    if not (isinstance(pattern, tree.Collection) and pattern.bracket == "(" and len(pattern.items) == len(names.axes)):
        return rule
    changes = tuple(
        tree.Definition(part.span, tree.Name(part.span, parent), "=", part)
        for parent, part in zip(names.axes, pattern.items, strict=True)
        if not tree.is_word(part, "_")
    )
    return replace(rule, situation=tree.Update(pattern.span, changes) if changes else pattern.items[0])


def _names_in(syntax: tree.Syntax) -> set[str]:
    return {part.text for part in tree.descendants(syntax) if isinstance(part, tree.Name)}


def _require_room(rule: tree.Rule, names: CauseNames, instead: str) -> None:
    assert names.outcomes
    cells = math.prod(len(names.states.variables[axis]) for axis in names.read) * len(names.outcomes) ** 2
    try:
        limits().check("cells", cells, f"this rule reads {counted(len(names.read), 'parent')}, so it", instead)
    except MclError as fault:
        raise fault.at(rule.span) from None


class _UnnamedParentError(Exception):
    """A rule matches whole situations, as `{(yes, no), (no, yes)}` does, so it reads parents without naming them."""


class _ReadParents(Frame):
    """A situation for each combination of the parents that a rule names. The others stay in their first states.

    An error's message reads them all. Anything else that does so has strayed, and needs every situation.
    """

    def __init__(self, env: Env, names: CauseNames) -> None:
        sizes = [len(names.states.variables[axis]) for axis in names.read]
        super().__init__(env, math.prod(sizes))
        self.model, self.has_strayed = names, False
        self._digits = {axis: (math.prod(sizes[at + 1 :]), sizes[at]) for at, axis in enumerate(names.read)}

    def _new_column(self, kind: str, axis: int) -> Value:
        assert self.model
        if kind == "code":
            raise _UnnamedParentError
        if kind != "position":
            return super()._new_column(kind, axis)
        if axis not in self._digits:
            self.has_strayed |= len(self.model.states.variables[axis]) > 1
            return 0
        stride, size = self._digits[axis]
        return np.arange(self.size) // stride % size


class _CauseCompiler(RuleCompiler):
    """Applies one rule, whose probabilities may total less than 1."""

    model: CauseNames

    def __init__(self, rule: tree.Rule, frame: Frame, exact: bool) -> None:
        assert frame.model and frame.model.outcomes
        super().__init__([rule], frame, States([frame.model.outcomes]), exact=exact)
        self.rule, self.estimates = rule, False  # What is left of 1 needs the exact values.

    def proposals(self) -> Proposals:
        rule, (frame, rows) = self.rule, self._fitting(self.rule)
        table = np.zeros((len(rows), len(self.outcomes) + 1), object if self.exact else np.float64)
        if len(rows):
            self._apply_branches(rule, frame, rows)
            proposed = np.zeros(table.size, np.int64)
            for flow in self.flows:
                cells = np.searchsorted(rows, flow.rows) * table.shape[1] + flow.targets
                np.add.at(table.reshape(-1), cells, self._in_range(flow.probability, len(flow.rows)))
                np.add.at(proposed, cells, 1)
            if proposed.max() > 1 and not any(map(self._has_varying_target, rule.branches)):
                message = "this rule proposes one state several times, and those chances would add up"
                raise MclError(message, "for independent causes, write a rule for each", rule.span)
            table[:, -1] = self._in_range(self._left_in(frame, rows), len(rows))
        elif not self.exact:
            note(f"this rule fits no situation of {self.model.title}", rule.span)
        named = {outcome for branch in rule.branches for outcome in self._named_by(branch, frame)}
        named.update(np.flatnonzero((table[:, :-1] > 0).any(axis=0)).tolist())
        return Proposals(self.model.read, rows, table, named)

    def _left_in(self, frame: Frame, rows: Ints) -> Value:
        left = self._settled_rest(self.rule, gather(left_exactly(self._sent.exact, self.frame.size), rows))
        if np.any(overdrawn := holds("<", left, 0)):
            row = int(np.argmax(overdrawn))
            total = shown(digits_of(scalars.subtract(1, item(left, row))).normalize())
            message = f"the probabilities of this cause {frame.describe(row)}".rstrip() + f" total {total}, more than 1"
            way_out = "a cause proposes one state at most; for independent chances, write a rule for each"
            raise MclError(message, way_out, self.rule.span)
        return left

    def _in_range(self, probability: Value, count: int) -> Array:
        if isinstance(numbers := self._numbers(probability, count, self.rule), Wide):
            message = f"{self.model.title} has a probability below 1e-308, which a node's table cannot hold"
            raise MclError(message, span=self.rule.span)
        return numbers

    def _has_varying_target(self, branch: tree.Branch) -> bool:
        loop_names = {loop.name.text for loop in branch.loops}
        return any(word in self.model.axes or word in loop_names for word in _names_in(branch.target))

    def _named_by(self, branch: tree.Branch, fitting: Frame) -> list[int]:
        """A state stays named when `with` makes its probability 0, or else the baseline would move."""
        varies = self._has_varying_target(branch)
        with suppress(MclError):  # Where a branch sends nothing, its target need not make sense.
            frame = unrolled(branch.loops, branch.condition, fitting)[0] if varies and fitting.size else fitting
            if frame.size or not varies:
                codes = target_codes(branch.target, frame if varies else self.frame, self.outcomes)
                return [code for code in np.unique(codes).tolist() if code >= 0]
        return []

    def _row_named(self, situation: tree.Expression, frame: Frame) -> int:
        return -1  # The frame's rows are not the node's situations.

    def _entries(self, branch: tree.Branch, frame: Frame) -> Iterable[RowEntry]:
        if branch.probability is None and row_in(branch.target, frame) is not None:
            way_out = f'write "STATE: PROBABILITY" for each of the others; {_NOTHING}'
            raise MclError("a whole row names every state, but no rule may name the baseline", way_out, branch.span)
        return super()._entries(branch, frame)
