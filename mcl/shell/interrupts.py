"""Ctrl-C that waits for a safe moment."""

import signal
import threading
from _thread import interrupt_main
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import walk_stack
from types import FrameType

_RETRY = 0.02  # seconds


def _is_delicate(frame: FrameType | None) -> bool:
    """A library that is stopped halfway through its import stays broken."""
    return any(caller.f_code.co_filename.startswith("<frozen importlib") for caller, _ in walk_stack(frame))


@contextmanager
def careful_interrupts() -> Iterator[None]:
    retries: list[threading.Timer] = []

    def interrupt(number: int, frame: FrameType | None) -> None:
        if not _is_delicate(frame):
            raise KeyboardInterrupt
        retries.append(threading.Timer(_RETRY, interrupt_main))
        retries[-1].start()

    before = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        for retry in retries:
            retry.cancel()
        signal.signal(signal.SIGINT, before)
