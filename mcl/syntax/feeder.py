"""Between lexer and parser: which words are names, and which line ends end a statement."""

import math
from collections.abc import Iterator
from typing import Any

from lark.parsers.lalr_analysis import Shift

from mcl.syntax.grammar import keywords, later_words
from mcl.syntax.tokens import OPENERS, Token

# Enough tokens to tell `time - 1` from `time -1 -> 0`, and `start when c -> x` from a start.
LOOK_AHEAD = 6


# These continue a line only as operators: "*" may be a wildcard, and a word may be a name.
_MAYBE_CONTINUERS = frozenset({"*", "and", "or", "not", "mod", "in", "if", "else", "by", "when", "with"})
_BRACKETS = frozenset("()[]{}")


class Feeder:
    """Yields each token as the parser should take it, judging by the parser's state at that moment."""

    def __init__(self, tokens: list[Token], parser_state: Any) -> None:
        self.tokens = tokens
        self.position = 0
        self.open: list[tuple[Token, bool]] = []  # each open bracket, and whether it opens a block of lines
        self.line_starts = [0]  # where the statement began, and then the current line of each open block
        self._keywords = keywords()
        self._table = parser_state.parse_conf.states
        self._stack: list[int] = parser_state.state_stack

    def __iter__(self) -> Iterator[Token]:
        for position, token in enumerate(self.tokens):
            self.position, text = position, token.text
            if text == "\n" and self._goes_on():
                continue
            if text in self._keywords and self._is_name(token.type, text in later_words()):
                token = self.tokens[self.position] = Token("NAME", text, token.span)
            elif token.type == "STRING" and text[1:-1] in self._keywords and text[1:-1] not in later_words():
                token = token._replace(hides_keyword=not self._is_name(text[1:-1].upper()))
            yield token
            if token.type == "END":
                self.line_starts[-1] = position + 1
            elif text in _BRACKETS:
                self.track(token)

    def track(self, taken: Token) -> None:
        """Follow the brackets, after the parser has taken a token."""
        if taken.text in OPENERS:
            self.open.append((taken, taken.text == "{" and self.accepts("END")))
            self.line_starts += [self.position + 1] * self.open[-1][1]
        elif self.open and taken.text == OPENERS[self.open[-1][0].text] and self.open.pop()[1]:
            self.line_starts.pop()

    def accepts(self, kind: str) -> bool:
        return self._after(self._stack, kind) is not None

    def _goes_on(self) -> bool:
        if self.open and not self.open[-1][1]:
            return True
        before, after = self.tokens[self.position - 1], self.tokens[self.position + 1]
        maybe = before.text in _MAYBE_CONTINUERS or after.text == "{" or (before.text == "\n" and self.position > 0)
        return maybe and not self.accepts("END")

    def _is_name(self, keyword: str, gives_way: bool = False) -> bool:
        as_name = self._after(self._stack, "NAME")
        if as_name is None:
            return False
        as_word = self._after(self._stack, keyword)
        if as_word is None:
            return True
        if gives_way:
            name_reaches = self._reach(as_name)
            return name_reaches == math.inf or name_reaches > self._reach(as_word)
        word_lasts = self._lasts(as_word, self.position + 1, LOOK_AHEAD)
        return word_lasts < LOOK_AHEAD and self._lasts(as_name, self.position + 1, LOOK_AHEAD) > word_lasts

    def _reach(self, stack: list[int]) -> float:
        """The position of the first token ahead that no reading takes; inf if one ends the line or the open bracket.

        This rests on the text alone, so it holds for names that an include, a later `with` or the host will give.
        """
        stacks, depth, last = [stack], 0, self.tokens[self.position]
        for position in range(self.position + 1, len(self.tokens)):
            token = self.tokens[position]
            if token.type in ("END", "$END") and any(self._after(each, "END") for each in stacks):
                break
            if token.text == "\n":
                continue
            if token.type == "$END" and last.text in _MAYBE_CONTINUERS and self.tokens[position - 1].text == "\n":
                break  # The REPL has more lines to come.
            kinds = {token.type, "NAME"} if token.text in self._keywords else {token.type}
            taken = {tuple(after) for each in stacks for kind in kinds if (after := self._after(each, kind))}
            if not taken:
                return position
            stacks, last = list(map(list, taken)), token
            depth += (token.text in OPENERS) - (token.text in OPENERS.values())
            if depth < 0:
                break
        return math.inf

    def _lasts(self, stack: list[int], position: int, most: int) -> int:
        """How many tokens from `position` on the parser could take, up to `most`."""
        if not most:
            return 0
        token = self.tokens[position]
        if token.type in ("END", "$END"):
            return most if self._after(stack, "END") else 0
        longest = 0
        for kind in (token.type, "NAME") if token.text in self._keywords else (token.type,):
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
