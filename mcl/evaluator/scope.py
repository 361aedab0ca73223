"""Names, and how `with` rebuilds what depends on them.

Each declaration keeps its syntax and the declarations it could see, and remembers its value for the overrides it read.
"""

import os
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from mcl.errors import MclError
from mcl.evaluator.values import NUMBERS, Value

Pinned = TypeVar("Pinned")
Kind = Literal["value", "function", "evidence", "chain", "network", "node"]
MISSING: Any = object()
_REBUILDS_KEPT = 3  # beside the value as declared; a sweep must not keep every point's model


class Scope(NamedTuple):
    """What a statement can see."""

    names: "Mapping[str, Binding]"
    models: "tuple[Binding, ...]"  # oldest first
    folder: Path | None  # where its paths start; None if it may touch no file


class UnansweredError(Exception):
    """A check has got as far as it can without answering a query."""


class Env:
    """One evaluation: its scope, the overrides in force, and the names that it has read so far."""

    def __init__(self, scope: Scope, overrides: Mapping[str, Value], checking: bool = False) -> None:
        self.scope, self.overrides, self.checking = scope, overrides, checking
        self.reads: set[str] = set()
        self.pins: dict[Hashable, Any] = {}
        self.turns: dict[Hashable, int] = {}

    def within(self, scope: Scope, overrides: Mapping[str, Value]) -> "Env":
        """The same evaluation, going on in another scope or under other overrides."""
        env = Env(scope, overrides, self.checking)
        env.reads, env.pins, env.turns = self.reads, self.pins, self.turns
        return env

    def has(self, name: str) -> bool:
        """Whether a `let`, or an override, gives the name a value."""
        binding = self.scope.names.get(name)
        return name in self.overrides or (binding is not None and binding.kind == "value")

    def get(self, name: str) -> Value:
        self.reads.add(name)
        if name in self.overrides:
            return self.overrides[name]
        binding = self.scope.names.get(name)
        return MISSING if binding is None else binding.value(self)

    def pinned(self, key: Hashable, choose: Callable[[], Pinned]) -> Pinned:
        """A choice that a rebuild repeats. Each turn of a loop makes its own."""
        self.turns[key] = self.turns.get(key, 0) + 1
        if (turn := (key, self.turns[key])) not in self.pins:
            self.pins[turn] = choose()
        choice: Pinned = self.pins[turn]
        return choice

    def seed(self, query: Hashable) -> int:
        return self.pinned((query, "seed"), lambda: int.from_bytes(os.urandom(4)) >> 2)

    def path(self, name: str) -> Path:
        if self.scope.folder is None:
            raise MclError(
                f"scripts may not use files here, so {name} is out of reach", "the host has set allow_files=False"
            )
        if not name or "\0" in name:
            raise MclError("this is not the name of a file")
        return self.scope.folder / os.path.expanduser(name)


class _Built(NamedTuple):
    arguments: tuple[Any, ...]
    reads: set[str]
    overrides: dict[str, Value]  # those among the reads
    value: Value


class Binding:
    """A declaration. `build` gives its value in an environment, from any further arguments."""

    def __init__(self, name: str, kind: Kind, build: Callable[..., Value], env: Env) -> None:
        self.name, self.kind = name, kind
        self.nodes: Mapping[str, Any] | None = None  # of a network that is declared node by node
        self._build, self._scope, self._overrides = build, env.scope, env.overrides
        self._pins: dict[Hashable, Any] = {}
        self._built: list[_Built] = []

    def value(self, env: Env, *arguments: Any) -> Value:
        overrides = {**self._overrides, **env.overrides} if self._overrides else env.overrides
        for built in self._built:
            if _serves(built, arguments, overrides):
                break
        else:
            del self._built[1 : max(1, len(self._built) + 1 - _REBUILDS_KEPT)]
            inner = Env(self._scope, overrides, env.checking)
            inner.pins = self._pins
            value = self._build(inner, *arguments)
            built = _Built(arguments, inner.reads, {n: v for n, v in overrides.items() if n in inner.reads}, value)
            self._built.append(built)
        env.reads |= built.reads
        return built.value

    def as_declared(self) -> Value:
        return self.value(Env(self._scope, {}))


def _serves(built: _Built, arguments: tuple[Any, ...], overrides: Mapping[str, Value]) -> bool:
    if built.arguments != arguments or built.reads.intersection(overrides) != built.overrides.keys():
        return False
    return not built.overrides or all(_same(overrides[name], value) for name, value in built.overrides.items())


def _same(first: Value, second: Value) -> bool:
    return first is second or (type(first) is type(second) and isinstance(first, (*NUMBERS, str)) and first == second)
