"""Text as a terminal shows it: its width, its colour, and no way for it to act as a command."""

import re
import unicodedata
from collections.abc import Iterator

_CODES = {
    "bold": "1",
    "dim": "2",
    "red": "1;31",
    "yellow": "33",
    "blue": "34",
    "cyan": "36",
    "green": "32",
    "magenta": "35",
}
# Controls, separators and surrogates, and the marks that reorder the text around them.
_UNSAFE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """The text on one line, with each control character spelt out."""
    return text if text.isprintable() else re.sub(_UNSAFE, lambda found: ascii(found[0])[1:-1], text)


def width_of(text: str) -> int:
    if text.isascii():
        return len(text)
    shown = (letter for letter in text if unicodedata.category(letter) not in ("Mn", "Me", "Cf"))
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in shown)


def left(text: str, width: int) -> str:
    return text + " " * (width - width_of(text))


def right(text: str, width: int) -> str:
    return " " * (width - width_of(text)) + text


def head(text: str, width: int) -> str:
    """As much of the start as fits the width."""
    text = text[: max(width, 0)]
    while text and width_of(text) > width:
        text = text[:-1]
    return text


def shortened(text: str, most: int) -> str:
    """At most `most` characters, keeping both ends."""
    return text if len(text) <= most else text[: most // 2] + "…" + text[len(text) - (most - 1) // 2 :]


def wrapped(text: str, width: int) -> Iterator[str]:
    """Break at spaces only, so that no number is split."""
    line, *words = text.split(" ")
    for word in words:
        if width_of(line) + width_of(word) >= width:
            yield line.rstrip()
            line = word
        else:
            line += " " + word
    yield line


def paint(text: str, style: str, colour: bool) -> str:
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if colour and style and text else text


def bar(share: float, width: int) -> str:
    """A bar of `share` times the width, to an eighth of a character."""
    whole, eighths = divmod(round(share * width * 8), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
