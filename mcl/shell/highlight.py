"""Colours for what is being typed."""

from collections.abc import Callable

from prompt_toolkit.document import Document
from prompt_toolkit.formatted_text import StyleAndTextTuples
from prompt_toolkit.lexers import Lexer

from mcl.shell.words import words_of
from mcl.syntax.names import KEYWORDS, SPECIAL_NAMES

# The terminal's own palette, so that they suit a light or a dark theme.
_STYLES = {"comment": "ansibrightblack italic", "string": "ansigreen", "open_string": "ansigreen", "number": "ansicyan"}
_KEYWORD, _ARROW, _OPTION = "ansiblue bold", "ansiyellow", "ansimagenta"


def highlighted(line: str) -> StyleAndTextTuples:
    if line.startswith(":"):
        command, space, rest = line.partition(" ")
        return [(_OPTION, command), ("", space + rest)]
    pieces: StyleAndTextTuples = []
    position = 0
    for word in words_of(line):
        style = _STYLES.get(word.kind, "")
        if word.text in KEYWORDS or word.text in SPECIAL_NAMES:
            style = _KEYWORD
        elif word.text in ("->", "--", "|", "~"):
            style = _ARROW
        pieces += [("", line[position : word.start]), (style, word.text)]
        position = word.end
    return [*pieces, ("", line[position:])]


class Highlighter(Lexer):
    def lex_document(self, document: Document) -> Callable[[int], StyleAndTextTuples]:
        return lambda number: highlighted(document.lines[number]) if number < len(document.lines) else []
