"""The life of a query: route it to a model, bind it into a Task, and solve that."""

from contextlib import suppress
from typing import Any

from mcl.core.model import Model
from mcl.core.results import Result
from mcl.core.task import Method, Task
from mcl.errors import IntractableError, LimitError, MclError
from mcl.language.environment.faults import UnansweredError
from mcl.language.environment.frames import Frame
from mcl.language.environment.retry import within_budget
from mcl.language.environment.scope import Env, ModelBinding
from mcl.language.environment.symbols import Symbols
from mcl.language.queries.binder import METHOD_WORDS, QueryBinder
from mcl.language.queries.routing import Route, choose_route, misrouting_advice, possible_routes
from mcl.language.queries.specs import AnySpec, Kinds
from mcl.language.queries.tabulation import with_provenance
from mcl.language.queries.topics import Topics, topics_of
from mcl.language.values.result_values import without_fractions
from mcl.numerics.accuracy import PROMISED
from mcl.runtime.context import check_time, note, report_lost_digits
from mcl.syntax import tree


class QueryRunner:
    """The `Answerer` of a run."""

    is_checking = False

    def __init__(self, kinds: Kinds) -> None:
        self.kinds = kinds

    def answer(self, query: tree.Query, frame: Frame) -> Result:
        routes = possible_routes(query, frame.env.scope, self.kinds)
        route = choose_route(query, routes, frame)
        try:
            return self._answer(query, route, frame)
        except MclError as fault:
            if len(routes) > 1:
                fault.help = misrouting_advice(query, route, routes, frame) or fault.help
            raise

    def symbols(self, model: ModelBinding[Model], env: Env) -> Symbols:
        try:
            return self.kinds[model.kind].symbols(model, env)
        except UnansweredError:
            return Symbols(model.name, is_open=True)

    def topics(self) -> Topics:
        return topics_of(self.kinds)

    def _answer(self, query: tree.Query, route: Route, frame: Frame) -> Result:
        env, binding = frame.env, route.model
        while binding.outdated:
            name = binding.outdated.pop()
            note(f'{binding.name} keeps the earlier {name}; declare it again, or ask "with {name} = …"', query.span)
        model = binding.value(env.trying(in_fractions=False) if env.in_fractions else env)
        if _may_be_exact(query, route.spec, model):
            env.reads.has_rounded_answers = True
            if env.in_fractions and (result := _unasked_exact(query, route, frame)) is not None:
                return result
        binder, task = _bind(query, route, route.spec.default_method, model, frame)
        try:
            result = _solve(route.spec, model, task)
        except IntractableError as refusal:
            can_sample = task.method is Method.COMPUTED and Method.SAMPLED in route.spec.solvers
            if not (can_sample and (sampled := binder.sampled_instead(task))):
                raise
            result = _stand_in(route.spec, model, sampled, refusal)
        if (result.bound or 0) > PROMISED:
            report_lost_digits()
        return result


class QueryChecker(QueryRunner):
    """The `Answerer` of a check. It binds each query, which finds the faults in its operands, and solves none."""

    is_checking = True

    def _answer(self, query: tree.Query, route: Route, frame: Frame) -> Result:
        binder, _ = _bind(query, route, route.spec.default_method, route.model.value(frame.env), frame)
        if binder.exact:
            binder.model.require_rational()
        raise UnansweredError(query)


def _bind(
    query: tree.Query, route: Route, method: Method, model: Model, frame: Frame
) -> tuple[QueryBinder[Any], Task[object]]:
    binder = route.kind.binder(query, route.spec.clauses, method, model, route.model.name, frame)
    return binder, binder.task(route.spec.bind(binder))


def _solve(spec: AnySpec, model: Model, task: Task[object]) -> Result:
    return with_provenance(spec.solvers[task.method](model, task), task, spec.rounds)


def _stand_in(spec: AnySpec, model: Model, sampled: Task[object], refusal: IntractableError) -> Result:
    """A sample that nobody asked for. It is refused unless it can be trusted."""
    try:
        result = _solve(spec, model, sampled)
    except LimitError:
        check_time("sampling")
        raise refusal from None  # The sample's own advice is about options that the query does not have.
    if result.doubt:
        raise LimitError(
            f"{sampled.model_name} is too wide to compute, and a sample of it cannot be trusted: {result.doubt}",
            f'add "{result.method}" to see the estimate with that warning; with a larger n= it may pass. '
            f"As for computing, {refusal.message}: {refusal.help}",
        ) from None
    return result


def _may_be_exact(query: tree.Query, spec: AnySpec, model: Model) -> bool:
    """Whether a second try would answer this query in fractions."""
    names_method = not query.words.isdisjoint(METHOD_WORDS)
    return spec.rounds and Method.EXACT in spec.solvers and not names_method and model.suits_fractions


def _unasked_exact(query: tree.Query, route: Route, frame: Frame) -> Result | None:
    """The answer in a second try; None if it has no exact form, or that would take long."""

    def solve() -> Result:
        binder.require_room()
        return _solve(route.spec, model, task)

    choices = len(frame.env.choices_made)
    with suppress(MclError):
        model = route.model.value(frame.env)
        binder, task = _bind(query, route, Method.EXACT, model, frame)
        if (result := within_budget(solve)) is not None:
            return without_fractions(result).with_provenance(method=Method.COMPUTED.value)
    frame.env.rewind(choices)
    return None
