"""Numba's cache of compiled kernels, made safe: it never stops a query, and never serves code that is out of date."""

import hashlib
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numba.core.caching import FunctionCache


class KernelCache(FunctionCache):  # type: ignore[misc]
    """A damaged file counts as a miss, and a kernel that cannot be saved is compiled again in the next process."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            compiled = super().load_overload(sig, target_context)
        except Exception:  # Unpickling a damaged file can raise anything.
            with suppress(OSError):
                self.flush()
            return None
        # Numba writes the index before the code, so after a failed write it can point to code for other types.
        return compiled if compiled and compiled.signature.args == tuple(sig) else None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):
            super().save_overload(sig, data)


def fingerprint(functions: list[Any], names: dict[str, Any]) -> str:
    """A digest of all that is compiled into one file's kernels, given that file's globals.

    Numba freezes constants and the layout of named tuples into the code, but watches only the kernel's own file.
    """
    used = sorted({name for function in functions for name in function.__code__.co_names})
    frozen: list[object] = [found._fields for found in names.values() if hasattr(found, "_fields")]
    for name in used:
        found = names.get(name)
        if isinstance(found, ModuleType) and found.__name__.startswith("mcl."):
            frozen += [getattr(found, attribute, None) for attribute in used]
        elif isinstance(found, int | float | tuple | np.generic | np.ndarray):
            frozen.append(found.tolist() if isinstance(found, np.ndarray) else found)
    sources = sorted({function.__globals__["__file__"] for function in functions})  # A helper may be imported.
    sources.append(Path(__file__).with_name("compiler.py"))  # which holds the compiler's options
    text = b"".join(Path(file).read_bytes() for file in sources) + repr(frozen).encode()
    return hashlib.sha256(text).hexdigest()[:12]
