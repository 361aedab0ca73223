"""What is wrong with some data. A reader gives the cause and the line; `reading` adds the name of the source."""

from collections.abc import Iterator
from contextlib import contextmanager

from mcl.errors import MclError


class Fault(MclError):
    """An error in a data file, at a line if that is known."""

    def __init__(self, message: str, help: str | None = None, line: int | None = None) -> None:
        super().__init__(message, help)
        self.data_line = line


@contextmanager
def reading(name: str, unit: str = "line") -> Iterator[None]:
    try:
        yield
    except MclError as error:
        line = error.data_line if isinstance(error, Fault) else None
        kind = MclError if isinstance(error, Fault) else type(error)
        raise kind(f"{name}{'' if line is None else f', {unit} {line}'}: {error.message}", error.help) from None


def excerpt(text: str) -> str:
    """A piece of a file in quotes, short and on one line."""
    words = " ".join(text[:200].split())
    shown = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in words[:40])
    return f'"{shown}{"…" if len(words) > 40 else ""}"'
