"""What a kind of model declares about itself: its queries, and how it is built, named, shown and saved."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

from mcl.core.model import Model
from mcl.core.results import Result
from mcl.core.task import Method, Task
from mcl.language.environment.scope import Env, ModelBinding
from mcl.language.environment.symbols import Symbols
from mcl.language.vocabulary import (
    ANTITHETIC,
    DRAWS,
    ERROR,
    EXACT,
    ON,
    PLAIN,
    SAMPLE,
    SECONDS,
    SEED,
    ClauseSpec,
    Entry,
    Operand,
    by_word,
)
from mcl.syntax import tree

if TYPE_CHECKING:
    from mcl.display.views import ModelView
    from mcl.language.queries.binder import QueryBinder

M = TypeVar("M", bound=Model)
Binder = TypeVar("Binder", bound="QueryBinder[Any]")
Question = TypeVar("Question")

_METHOD_CLAUSES = {
    Method.EXACT: (EXACT,),
    Method.SAMPLED: (SAMPLE, ANTITHETIC, DRAWS, ERROR, SECONDS, SEED, PLAIN),
}


class QuerySpec(Generic[M, Binder, Question]):
    """One query on one kind of model.

    `subject` is what follows its word. `bind` reads the operands into the question of a Task, and never solves.
    `solvers` has a function for each method, which never reads syntax; the first is used if the query names no method.
    The query takes `on`, its own `clauses`, and those of its methods, so a method that has no solver is refused.
    `rounds` says whether its numbers carry rounding, which arithmetic on them then tracks.
    `defers` is for a query whose word and form another kind had first: routing then prefers that kind's models.
    """

    def __init__(
        self,
        word: str,
        subject: Operand,
        *,
        clauses: Sequence[ClauseSpec] = (),
        help: Entry,
        bind: Callable[[Binder], Question],
        solvers: Mapping[Method, Callable[[M, Task[Question]], Result]],
        rounds: bool = True,
        defers: bool = False,
    ) -> None:
        self.word, self.subject, self.help, self.rounds, self.defers = word, subject, help, rounds, defers
        self.bind, self.solvers, self.default_method = bind, solvers, next(iter(solvers))
        self.clauses = by_word(*clauses, ON, *(clause for each in solvers for clause in _METHOD_CLAUSES.get(each, ())))

    def has_form_of(self, query: tree.Query) -> bool:
        """One word can have two forms, as `prob a -> b` and `prob X=yes` do."""
        return bool(query.findings) == (self.subject is Operand.FINDINGS)

    def accepts(self, query: tree.Query) -> bool:
        """Whether the query has this form, and only clauses that this takes."""
        return self.has_form_of(query) and self.clauses.keys() >= query.words


AnySpec: TypeAlias = QuerySpec[Any, Any, Any]


class Part(NamedTuple):
    """A piece of a declaration, and what its names may be."""

    syntax: tree.Expression | tree.Rule | tree.States | tree.Origin
    takes: Operand  # of an origin: what its arguments are
    symbols: Symbols | None = None  # the model whose names it can use
    options: Mapping[str, ClauseSpec] = MappingProxyType({})  # of an origin


class ModelKind(ABC, Generic[M]):
    """A kind of model. Code outside the kind's own folder uses it through this class alone."""

    name: ClassVar[str]  # the `kind` of its Model and of its declarations
    queries: Mapping[str, AnySpec]
    statements: Mapping[str, Entry]  # for `:help`
    origins: Mapping[str, Mapping[str, ClauseSpec]] = MappingProxyType({})  # the options of `load`, `fit` and the like
    binder: type[QueryBinder[M]]

    @abstractmethod
    def declare(self, syntax: tree.ModelDeclaration, env: Env, outer: Env) -> ModelBinding[M]:
        """The binding for a declaration, not yet built. `env` sees only what it mentions, and `outer` sees all."""

    @abstractmethod
    def parts(self, syntax: tree.ModelDeclaration, env: Env) -> Iterator[Part]:
        """The pieces of a declaration, for the resolver. This builds no model."""

    @abstractmethod
    def symbols(self, binding: ModelBinding[M], env: Env) -> Symbols:
        """The names in a model. If the binding is pending, they come from its syntax."""

    @abstractmethod
    def view(self, model: M) -> ModelView: ...

    @abstractmethod
    def writer(self, path: Path) -> Callable[[M, str], None]:
        """The function that saves a model and its name to this file. An unknown extension is refused here."""


Kinds: TypeAlias = Mapping[str, ModelKind[Any]]


def specs_by_word(*specs: AnySpec) -> dict[str, AnySpec]:
    return {spec.word: spec for spec in specs}
