"""What was typed in earlier sessions."""

from contextlib import suppress

from platformdirs import user_state_path
from prompt_toolkit.history import FileHistory, History, InMemoryHistory


class _ForgivingHistory(FileHistory):
    def store_string(self, string: str) -> None:
        with suppress(OSError, UnicodeError):  # A full disk should not end the session.
            super().store_string(string)


def lasting_history() -> History:
    """Kept in a file that only its owner can read, or for this session alone if there can be none."""
    try:
        path = user_state_path("mcl", appauthor=False, ensure_exists=True) / "history"
        path.touch(mode=0o600)
        path.open("ab+").close()
    except OSError:
        return InMemoryHistory()
    return _ForgivingHistory(path)
