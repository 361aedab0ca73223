"""Half-typed text cut into words, for highlighting and completion. Unlike the parser, this accepts anything."""

import re
from typing import NamedTuple

_WORD = re.compile(
    r"""(?P<comment>\#.*)
      | (?P<string>"(?:[^"\\\n]|\\.)*")
      | (?P<open_string>".*)
      | (?P<number>(?:\d[\d_]*(?:\.\d+)?|\.\d+)(?:[eE][+-]?\d+)?%?)
      | (?P<name>[^\W\d][^\s\x00-/:-@\[-^`{-\x7f]*)
      | (?P<end>[\n;])
      | (?P<sign>->|--|\.\.|[=!<>]=|\S)""",
    re.VERBOSE,
)


class Word(NamedTuple):
    kind: str  # the name of a group above
    text: str
    start: int

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def words_of(text: str) -> list[Word]:
    return [Word(str(found.lastgroup), found[0], found.start()) for found in _WORD.finditer(text)]


def depth_of(text: str) -> int:
    """How many brackets the text leaves open."""
    signs = [word.text for word in words_of(text) if word.kind == "sign"]
    return max(0, sum((sign in "([{") - (sign in ")]}") for sign in signs))
