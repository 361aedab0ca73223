"""The syntax that BIF, Hugin and Elvira share: comments, quoted names, semicolons and braces."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from mcl.data.faults import Fault, excerpt

C_COMMENTS = r"//[^\n]*|/\*.*?(?:\*/|\Z)"
_HEAD = re.compile(r"[\s;]*([^{};]*)([{};]?)")
_MARK = re.compile(r'"(\d+)"')


class Statement(NamedTuple):
    """`head;` or `head { body }`. The body is a range of the text."""

    head: str
    at: int
    body: range | None

    @property
    def keyword(self) -> str:
        return self.head.partition("(")[0].split(None, 1)[0].lower() if self.head[:1] not in "(" else ""


class Statements:
    """A text without its comments, and with a number between the quotes of each string.

    What is left can be cut up by str.split, which reads a large table far faster than a tokenizer would.
    """

    def __init__(self, text: str, comments: str, string: str, unescape: Callable[[str], str] = str) -> None:
        numbers: dict[str, int] = {}

        def mask(match: re.Match[str]) -> str:
            found = match[0]
            if found == '"' or (found.startswith("/*") and not found[2:].endswith("*/")):
                opened = "quote" if found == '"' else "comment"
                raise Fault(f"this {opened} is never closed", line=text.count("\n", 0, match.start()) + 1)
            mark = f' "{numbers.setdefault(found[1:-1], len(numbers))}" ' if found[0] == '"' else " "
            return mark + "\n" * found.count("\n")

        plain = not any(sign in text for sign in '"/%')
        self.text = text if plain else re.sub(f'{comments}|{string}|"', mask, text, flags=re.DOTALL)
        self._strings = {f'"{number}"': unescape(found) for found, number in numbers.items()}

    def line_of(self, at: int) -> int:
        return self.text.count("\n", 0, at) + 1

    def unexpected(self, text: str, at: int, expected: str) -> Fault:
        return Fault(f"expected {expected}, but found {excerpt(self.unmasked(text))}", line=self.line_of(at))

    def unmasked(self, text: str) -> str:
        return _MARK.sub(lambda mark: self._strings[mark[0]], text)

    def words(self, text: str) -> list[str]:
        """The names or numbers in a list, whose commas are optional."""
        words = text.replace(",", " ").split()
        return [self._strings.get(word, word) for word in words] if '"' in text else words

    def inside(self, body: range) -> str:
        return self.text[body.start : body.stop]

    def within(self, body: range | None = None) -> Iterator[Statement]:
        """The statements of a body, or of the whole text."""
        at, end = (0, len(self.text)) if body is None else (body.start, body.stop)
        while at < end:
            match = _HEAD.match(self.text, at, end)
            assert match
            head, sign = match.groups()
            at, inner = match.end(), None
            if sign == "}":
                raise Fault("this } closes nothing", line=self.line_of(at))
            if sign == "{":
                inner = range(at, self._closing(at, end))
                at = inner.stop + 1
            if head or sign:
                yield Statement(head.rstrip(), match.start(1), inner)

    def _closing(self, start: int, end: int) -> int:
        at, depth = start, 1
        while depth:
            if (close := self.text.find("}", at, end)) < 0:
                raise Fault("this { is never closed", "is the file cut short?", self.line_of(start))
            if self.text.find("{", at, close) >= 0:  # find is much quicker than count, and most bodies are flat
                depth += self.text.count("{", at, close)
            at, depth = close + 1, depth - 1
        return at - 1

    def attributes(self, body: range | None) -> dict[str, str]:
        """The `name = value;` statements of a body."""
        found: dict[str, str] = {}
        for statement in self.within(body or range(0)):
            name, value = self.attribute(statement)
            if found.setdefault(name, value) != value and name in ("states", "data", "values"):
                raise Fault(f"{name} is given twice", line=self.line_of(statement.at))
        return found

    def attribute(self, statement: Statement) -> tuple[str, str]:
        name, equals, value = statement.head.partition("=")
        if not equals:
            raise self.unexpected(statement.head, statement.at, "name = value")
        if "=" in value and statement.body is None:
            raise Fault(f"a ; is missing after the value of {excerpt(name)}", line=self.line_of(statement.at))
        return " ".join(name.lower().split()), value.strip()

    def listed(self, value: str) -> list[str]:
        """The items of a list in parentheses, however deeply nested."""
        return self.words(value.replace("(", " ").replace(")", " "))
