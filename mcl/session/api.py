"""The embedding API."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from mcl.core.model import Model
from mcl.core.results import Result
from mcl.errors import MclError, Span, did_you_mean
from mcl.kinds.registry import KINDS
from mcl.language.environment.frames import Frame
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.overrides import unused
from mcl.language.queries.answering import QueryChecker, QueryRunner
from mcl.language.values.types import MISSING, Value
from mcl.runtime.context import Context
from mcl.runtime.limits import Limits
from mcl.session.host import from_host, to_host
from mcl.session.script_text import ScriptText
from mcl.session.workspace import Script, StatementContext, Workspace
from mcl.syntax import tree

if TYPE_CHECKING:
    from concurrent.futures import Executor

    from mcl.session.completion import Candidate

_HERE = Path()
_UNNAMED = "<script>"


class Code(NamedTuple):
    """A parameter's value as mcl source text, as -D gives it."""

    text: str


class Session:
    """Runs scripts and keeps what they declare. It never prints or exits, and threads may share it.

    `params` override constants, as -D does. `executor` runs blocks of work. `on_note(text, span)` hears of things that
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
        self._workspace = Workspace(
            Context(limits or Limits(), executor, threads, on_note, on_progress), allow_files, QueryRunner(KINDS)
        )
        self._used: set[str] = set()
        self._params = {name: self._parameter(name, value) for name, value in (params or {}).items()}

    def run(self, text: str) -> list[Result]:
        """Run a script, and return its printed values."""
        return list(self.stream(text))

    def run_file(self, path: str | os.PathLike[str]) -> list[Result]:
        """Run a script file. The paths that it names are relative to it."""
        from mcl.formats.files import read_text

        with StatementContext(self._workspace, None):
            text = read_text(Path(path), None)
        results = list(self.stream(text, os.fspath(path), Path(path).parent))
        self._require_used(self._params.keys() - self._workspace.bindings.keys(), self._used)
        return results

    def eval(self, text: str, /, **values: Any) -> Result:
        """The last value that the text prints. Keyword values stand for names in it, and rebuild as `with` does."""
        script = Script(_HERE, self._params | {name: from_host(value) for name, value in values.items()}, set(), [])
        results = list(self._workspace.stream(self._workspace.parse(text, _UNNAMED), script))
        self._used |= script.used
        self._require_used(values, script.used)
        if not results:
            raise MclError("this text prints no value", "use run for declarations")
        return results[-1]

    def stream(self, text: str, name: str = _UNNAMED, folder: Path | None = None) -> Iterator[Result]:
        """Run a script statement by statement, yielding each printed value as soon as it is known."""
        yield from self._workspace.stream(self._workspace.parse(text, name), self._script(folder))

    def check(self, text: str, name: str = _UNNAMED, folder: Path | None = None) -> list[MclError]:
        """Every independent error in a script. Nothing is answered or written, and the session stays as it was."""
        return self.check_in_order([ScriptText(text, name, folder)])

    def check_in_order(self, scripts: Iterable[ScriptText]) -> list[MclError]:
        """As `check`, for several scripts of which each sees what the earlier ones declare."""
        from mcl.session.checking import Check

        check = Check(self._workspace)
        for text, name, folder in scripts:
            check.script(text, name, Script(folder or _HERE, self._params, set(), []))
        return check.faults()

    def complete(self, text: str) -> "tuple[str, list[Candidate]]":
        """For text that ends at a cursor: the part of a word before it, and what could stand there."""
        from mcl.session.completion import candidates_at

        with StatementContext(self._workspace, None):
            return candidates_at(text, self._workspace.fork(QueryChecker(KINDS)).env(None, self._params))

    def require_params_used(self) -> None:
        """Refuse a parameter that no statement so far has read: it is likely a slip."""
        self._require_used(self._params, self._used)

    def script(self) -> str:
        """A script that makes the same declarations."""
        from mcl.session.transcript import transcript

        return transcript(self._workspace.declared, self._workspace.host_values.values())

    @property
    def names(self) -> dict[str, str]:
        return {name: binding.kind for name, binding in self._workspace.bindings.copy().items()}

    @property
    def models(self) -> dict[str, Model]:
        """The models, oldest first. Loose nodes that do not yet form a network are left out."""
        models = {}
        for model in self._workspace.models:
            with suppress(MclError):
                models[model.name] = self[model.name]
        return models

    def __contains__(self, name: object) -> bool:
        return name in self._workspace.bindings or name in self._params

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{name}: {close}" if (close := did_you_mean(name, self.names)) else name)
        with StatementContext(self._workspace, None):
            value = self._workspace.env(None, self._params).get(name)
            assert value is not MISSING
            return to_host(value)

    def __setitem__(self, name: str, value: Any) -> None:
        self._workspace.give(name, from_host(value))

    def _script(self, folder: Path | None) -> Script:
        return Script(folder or _HERE, self._params, self._used, [])

    def _parameter(self, name: str, value: Any) -> Value:
        if not isinstance(value, Code):
            return from_host(value)
        if value.text.isidentifier() and value.text not in ("true", "false", "inf"):
            return value.text
        match self._workspace.parse(value.text, f"-D {name}"):
            case (tree.Command(verb="show", value=syntax),):
                with StatementContext(self._workspace, syntax.span):
                    return evaluate(syntax, Frame(self._workspace.env(None, {})))
        raise MclError(f"the value given to {name} is not one expression")

    def _require_used(self, names: Iterable[str], used: set[str]) -> None:
        for name in names:
            if name not in used:
                raise unused(name, self._workspace.bindings, self._workspace.env(None, {}))


def run(text: str, params: Mapping[str, Any] | None = None, **settings: Any) -> list[Result]:
    """Run a script in a session of its own, and return its printed values. The settings are those of `Session`."""
    session = Session(params, **settings)
    results = session.run(text)
    session.require_params_used()
    return results
