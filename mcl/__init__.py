"""A small language for Markov chains and Bayesian networks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mcl.errors import LimitError, MclError

if TYPE_CHECKING:
    from mcl.chains.chain import Chain
    from mcl.evaluator.session import Session, run
    from mcl.networks.network import Network, Node
    from mcl.numerics.limits import Limits
    from mcl.results import Result
    from mcl.shell.notebook import load_ipython_extension

__all__ = [
    "Chain",
    "LimitError",
    "Limits",
    "MclError",
    "Network",
    "Node",
    "Result",
    "Session",
    "load_ipython_extension",
    "run",
]

# Imported on first use, so that the REPL can show its prompt before numpy has loaded.
_HOMES = {
    "Chain": "chains.chain",
    "Limits": "numerics.limits",
    "Network": "networks.network",
    "Node": "networks.network",
    "Result": "results",
    "Session": "evaluator.session",
    "load_ipython_extension": "shell.notebook",
    "run": "evaluator.session",
}


def __dir__() -> list[str]:
    return __all__


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'mcl' has no attribute {name!r}")
        return getattr(import_module(f"mcl.{_HOMES[name]}"), name)
