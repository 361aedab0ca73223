"""The rule compiler: rules map situations to distributions, for a chain's states and a node's parents alike."""

from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeGuard, cast

import numpy as np

from mcl.core.coding import Codes
from mcl.core.model import LONE_TOLERANCE, ROW_TOLERANCE
from mcl.core.states import States
from mcl.errors import MclError, listing
from mcl.language.environment.faults import each_checked
from mcl.language.environment.frames import REST, Frame
from mcl.language.environment.state_codes import code_of, indices_of
from mcl.language.expressions.conditions import passing, rows_where
from mcl.language.expressions.evaluator import plain_value
from mcl.language.expressions.loops import unrolled
from mcl.language.expressions.sets import fixed_state, matches
from mcl.language.rules.branches import (
    RowEntry,
    entries_of_row,
    is_costly,
    is_positive,
    row_in,
    target_codes,
    target_indices,
)
from mcl.language.rules.remainders import Estimated, Exact, left_by_estimates, left_exactly
from mcl.language.values import scalars
from mcl.language.values.result_values import require_digits
from mcl.language.values.types import MISSING, NUMBERS, Value, shown
from mcl.language.values.vectors import as_numbers, as_rationals, gather, item, lift, vector_of
from mcl.numerics.arithmetic import concatenated, narrowed
from mcl.numerics.arrays import Bools, Ints
from mcl.numerics.inexact import VANISHING, Number, digits_of
from mcl.numerics.wide import Numbers, as_floats
from mcl.runtime import thresholds
from mcl.runtime.context import limits, note, progress
from mcl.syntax import tree

if TYPE_CHECKING:
    from mcl.numerics.bounded import Bounded

_OVERSHOOT = Fraction(1, 10**12)  # by which doubles that total 1 may pass it


class Flow(NamedTuple):
    """What one branch sends from some situations. Targets and probabilities may be the same for all of them."""

    rule: tree.Rule
    rows: Ints
    targets: Codes  # codes of outcomes
    probability: Value


class _Sent(NamedTuple):
    """What some branches took from the rows of a frame."""

    exact: list[Exact]
    estimated: list[Estimated]

    def left(self, size: int) -> "Value | Bounded":
        left = left_exactly(self.exact, size)
        return left_by_estimates(left, self.estimated, size) if self.estimated else left


class Edges(NamedTuple):
    sources: Ints
    targets: Ints
    probabilities: Numbers


class RuleCompiler:
    """Applies rules to the situations of a frame, leaving out those that are `absorbing`.

    `whole` says that the frame holds every state of its model, in order. Otherwise states are still being explored:
    a target outside them is then dropped, and reported when the rules are applied to the whole.

    Costly probabilities of many situations are estimated, to a double's precision. A situation in which one is left
    in doubt is then done again by the general evaluator.
    """

    def __init__(
        self,
        rules: Sequence[tree.Rule],
        frame: Frame,
        outcomes: States,
        absorbing: Bools | None = None,
        *,
        exact: bool = False,
        whole: bool = True,
    ) -> None:
        assert frame.model
        self.rules, self.frame, self.model, self.outcomes = rules, frame, frame.model, outcomes
        self.absorbing, self.whole, self.exact = absorbing, whole, exact
        self._targets = target_indices if whole else target_codes
        self.open_rows = np.arange(frame.size) if absorbing is None else np.flatnonzero(~absorbing)
        self.open_frame = frame if absorbing is None else frame.subset(self.open_rows)
        self.estimates = not exact
        self._sent = _Sent([], [])
        self._doubtful = np.zeros(frame.size, dtype=bool)
        self.flows: list[Flow] = []
        self.unused: list[tree.Rule] = []
        self.fitted = np.zeros(frame.size, dtype=bool)
        self._edge_count = 0

    def apply(self) -> list[Flow]:
        ordinary = [rule for rule in self.rules if not _is_else(rule)]
        remainders: list[tuple[tree.Rule, Frame, Ints]] = []

        def apply_rule(rule: tree.Rule) -> None:
            frame, rows = self._fitting(rule)
            if not len(rows):
                self.unused.append(rule)
            elif all(branch.takes_rest for branch in rule.branches):
                remainders.append((rule, frame, rows))
            else:
                self._apply_branches(rule, frame, rows)
            if not _is_else(rule):
                self.fitted[rows] = True

        each_checked(apply_rule, [*ordinary, *filter(_is_else, self.rules)], self.frame.env.answerer.is_checking)
        if remainders:
            left = self._sent.left(self.frame.size)
            for rule, frame, rows in remainders:
                self._apply_rest(rule, frame, rows, left, rows)
        if self._doubtful.any():
            self._settle_doubts()
        return self.flows

    def _settle_doubts(self) -> None:
        again = RuleCompiler(self.rules, self.frame, self.outcomes, ~self._doubtful, whole=self.whole)
        again.estimates, flows = False, []
        for flow in self.flows:
            if (kept := rows_where(~self._doubtful[flow.rows])) is None:
                flows.append(flow)
            elif len(kept):
                targets = flow.targets if isinstance(flow.targets, int) else flow.targets[kept]
                flows.append(Flow(flow.rule, flow.rows[kept], targets, gather(flow.probability, kept)))
        self.flows = flows + again.apply()

    def edges(self) -> Edges:
        """Every transition of positive probability, once each row is known to total 1. An absorbing state loops."""
        flows = self.apply()
        short = [flow for flow in flows if len(flow.rows) == 1 and not _is_array(flow)]
        long = [flow for flow in flows if len(flow.rows) > 1 or _is_array(flow)]
        sources = [flow.rows for flow in (*long, *short)]
        targets = [np.broadcast_to(flow.targets, len(flow.rows)) for flow in long]
        weights = [self._numbers(flow.probability, len(flow.rows), flow.rule) for flow in long]
        if short:  # written-out transitions are converted together
            targets.append(np.array([flow.targets for flow in short], dtype=np.int64))
            weights.append(self._numbers(vector_of([flow.probability for flow in short]), len(short), short[0].rule))
        loops = self.open_rows[:0] if self.absorbing is None else np.flatnonzero(self.absorbing)
        sources.append(loops)
        targets.append(loops)
        weights.append(as_numbers(1, len(loops), self.exact))
        edges = Edges(np.concatenate(sources), np.concatenate(targets), narrowed(concatenated(weights)))
        totals = np.bincount(edges.sources, as_floats(edges.probabilities), self.frame.size)
        if totals.min() < 1 - LONE_TOLERANCE or totals.max() > 1 + LONE_TOLERANCE:
            lone = np.bincount(edges.sources, minlength=self.frame.size) == 1
            for row in np.flatnonzero(np.abs(totals - 1) > np.where(lone, LONE_TOLERANCE, ROW_TOLERANCE))[:1]:
                raise self._wrong_total(int(row))
        for rule in () if self.exact else self.unused:
            note(f"this rule fits no {self.model.noun} of {self.model.title}", rule.span)
        return edges

    def _numbers(self, probability: Value, count: int, rule: tree.Rule) -> Numbers:
        try:
            return as_numbers(probability, count, self.exact)
        except MclError as fault:
            raise fault.at(rule.span) from None

    # ---- The left side

    def _fitting(self, rule: tree.Rule) -> tuple[Frame, Ints]:
        frame, rows, situation = self.open_frame, self.open_rows, rule.situation
        has_variables = bool(self.model.states.variables)
        if rule.arrow == "--" or (situation is None) == has_variables:
            self._require_form(rule)
        if not len(rows):
            return frame, rows
        if _is_else(rule):
            kept = rows_where(~self.fitted[rows])
        elif situation is None or not has_variables:
            kept = None
        elif self.whole and (row := self._row_named(situation, frame)) >= 0:
            # Written-out rules take constant time, and are evaluated on plain numbers.
            frame, rows = self.frame.over(self.model, self.model.states.code(row)), np.array([row])
            kept = None if self.absorbing is None or not self.absorbing[row] else rows[:0]
        else:
            kept = rows_where(matches(None, situation, frame))
        if kept is not None:
            frame, rows = frame.subset(kept), rows[kept]
        if len(rows) and (kept := passing(rule.condition, frame)) is not None:
            frame, rows = frame.subset(kept), rows[kept]
        return frame, rows

    def _require_form(self, rule: tree.Rule) -> None:
        if rule.arrow == "--":
            raise MclError('"--" belongs in a walk', 'write "->", or declare the chain as "= walk { … }"', rule.span)
        if rule.situation is None:
            way_out = "write SITUATION -> BRANCHES; _ fits every situation"
            raise MclError(f"a rule of {self.model.title} needs a left side", way_out, rule.span)
        if not tree.is_word(rule.situation, "_"):
            raise MclError(f"a rule of {self.model.title} has no left side", "write only its branches", rule.span)

    def _row_named(self, situation: tree.Expression, frame: Frame) -> int:
        """The row of the one state that a left side spells out; -1 if it is anything else."""
        state = fixed_state(situation, frame)
        code = -1 if state is MISSING else code_of(state, self.model.states)
        return -1 if code < 0 else int(indices_of(code, self.model.states))

    # ---- The right side

    def _apply_branches(self, rule: tree.Rule, frame: Frame, rows: Ints) -> None:
        sent = _Sent([], [])
        for branch in rule.branches:
            if not branch.takes_rest:
                self._send(rule, branch, frame, rows, sent)
        if any(branch.takes_rest for branch in rule.branches):
            self._apply_rest(rule, frame, rows, sent.left(frame.size), None)

    def _settled_rest(self, rule: tree.Rule, left: Value) -> Value:
        """A remainder of inexact numbers must have kept its digits, and may have overshot by rounding."""
        if as_rationals(left) is not None:
            return left
        try:
            require_digits(left)
        except MclError as fault:
            raise fault.at(rule.span) from None
        return lift(partial(_remainder, rule), left)

    def _apply_rest(
        self, rule: tree.Rule, frame: Frame, rows: Ints, left: "Value | Bounded", places: Ints | None
    ) -> None:
        """`places` are those of the frame's rows in what is left, if that has more."""
        rest: Bounded | None = None
        if _is_estimate(left):
            rest = left if places is None else left[places]
        else:
            exact = cast("Value", left)
            if places is not None:
                exact = item(exact, places[0]) if frame.size == 1 else gather(exact, places)
            frame = frame.subset(None, {REST: self._settled_rest(rule, exact)})
        for branch in rule.branches:
            if branch.takes_rest:
                self._send(rule, branch, frame, rows, _Sent([], []), rest)

    def _send(
        self, rule: tree.Rule, branch: tree.Branch, frame: Frame, rows: Ints, sent: _Sent, rest: "Bounded | None" = None
    ) -> None:
        """Record a branch's flows, and in `sent` what they took from the frame's rows."""
        frame, origins = unrolled(branch.loops, branch.condition, frame)
        if not frame.size:
            return
        if frame.size > 1000:
            progress("applying rules")
        rows = rows if origins is None else rows[origins]
        rest = rest if rest is None or origins is None else rest[origins]
        entries = self._estimated(branch, frame, rows, origins, sent, rest)
        for codes, probability, syntax in self._entries(branch, frame) if entries is None else entries:
            if entries is None:
                sent.exact.append((origins, probability))
                self._sent.exact.append((rows, probability))
            kept = rows_where(is_positive(probability, syntax, frame))
            if kept is not None and not len(kept):
                continue
            if kept is not None:
                probability = gather(probability, kept)
            inner, inner_rows = (frame, rows) if kept is None else (frame.subset(kept), rows[kept])
            targets = self._targets(branch.target, inner, self.outcomes) if codes is None else codes
            self.flows.append(Flow(rule, inner_rows, targets, probability))
            self._edge_count += len(inner_rows)
            if len(inner_rows) > 1:
                limits().check("transitions", self._edge_count, self.model.title)

    def _estimated(
        self, branch: tree.Branch, frame: Frame, rows: Ints, origins: Ints | None, sent: _Sent, rest: "Bounded | None"
    ) -> list[RowEntry] | None:
        """As `_entries`, with 0 for what is in doubt; None if the branch is for the general evaluator."""
        syntax = branch.probability or branch.target
        if rest is None and not (
            self.estimates and frame.size >= thresholds.WORTH_ESTIMATING and is_costly(syntax, frame)
        ):
            return None
        from mcl.language.rules.estimates import estimate

        if (found := estimate(branch, frame, origins, rest)) is None:
            self._doubtful[rows] |= rest is not None
            return None if rest is None else []
        sent.estimated.append((origins, found))
        self._sent.estimated.append((rows, found))
        probabilities, is_sure = found.probabilities()
        self._doubtful[rows[~is_sure]] = True
        return [(None, probabilities, syntax)]

    def _entries(self, branch: tree.Branch, frame: Frame) -> Iterable[RowEntry]:
        """The probability of the branch's target; or, for a whole row, each outcome's index and probability."""
        if (syntax := branch.probability) is not None:
            return [(None, plain_value(syntax, frame), syntax)]
        if (row := row_in(branch.target, frame)) is None:
            return [(None, 1, branch.target)]
        if not self.whole:
            message = "a row of probabilities needs the order of all the states, which reachable does not give"
            raise MclError(message, span=branch.span)
        return entries_of_row(row, branch, frame, self.outcomes)

    # ---- Faults

    def _wrong_total(self, row: int) -> MclError:
        state = item(self.frame.state(), row) if self.model.states.variables else None
        where, remedy = self.model.row_text(state)
        total: Number = 0
        feeding: dict[tree.Rule, None] = {}
        for flow in self.flows:
            for place in np.flatnonzero(flow.rows == row).tolist():
                total = scalars.add(total, item(flow.probability, place))
                feeding[flow.rule] = None
        if not feeding:
            return MclError(f"no rule gives the probabilities {where}", remedy)
        rules = sorted(feeding, key=lambda rule: rule.span.start)
        message = f"the probabilities {where} total {shown(digits_of(total).normalize())}, not 1"
        if total < 1:
            missing = shown(digits_of(scalars.subtract(1, total)).normalize())
            way_out = f'write "rest" for one of them to take the remaining {missing} too'
        elif len(rules) > 1:
            way_out = 'rules add up; "else" or "when" keeps them apart'
        else:
            way_out = 'write "rest" for one of them'
        if len(rules) > 1:
            message += ", from the rules " + listing(f'"{_brief(rule)}" (line {rule.span.line})' for rule in rules)
        return MclError(message, way_out, rules[-1].span)


def _brief(rule: tree.Rule) -> str:
    text = " ".join(rule.span.text.split())
    return text if len(text) < 40 else text[:36] + " …"


def _is_else(rule: tree.Rule) -> bool:
    return isinstance(rule.situation, tree.Word)


def _is_estimate(left: "Value | Bounded") -> "TypeGuard[Bounded]":
    """Told without importing that class, which few scripts need."""
    return hasattr(left, "is_sure")


def _is_array(flow: Flow) -> bool:
    return not (isinstance(flow.targets, int) and isinstance(flow.probability, NUMBERS))


def _remainder(rule: tree.Rule, rest: Number) -> Number:
    if isinstance(rest, Decimal) and not rest:
        note(f"the rest of these irrational terms is below 1e-{VANISHING}, so it counts as 0", rule.span)
    return 0 if -_OVERSHOOT < rest < 0 else rest
