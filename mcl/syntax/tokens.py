"""Between lexer and parser: which words are names, and which line ends end a statement."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from lark.parsers.lalr_analysis import Shift

from mcl.errors import Source, Span
from mcl.syntax.names import KEYWORDS

# Enough tokens to tell `time - 1` from `time -1 -> 0`, and `start when c -> x` from a start.
LOOK_AHEAD = 6
OPENERS = {"(": ")", "[": "]", "{": "}"}
_CONTINUERS = frozenset("-> -- , : | ~ = == != < <= > >= + - / // ^ ..".split())  # noqa: SIM905
# These continue a line only as operators: "*" may be a wildcard, and a word may be a name.
_MAYBE_CONTINUERS = frozenset({"*", "and", "or", "not", "mod", "in", "if", "else", "by", "when", "with"})


class Token(NamedTuple):
    type: str
    text: str
    span: Span
    hides_keyword: bool = False  # of a string: without its quotes, it would be read as a word of the language here


def tokens_of(lexed: Iterable[Any], source: Source) -> list[Token]:
    """Lark's tokens with spans, less the line ends that surely continue a line, and then the end of the script."""
    tokens: list[Token] = []
    for found in lexed:
        text = found.value
        if text != "\n" or not tokens or tokens[-1].text not in _CONTINUERS:
            tokens.append(Token(found.type, text, Span(source, found.start_pos, found.end_pos, found.line)))
    end = len(source.text.rstrip())
    return [*tokens, Token("$END", "", Span(source, end, end, source.text.count("\n", 0, end) + 1))]


class Feeder:
    """Yields each token as the parser should take it, judging by the parser's state at that moment."""

    def __init__(self, tokens: list[Token], parser_state: Any) -> None:
        self.tokens = tokens
        self.position = 0
        self.open: list[tuple[Token, bool]] = []  # each open bracket, and whether it opens a block of lines
        self._table = parser_state.parse_conf.states
        self._stack: list[int] = parser_state.state_stack

    def __iter__(self) -> Iterator[Token]:
        for position, token in enumerate(self.tokens):
            self.position, text = position, token.text
            if text == "\n" and self._goes_on():
                continue
            if text in KEYWORDS and self._is_name(token.type):
                token = self.tokens[self.position] = Token("NAME", text, token.span)
            elif token.type == "STRING" and text[1:-1] in KEYWORDS:
                token = token._replace(hides_keyword=not self._is_name(text[1:-1].upper()))
            yield token
            if text in OPENERS:
                self.open.append((token, text == "{" and self.accepts("END")))
            elif self.open and text == OPENERS[self.open[-1][0].text]:
                self.open.pop()

    def accepts(self, kind: str) -> bool:
        return self._after(self._stack, kind) is not None

    def _goes_on(self) -> bool:
        if self.open and not self.open[-1][1]:
            return True
        before, after = self.tokens[self.position - 1], self.tokens[self.position + 1]
        maybe = before.text in _MAYBE_CONTINUERS or after.text == "{" or (before.text == "\n" and self.position > 0)
        return maybe and not self.accepts("END")

    def _is_name(self, keyword: str) -> bool:
        as_name = self._after(self._stack, "NAME")
        if as_name is None:
            return False
        as_word = self._after(self._stack, keyword)
        if as_word is None:
            return True
        word_lasts = self._lasts(as_word, self.position + 1, LOOK_AHEAD)
        return word_lasts < LOOK_AHEAD and self._lasts(as_name, self.position + 1, LOOK_AHEAD) > word_lasts

    def _lasts(self, stack: list[int], position: int, most: int) -> int:
        """How many tokens from `position` on the parser could take, up to `most`."""
        if not most:
            return 0
        token = self.tokens[position]
        if token.type in ("END", "$END"):
            return most if self._after(stack, "END") else 0
        longest = 0
        for kind in (token.type, "NAME") if token.text in KEYWORDS else (token.type,):
            if longest < most and (after := self._after(stack, kind)):
                longest = max(longest, 1 + self._lasts(after, position + 1, most - 1))
        return longest

    def _after(self, stack: list[int], kind: str) -> list[int] | None:
        """The parser's stack once it has taken a token of this kind, or None if it would refuse it."""
        stack = stack.copy()
        while step := self._table[stack[-1]].get(kind):
            action, argument = step
            if action is Shift:
                return [*stack, argument]
            del stack[len(stack) - len(argument.expansion) :]
            stack.append(self._table[stack[-1]][argument.origin.name][1])
        return None
