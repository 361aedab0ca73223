"""Errors and notes as terminal text, with the place in the script underlined."""

import textwrap

from mcl.display.terminal import head, paint, printable, width_of
from mcl.errors import MclError, Span

_MOST_LINES = 6


def error_text(error: MclError, width: int = 100, colour: bool = False, wrap: bool = False) -> str:
    lines = [paint("error", "red", colour) + paint(f": {printable(error.message)}", "bold", colour)]
    if error.span:
        lines += _excerpt(error.span, width, colour)
    if error.help:
        advice = printable(error.help)
        if wrap:
            advice = "\n      ".join(
                textwrap.wrap(advice, max(width - 7, 30), break_long_words=False, break_on_hyphens=False)
            )
        lines.append(f"{paint('help', 'cyan', colour)}: {advice}")
    return "\n".join(lines)


def note_text(text: str, span: Span | None = None, colour: bool = False) -> str:
    place = paint(f" ({printable(span.source.name)}:{span.line})", "dim", colour) if span else ""
    return f"{paint('note', 'yellow', colour)}: {printable(text)}{place}"


def _excerpt(span: Span, width: int, colour: bool) -> list[str]:
    text = span.source.text
    start = min(span.start, len(text))
    end = start + len(text[start : span.end].rstrip("\n"))
    first = text.rfind("\n", 0, start) + 1
    lines = (text[first:end] + text[end:].partition("\n")[0]).split("\n")
    digits = len(str(span.line + len(lines) - 1))

    def gutter(number: object = "") -> str:
        return paint(f"{number:>{digits}} |", "blue", colour)

    place = f"{printable(span.source.name)}:{span.line}:{span.column}"
    shown = [f"{' ' * digits}{paint('-->', 'blue', colour)} {place}", gutter()]
    for number, line in enumerate(lines):
        if len(lines) <= _MOST_LINES or not 3 <= number < len(lines) - 2:
            begin = len(line) - len(line.lstrip()) if number else start - first
            before, marked, after = _fitted(
                line[:begin], line[begin : end - first], line[end - first :], width - digits - 3
            )
            shown.append(f"{gutter(span.line + number)} {before}{marked}{after}".rstrip())
            if marked or not number:
                carets = paint("^" * max(1, width_of(marked)), "red", colour)
                shown.append(f"{gutter()} {' ' * width_of(before)}{carets}")
        elif number == 3:
            shown.append(gutter("…"))
        first += len(line) + 1
    return shown


def _fitted(before: str, marked: str, after: str, width: int) -> tuple[str, str, str]:
    """The three stretches of a line as they are shown, cut so that together they fit the width."""
    width = max(width, 30)
    if len(marked) > 2 * width:
        marked = marked[:width] + marked[-width:]
    before, marked, after = (printable(part.replace("\t", "    ")) for part in (before[-width:], marked, after[:width]))
    context = min(width_of(before), 12) + min(width_of(after), 12)
    if width_of(marked) > width - context:
        half = (width - context - 1) // 2
        marked = head(marked, half) + "…" + head(marked[::-1], half)[::-1]
    spare = width - width_of(marked)
    if width_of(before) > (room := max(spare // 2, spare - width_of(after))):
        before = "…" + head(before[::-1], room - 1)[::-1]
    if width_of(after) > (room := spare - width_of(before)):
        after = head(after, room - 1) + "…"
    return before, marked, after
