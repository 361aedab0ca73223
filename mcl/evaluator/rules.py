"""The rule compiler: rules map situations to distributions, for a chain's states and a node's parents alike."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from mcl.chains.chain import TOLERANCE
from mcl.chains.states import States
from mcl.errors import MclError, did_you_mean, listing
from mcl.evaluator import scalars
from mcl.evaluator.bulk import bulk_probabilities
from mcl.evaluator.conditions import passing, rows_where
from mcl.evaluator.expressions import REST, changes, evaluate, placed
from mcl.evaluator.faults import each_checked
from mcl.evaluator.frames import CODE, Frame, combined, encode, indices_of, positions_in
from mcl.evaluator.loops import unrolled
from mcl.evaluator.operators import arithmetic, compare
from mcl.evaluator.outcomes import plain
from mcl.evaluator.scope import MISSING
from mcl.evaluator.sets import fixed_state, matches, values_text
from mcl.evaluator.values import NUMBERS, Value, described, shown
from mcl.evaluator.vectors import as_numbers, as_rationals, expanded, gather, item, lift, varies, vector_of
from mcl.numerics.arrays import Array, Bools, Ints
from mcl.numerics.context import limits, note, progress
from mcl.numerics.rationals import Rationals
from mcl.numerics.wide import Numbers, Wide, as_floats
from mcl.syntax import tree
from mcl.syntax.mistakes import find_decimal_comma

_ONE_AND_ROUNDING = 1 + Fraction(1, 10**12)  # of a probability that came from a result


class Flow(NamedTuple):
    """What one branch sends from some situations. Targets and probabilities may be the same for all of them."""

    rule: tree.Rule
    rows: Ints
    targets: Value  # codes of outcomes
    probability: Value


class Edges(NamedTuple):
    sources: Ints
    targets: Ints
    probabilities: Numbers


class Compiler:
    """Applies rules to the situations of a frame, leaving out those that are `excused`.

    `whole` says that the frame holds every state of its model, in order. Otherwise states are still being explored:
    a target outside them is then dropped, and reported when the rules are applied to the whole.
    """

    def __init__(
        self,
        rules: Sequence[tree.Rule],
        frame: Frame,
        outcomes: States,
        excused: Bools | None = None,
        *,
        exact: bool = False,
        whole: bool = True,
    ) -> None:
        assert frame.model
        self.rules, self.frame, self.model, self.outcomes = rules, frame, frame.model, outcomes
        self.excused, self.whole, self.exact = excused, whole, exact
        self.is_chain = self.model.outcomes is None
        self.open_rows = np.arange(frame.size) if excused is None else np.flatnonzero(~excused)
        self.open_frame = frame if excused is None else frame.subset(self.open_rows)
        # A remainder needs the others' exact values; without one, heavy formulas may be worked out in doubles.
        self.in_doubles = not exact and not any(branch.takes_rest for rule in rules for branch in rule.branches)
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

        each_checked(apply_rule, [*ordinary, *filter(_is_else, self.rules)], self.frame.env)
        if remainders:
            left = arithmetic("-", 1, _totals([(flow.rows, flow.probability) for flow in self.flows], self.frame.size))
            for rule, frame, rows in remainders:
                self._apply_rest(rule, frame, rows, item(left, rows[0]) if frame.size == 1 else gather(left, rows))
        return self.flows

    def edges(self) -> Edges:
        """Every transition of positive probability, once each situation is known to total 1."""
        flows = self.apply()
        short = [flow for flow in flows if len(flow.rows) == 1 and not _is_array(flow)]
        long = [flow for flow in flows if len(flow.rows) > 1 or _is_array(flow)]
        sources = [flow.rows for flow in (*long, *short)]
        targets = [np.broadcast_to(flow.targets, len(flow.rows)) for flow in long]
        weights = [self._numbers(flow.probability, len(flow.rows), flow.rule) for flow in long]
        if short:  # written-out transitions are converted together
            targets.append(np.array([flow.targets for flow in short], dtype=np.int64))
            weights.append(self._numbers(vector_of([flow.probability for flow in short]), len(short), short[0].rule))
        if not flows:
            sources, targets, weights = [self.open_rows[:0]], [self.open_rows[:0]], [as_numbers(1, 0, self.exact)]
        edges = Edges(np.concatenate(sources), np.concatenate(targets), joined(weights))
        totals = np.bincount(edges.sources, as_floats(edges.probabilities), self.frame.size)[self.open_rows]
        for row in self.open_rows[np.abs(totals - 1) > TOLERANCE][:1]:
            raise self._wrong_total(int(row))
        for rule in () if self.exact else self.unused:
            note(f"this rule fits no {'state' if self.is_chain else 'situation'} of {self.model.title}", rule.span)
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
        if rule.arrow == "--":
            raise MclError('"--" belongs in a walk', 'write "->", or declare the chain as "= walk { … }"', rule.span)
        if (situation is None) == has_variables and not (situation and tree.is_word(situation, "_")):
            way_out = (
                "write SITUATION -> BRANCHES; _ fits every situation" if has_variables else "write only its branches"
            )
            raise MclError(
                f"a rule of {self.model.title} {'needs a' if has_variables else 'has no'} left side", way_out, rule.span
            )
        if not len(rows):
            return frame, rows
        if _is_else(rule):
            kept = rows_where(~self.fitted[rows])
        elif situation is None or not has_variables:
            kept = None
        elif (
            self.whole and (state := fixed_state(situation, frame)) is not MISSING and (row := self._row_of(state)) >= 0
        ):
            # Written-out rules take constant time, and are evaluated on plain numbers.
            codes = self.model.states.codes
            frame, rows = self.frame.over(self.model, row if codes is None else int(codes[row])), np.array([row])
            kept = None if self.excused is None or not self.excused[row] else rows[:0]
        else:
            kept = rows_where(matches(None, situation, frame))
        if kept is not None:
            frame, rows = frame.subset(kept), rows[kept]
        if len(rows) and (kept := passing(rule.condition, frame)) is not None:
            frame, rows = frame.subset(kept), rows[kept]
        return frame, rows

    def _row_of(self, state: Value) -> int:
        code = encode(state, self.model.states)
        return -1 if code < 0 else int(indices_of(code, self.model.states))

    # ---- The right side

    def _apply_branches(self, rule: tree.Rule, frame: Frame, rows: Ints) -> None:
        sent = [
            part for branch in rule.branches if not branch.takes_rest for part in self._send(rule, branch, frame, rows)
        ]
        if any(branch.takes_rest for branch in rule.branches):
            self._apply_rest(rule, frame, rows, arithmetic("-", 1, _totals(sent, frame.size)))

    def _apply_rest(self, rule: tree.Rule, frame: Frame, rows: Ints, left: Value) -> None:
        if as_rationals(left) is None:  # numbers that came from results carry the rounding of doubles
            left = lift(lambda rest: 0 if -Fraction(1, 10**12) < rest < 0 else rest, left)
        for branch in rule.branches:
            if branch.takes_rest:
                self._send(rule, branch, frame.subset(None, {REST: left}), rows)

    def _send(self, rule: tree.Rule, branch: tree.Branch, frame: Frame, rows: Ints) -> list[tuple[Ints | None, Value]]:
        """Record a branch's flows. Returns what it took from which of the frame's rows (None: from each, once)."""
        frame, origins = unrolled(branch.loops, branch.condition, frame)
        if not frame.size:
            return []
        if frame.size > 1000:
            progress("applying rules")
        rows = rows if origins is None else rows[origins]
        sent = []
        for codes, probability, syntax in self._outcomes(branch, frame):
            sent.append((origins, probability))
            kept = rows_where(self._positive(probability, syntax, frame))
            if kept is not None and not len(kept):
                continue
            if kept is not None:
                probability = probability[kept]
            inner, inner_rows = (frame, rows) if kept is None else (frame.subset(kept), rows[kept])
            targets = self._targets(branch.target, inner) if codes is None else codes
            self.flows.append(Flow(rule, inner_rows, targets, probability))
            self._edge_count += len(inner_rows)
            if len(inner_rows) > 1:
                limits().check("transitions", self._edge_count, self.model.title)
        return sent

    def _outcomes(self, branch: tree.Branch, frame: Frame) -> Iterator[tuple[int | None, Value, tree.Expression]]:
        """The probability of the branch's target; or, for a whole row, each outcome's index and probability."""
        syntax = branch.probability
        if syntax is not None:
            bulk = bulk_probabilities(syntax, frame) if self.in_doubles else None
            yield None, plain(evaluate(syntax, frame)) if bulk is None else bulk, syntax
        elif not _may_be_row(branch.target, frame) or not isinstance(
            row := plain(evaluate(branch.target, frame)), list
        ):
            yield None, 1, branch.target
        elif not self.whole:
            raise MclError(
                "a row of probabilities needs the order of all the states, which reachable does not give",
                span=branch.span,
            )
        elif len(row) != len(self.outcomes):
            message = f"this row has {len(row)} entries, but {self.model.title} has {len(self.outcomes)} states"
            raise find_decimal_comma(branch.span) or MclError(
                message, f"they are {listing(self.outcomes)}", branch.span
            )
        else:
            written = (
                branch.target.items
                if isinstance(branch.target, tree.Collection) and branch.target.bracket == "["
                else None
            )
            yield from (
                (index, plain(entry), written[index] if written else branch.target) for index, entry in enumerate(row)
            )

    def _positive(self, probability: Value, syntax: tree.Expression, frame: Frame) -> Value:
        if type(probability) in (int, Fraction) and 0 <= probability.numerator <= probability.denominator:
            return probability.numerator > 0
        try:
            if not varies(probability) and not isinstance(probability, NUMBERS):
                raise MclError(f"a probability is a number, but this is {described(probability)}")
            most = _ONE_AND_ROUNDING if as_rationals(probability) is None else 1
            wrong = compare("<", probability, 0) | compare(">", probability, most)
        except MclError as fault:
            raise placed(fault, syntax, frame) from None
        if wrong is not False and np.any(wrong):
            row = int(np.argmax(wrong))
            value, where = item(probability, row), frame.describe(row)
            if isinstance(syntax, tree.Word):
                message = f"rest would be {shown(value)} {where}".rstrip()
                raise MclError(
                    message, f"the other probabilities total {shown(scalars.subtract(1, value))}", syntax.span
                )
            way_out = (
                f"for a percentage, write {shown(value)}%" if isinstance(syntax, tree.Number) and value <= 100 else None
            )
            raise MclError(
                f"the probability {where}".rstrip() + f" is {shown(value)}, which is not between 0 and 1",
                way_out,
                syntax.span,
            )
        return compare(">", probability, 0)

    def _targets(self, target: tree.Expression, frame: Frame) -> Value:
        """The index of each row's outcome; while exploring, its code."""
        moves = self._moves(tree.ungrouped(target), frame)
        if moves is None:
            codes = encode(plain(evaluate(target, frame)), self.outcomes)
        else:
            variables = self.outcomes.variables
            steps = [
                (axis, frame.position(axis), positions_in(variables[axis], plain(evaluate(to, frame))))
                for axis, to in moves
            ]
            codes = combined(self.outcomes, frame.local(CODE), steps)
        if not self.whole:
            return codes
        indices = indices_of(codes, self.outcomes)
        if (indices if isinstance(indices, int) else indices.min()) < 0:
            row = int(np.argmin(indices))
            raise self._outside(item(plain(evaluate(target, frame)), row), frame.describe(row), target)
        return indices

    def _moves(self, target: tree.Expression, frame: Frame) -> list[tuple[int, tree.Expression]] | None:
        """The variables that a target changes, so that the others need not be read at all."""
        variables = self.outcomes.variables
        if self.is_chain and isinstance(target, tree.Update):
            return changes(target, frame)
        if (
            self.is_chain
            and isinstance(target, tree.Collection)
            and target.bracket == "("
            and len(target.items) == len(variables)
        ):
            return [
                (axis, part)
                for axis, part in enumerate(target.items)
                if not (
                    isinstance(part, tree.Name)
                    and part.text == variables[axis].name
                    and frame.local(part.text) is MISSING
                )
            ]
        return None

    # ---- Faults

    def _outside(self, state: Value, where: str, syntax: tree.Expression) -> MclError:
        single = isinstance(state, (*NUMBERS, str, tuple))
        target = f"the target is {shown(state) if single else described(state)}"
        message = f"{where}{', ' * bool(where)}{target}, which is not a state of {self.model.title}"
        variables = self.outcomes.variables
        if isinstance(state, str) or not self.is_chain:
            way_out = did_you_mean(shown(state), self.outcomes) or f"its states are {values_text(variables[0].values)}"
        elif len(variables) > 1 and not (isinstance(state, tuple) and len(state) == len(variables)):
            form = ", ".join(variable.name or "_" for variable in variables)
            way_out = f"write all of ({form}), or ({variables[0].name} = …) to change one"
        else:
            way_out = 'guard the branch with "when", clip it with min or max, or make that state absorbing'
        return MclError(message, way_out, syntax.span)

    def _wrong_total(self, row: int) -> MclError:
        state = item(self.frame.state(), row) if self.model.states.variables else None
        where = (
            f"out of {shown(state)}" if self.is_chain else f"of {self.model.title} {self.frame.describe(row)}".rstrip()
        )
        total: Value = 0
        feeding: dict[tree.Rule, None] = {}
        for flow in self.flows:
            for place in np.flatnonzero(flow.rows == row).tolist():
                total, feeding[flow.rule] = scalars.add(total, item(flow.probability, place)), None
        if not feeding:
            way_out = (
                'give it a rule, or declare it "absorbing"' if self.is_chain else 'add a rule for it, or an "else" rule'
            )
            return MclError(f"no rule gives the probabilities {where}", way_out)
        rules = sorted(feeding, key=lambda rule: rule.span.start)
        message = f"the probabilities {where} total {shown(scalars.inexact(total).normalize())}, not 1"
        if total < 1:
            missing = shown(scalars.inexact(1 - total).normalize())
            way_out = f'write "rest" for one of them to take the remaining {missing} too'
        else:
            way_out = (
                'rules add up; "else" or "when" keeps them apart' if len(rules) > 1 else 'write "rest" for one of them'
            )
        if len(rules) > 1:
            message += ", from the rules " + listing(f'"{_brief(rule)}" (line {rule.span.line})' for rule in rules)
        return MclError(message, way_out, rules[-1].span)


def _brief(rule: tree.Rule) -> str:
    text = " ".join(rule.span.text.split())
    return text if len(text) < 40 else text[:36] + " …"


def _is_else(rule: tree.Rule) -> bool:
    return isinstance(rule.situation, tree.Word)


def _is_array(flow: Flow) -> bool:
    return not (isinstance(flow.targets, int) and isinstance(flow.probability, NUMBERS))


def _may_be_row(target: tree.Expression, frame: Frame) -> bool:
    """Rules out the usual targets, which would be costly to evaluate twice."""
    if isinstance(target, tree.Name):
        return frame.model is not None and target.text not in frame.model
    return not isinstance(target, tree.Update | tree.Number) and not (
        isinstance(target, tree.Collection) and target.bracket == "("
    )


def _totals(parts: Sequence[tuple[Ints | None, Value]], size: int) -> Value:
    """The exact sum of the probabilities in each row."""
    total: Value = 0
    loose: dict[int, Value] = {}
    for rows, probability in parts:
        rationals = as_rationals(probability)
        if rows is None:
            total = arithmetic("+", total, probability)
        elif len(rows) > 1 and not varies(probability):
            total = arithmetic("+", total, arithmetic("*", Rationals(np.bincount(rows, minlength=size)), probability))
        elif len(rows) > 1 and rationals is not None and isinstance(rationals.bottom, int):
            total = arithmetic("+", total, rationals.totals(rows, size))
        elif len(rows) > 1 and (rows[1:] > rows[:-1]).all():
            places, present = np.zeros(size, dtype=np.int64), np.zeros(size, dtype=bool)
            places[rows], present[rows] = np.arange(len(rows)), True
            total = arithmetic("+", total, arithmetic("*", gather(probability, places), present))
        else:
            for row, share in zip(rows.tolist(), expanded(probability, len(rows)), strict=True):
                loose[row] = scalars.add(loose.get(row, 0), share)
    if loose:
        codes = np.zeros(size, dtype=np.int64)
        codes[list(loose)] = np.arange(1, len(loose) + 1)
        total = arithmetic("+", total, vector_of([0, *loose.values()], codes))
    return total


def joined(parts: list[Numbers]) -> Numbers:
    if any(isinstance(part, Wide) for part in parts):
        return Wide.concatenate(parts).narrowed()
    whole: Array = np.concatenate(parts)  # type: ignore[arg-type]
    return whole
