"""A progress bar on standard error, for any statement that takes over a second."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from mcl.display.terminal import bar, head, left, paint, printable, width_of

if TYPE_CHECKING:
    from mcl.shell.console import Stream

PATIENCE = 1.0  # seconds before the bar appears
_BAR_WIDTH = 24


class Progress:
    """Engines only leave word of their task. A thread draws it, so the clock runs even while they are silent."""

    def __init__(self, stream: "Stream") -> None:
        self._stream = stream
        self._lock = threading.RLock()
        self._task: tuple[str, float | None] = ("working", None)
        self._since = 0.0
        self._drawn = 0  # how wide the bar on the screen is
        self._told_of_compiling = False

    def report(self, task: str, share: float | None) -> None:
        self._task = task, share
        if task.startswith("compiling") and not self._stream.can_redraw and not self._told_of_compiling:
            self._told_of_compiling = True
            self._stream.write(f"note: {task}\n")

    @contextmanager
    def running(self) -> Iterator[None]:
        if not self._stream.can_redraw:
            yield
            return
        self._task, self._since = ("working", None), time.monotonic()
        done = threading.Event()
        threading.Thread(target=self._keep_drawing, args=(done,), daemon=True).start()
        try:
            yield
        finally:
            done.set()
            with self.hidden():
                pass

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """Take the bar away while something else is written, and start its clock again."""
        with self._lock:
            if self._drawn:
                self._stream.write(f"\r{' ' * self._drawn}\r")  # Notebooks have no code for erasing a line.
                self._drawn = 0
            yield
            self._task, self._since = ("working", None), time.monotonic()

    def _keep_drawing(self, done: threading.Event) -> None:
        while not done.wait(0.1):
            with self._lock:
                if (elapsed := time.monotonic() - self._since) >= PATIENCE and not done.is_set():
                    line = left(self.line(elapsed), self._drawn)
                    self._stream.write("\r" + paint(line, "dim", self._stream.colour))
                    self._drawn = width_of(line)

    def line(self, elapsed: float) -> str:
        (task, share), stream = self._task, self._stream
        if share is None or not share >= 0:
            frames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" if stream.fancy else "|/-\\"
            meter = frames[int(elapsed * 10) % len(frames)]
        else:
            share = min(share, 1)
            filled = bar(share, _BAR_WIDTH) if stream.fancy else "#" * int(share * _BAR_WIDTH)
            meter = f"[{filled:<{_BAR_WIDTH}}] {int(share * 100):3}%"
        # A line that wrapped could not be erased.
        return head(f"{meter} {elapsed:.0f} s  {printable(task)}", stream.width - 3)
