"""A session: the declarations made so far, and the way to run more statements."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mcl.errors import LimitError, MclError, Span, did_you_mean
from mcl.evaluator.frames import Frame
from mcl.evaluator.host import from_host, to_host
from mcl.evaluator.options import text_of
from mcl.evaluator.overrides import named_value, unused
from mcl.evaluator.scope import Binding, Env, Kind, Scope
from mcl.evaluator.statements import declare, perform
from mcl.evaluator.values import Value
from mcl.numerics.context import Context, using
from mcl.numerics.limits import Limits
from mcl.results import Result
from mcl.syntax import tree
from mcl.syntax.parser import parse

if TYPE_CHECKING:
    from concurrent.futures import Executor

_SHORT_SCRIPT = 2000  # characters; a host asks the same short queries again and again, so their trees are kept


class Code(NamedTuple):
    """A parameter's value as mcl source text, as -D gives it."""

    text: str


class Declared(NamedTuple):
    """A declaration that was carried out, with what it takes to write it down again."""

    statement: tree.Statement
    folder: Path | None
    host_values: dict[str, Value]


class Session:
    """Runs scripts and keeps what they declare. It never prints or exits, and threads may share it.

    `params` override constants, as -D does. `executor` runs sampling blocks. `on_note(text, span)` hears of things that
    are neither results nor errors, and `on_progress(task, share)` is called often during long work, from any thread.
    """

    def __init__(
        self,
        params: Mapping[str, Any] | None = None,
        *,
        allow_files: bool = True,
        limits: Limits | None = None,
        executor: "Executor | None" = None,
        threads: int | None = None,
        on_note: Callable[[str, Span | None], None] | None = None,
        on_progress: Callable[[str, float | None], None] | None = None,
    ) -> None:
        self._allow_files, self._on_note = allow_files, on_note
        self._context = Context(limits or Limits(), executor, threads, self._note, on_progress)
        self._lock = threading.RLock()
        self._bindings: dict[str, Binding] = {}
        self._models: tuple[Binding, ...] = ()
        self._host_values: dict[str, Value] = {}
        self._declared: list[Declared] = []
        self._reads: set[str] = set()
        self._span: Span | None = None
        self._noted: set[tuple[str, Span | None]] = set()
        self._parse_short = lru_cache(256)(parse)
        self.params = {name: self._parameter(name, value) for name, value in (params or {}).items()}

    # ---- Running

    def run(self, text: str) -> list[Result]:
        """Run a script, and return its printed values."""
        return list(self.stream(text))

    def run_file(self, path: str | os.PathLike[str]) -> list[Result]:
        """Run a script file. The paths that it names are relative to it."""
        from mcl.formats.files import read_text

        with self.running(None):
            text = read_text(Path(path), None)
        results = list(self.stream(text, os.fspath(path), Path(path).parent))
        self._require_used(self.params.keys() - self._bindings.keys())
        return results

    def eval(self, text: str, /, **values: Any) -> Result:
        """The last value that the text prints. Keyword values stand for names in it, and rebuild as `with` does."""
        reads: set[str] = set()
        overrides = {**self.params, **{name: from_host(value) for name, value in values.items()}}
        results = list(self._stream(self._parse(text, "<script>"), Path(), overrides, reads))
        for name in values.keys() - reads:
            raise unused(name, reads, self._env(None, {}))
        if not results:
            raise MclError("this text prints no value", "use run for declarations")
        return results[-1]

    def stream(self, text: str, name: str = "<script>", folder: Path | None = None) -> Iterator[Result]:
        """Run a script statement by statement, yielding each printed value as soon as it is known."""
        yield from self._stream(self._parse(text, name), folder or Path(), self.params, set())

    def check(self, text: str, name: str = "<script>", folder: Path | None = None) -> list[MclError]:
        """Every independent error in a script. Models are compiled and queries checked, but nothing is answered."""
        from mcl.evaluator.checking import check_script

        return check_script(self, text, name, folder or Path())

    def require_params_used(self) -> None:
        """Refuse a parameter that no statement so far has read: it is likely a slip."""
        self._require_used(set(self.params))

    # ---- What has been declared

    @property
    def names(self) -> dict[str, Kind]:
        return {name: binding.kind for name, binding in self._bindings.copy().items()}

    @property
    def models(self) -> dict[str, Any]:
        """The chains and networks, oldest first. Loose nodes that do not yet form a network are left out."""
        models = {}
        for model in self._models:
            try:
                models[model.name] = self[model.name]
            except MclError:
                continue
        return models

    def __contains__(self, name: object) -> bool:
        return name in self._bindings or name in self.params

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{name}: {close}" if (close := did_you_mean(name, self.names)) else name)
        with self.running(None):
            return to_host(self._env(None, self.params).get(name))

    def __setitem__(self, name: str, value: Any) -> None:
        given = from_host(value)
        kind: Kind = "value" if not hasattr(given, "remember") else "chain" if hasattr(given, "rows") else "network"
        with self._lock:
            self._bind(Binding(name, kind, lambda _: given, Env(Scope({}, (), None), {})))
            self._host_values[name] = given

    def script(self) -> str:
        """A script that makes the same declarations."""
        from mcl.evaluator.transcript import transcript

        return transcript(self._declared)

    # ---- The steps of running, which a check shares

    def _parse(self, text: str, name: str) -> tuple[tree.Statement, ...]:
        with self.running(None):
            return (self._parse_short if len(text) < _SHORT_SCRIPT else parse)(text, name)

    def _parameter(self, name: str, value: Any) -> Value:
        if not isinstance(value, Code):
            return from_host(value)
        if value.text.isidentifier() and value.text not in ("true", "false", "inf"):
            return value.text
        match self._parse(value.text, f"-D {name}"):
            case (tree.Command(verb="show", value=syntax),):
                with self.running(syntax.span):
                    return named_value(syntax, Frame(Env(Scope({}, (), None), {})))
        raise MclError(f"the value given to {name} is not one expression")

    def _env(self, folder: Path | None, overrides: Mapping[str, Value], checking: bool = False) -> Env:
        return Env(Scope(self._bindings, self._models, folder if self._allow_files else None), overrides, checking)

    def _stream(
        self,
        statements: tuple[tree.Statement, ...],
        folder: Path,
        overrides: Mapping[str, Value],
        reads: set[str],
        including: tuple[Path, ...] = (),
        included: list[Path] | None = None,
    ) -> Iterator[Result]:
        included = [] if included is None else included
        for statement in statements:
            if not (isinstance(statement, tree.Command) and statement.verb == "include"):
                if (result := self.execute(statement, folder, overrides, reads)) is not None:
                    yield result
                continue
            path, text = self.read_included(statement, folder, overrides, including, included)
            before = dict(self._bindings), self._models, list(self._declared)
            try:
                inner = self._parse(text, str(path))
                yield from self._stream(inner, path.parent, overrides, reads, (*including, path.resolve()), included)
            except (MclError, KeyboardInterrupt):
                self._bindings, self._models, self._declared = before
                raise

    def read_included(
        self,
        statement: tree.Command,
        folder: Path,
        overrides: Mapping[str, Value],
        including: tuple[Path, ...],
        included: list[Path],
    ) -> tuple[Path, str]:
        from mcl.formats.files import read_text

        with self.running(statement.span):
            env = self._env(folder, overrides)
            included.append(path := env.path(text_of(statement.value, Frame(env))))
            self._reads |= env.reads
            text = read_text(path, None)
            if path.resolve() in including:
                raise MclError(f"{path.name} includes itself")
            self._context.limits.check("includes", len(included), "this script")
            self._context.limits.check("nesting", len(including) + 1, "this chain of includes")
            return path, text

    def execute(
        self,
        statement: tree.Statement,
        folder: Path,
        overrides: Mapping[str, Value],
        reads: set[str],
        checking: bool = False,
    ) -> Result | None:
        """Carry out one statement other than an include. If it fails, nothing has changed."""
        with self.running(statement.span):
            env = self._env(folder, overrides, checking)
            try:
                if isinstance(statement, tree.Command):
                    return perform(statement, env)
                binding = declare(statement, env)
            finally:
                reads |= env.reads
                if self.params:
                    self._reads |= env.reads
            given = {**self._host_values, **overrides}
            uses = {
                name: given[name]
                for name in given.keys() & {*env.reads, binding.name}
                if name != binding.name or name in overrides
            }
            self._bind(binding)
            self._declared.append(Declared(statement, folder, uses))
        return None

    def _bind(self, binding: Binding) -> None:
        self._host_values.pop(binding.name, None)
        self._bindings[binding.name] = binding
        others = tuple(model for model in self._models if model.name != binding.name)
        self._models = (*others, binding) if binding.kind in ("chain", "network") else others

    def _require_used(self, names: set[str]) -> None:
        for name in sorted(names - self._reads):
            raise unused(name, set(self._bindings), self._env(None, {}))

    def _note(self, text: str, span: Span | None = None) -> None:
        said = text, span or self._span
        if self._on_note and said not in self._noted:  # a sweep rebuilds a model many times
            self._noted.add(said)
            self._on_note(*said)

    @contextmanager
    def running(self, span: Span | None) -> Iterator[None]:
        with self._lock, using(self._context._replace(deadline=time.monotonic() + self._context.limits.seconds)):
            self._span = span
            self._noted.clear()
            try:
                yield
            except (RecursionError, MemoryError) as fault:
                deep = isinstance(fault, RecursionError)
                message = (
                    "this is nested past the limit of the evaluator" if deep else "this needs more memory than there is"
                )
                raise LimitError(message, "break it into steps with let" if deep else None, span) from None
            except MclError as fault:
                raise fault.at(span) if span else fault from None


def run(text: str, params: Mapping[str, Any] | None = None, **settings: Any) -> list[Result]:
    """Run a script in a session of its own, and return its printed values. The settings are those of `Session`."""
    session = Session(params, **settings)
    results = session.run(text)
    session.require_params_used()
    return results
