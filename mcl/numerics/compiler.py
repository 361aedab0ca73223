"""The numba side of `kernel`. Importing this is slow, so it happens only for large work."""

import threading
from contextlib import suppress
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.core import event

from mcl.numerics.context import progress
from mcl.numerics.kernel import Kernel, unsigned

_LOCK = threading.Lock()
_ALLOCATING = frozenset(
    {"empty", "zeros", "ones", "full", "arange", "copy", "empty_like", "zeros_like", "argsort", "sort"}
)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Numba raises this event only when its cache has missed."""

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("mcl."):
            progress("compiling a kernel, for the first and only time")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def compile_module(names: dict[str, Any]) -> None:
    """Give each kernel among a module's globals its compiled form, in which it sees the others compiled too."""
    with _LOCK:
        kernels = {name: found for name, found in names.items() if isinstance(found, Kernel)}
        if all(found.compiled for found in kernels.values()):
            return
        twins: dict[str, Any] = {name: np.uint64 if found is unsigned else found for name, found in names.items()}
        for name, found in names.items():
            if name in kernels:
                twins[name] = _dispatcher(found.function, twins, "never")
                with suppress(RuntimeError):  # No folder is writable: compile in every process.
                    twins[name].enable_caching()
            elif isinstance(found, FunctionType) and hasattr(found, "inlined"):
                twins[name] = _dispatcher(found, twins, "always")
        for name, found in kernels.items():
            found.compiled = twins[name]


def _dispatcher(function: Any, names: dict[str, Any], inline: str) -> Any:
    twin = FunctionType(function.__code__, names, function.__name__, function.__defaults__)
    # Counting references to arrays costs an atomic operation at each call, and only allocation needs it.
    return numba.njit(twin, nogil=True, error_model="numpy", inline=inline, _nrt=_allocates(function))


def _allocates(function: Any) -> bool:
    names = function.__code__.co_names
    called = (function.__globals__.get(name) for name in names if name != function.__name__)
    callees = (
        getattr(found, "function", found) for found in called if isinstance(found, Kernel) or hasattr(found, "inlined")
    )
    return not _ALLOCATING.isdisjoint(names) or any(map(_allocates, callees))
