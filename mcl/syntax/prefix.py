"""Half-typed text as a tree. The parser says which tokens would finish it, so no second grammar is needed."""

from collections.abc import Container
from contextlib import suppress
from typing import NamedTuple

from mcl.errors import MclError, Source, Span
from mcl.syntax import tree
from mcl.syntax.feeder import Feeder
from mcl.syntax.grammar import keywords, later_words, token_types
from mcl.syntax.lexer import lex, parser_tokens
from mcl.syntax.parser import Parser
from mcl.syntax.tokens import OPENERS, Token

# Tried in this order. What closes or ends something comes before what would begin more.
_FILLERS = (")", "]", "}", "{", "=", "->", ":", "else", "to", "in", "at", "reached")
_MOST_FILLERS = 200


class Prefix(NamedTuple):
    """Text that ends at a cursor."""

    typed: str  # the part of a word before the cursor, with its opening quote
    cursor: int  # where that word starts
    keywords: list[str]  # the words of the language that the parser would take there
    takes_name: bool  # whether it would take a quoted name, so that an operand begins there
    readings: list[tree.Statement]  # the last statement, finished in each likely way, with a name at the cursor


def parse_prefix(text: str, declared: Container[str]) -> Prefix | None:
    """None in a comment, straight after a closing quote, or after a syntax error."""
    source = Source("<prefix>", text)
    tokens, typed = list(lex(source, is_being_typed=True)), ""
    if "#" in text[tokens[-1].span.end if tokens else 0 :]:
        return None
    if tokens and tokens[-1].span.end == len(text):
        if tokens[-1].type == "STRING":
            return None
        if tokens[-1].type in ("NAME", "NUMBER") or tokens[-1].text in keywords() or tokens[-1].text[0] == '"':
            typed = tokens.pop().text
    cursor = len(text) - len(typed)
    span = Span(source, cursor, len(text), text.count("\n") + 1)
    hole = Token("NAME", "_", span)
    *before, _ = parser_tokens([*tokens, hole], source)
    # `prob ra` may go on as a finding or with an arrow.
    attempts = [before, [*before, Token(token_types()["->"], "->", span._replace(start=span.end))]]
    if len(before) > 1 and (word := before[-2]).text in later_words() and word.text in declared:
        attempts.append([*before[:-2], word._replace(type="NAME"), hole])  # `information wi` may go on as `with`.
    readings: list[tree.Statement] = []
    words: list[str] = []
    prefix = None
    for attempt in attempts:
        with suppress(MclError):
            parser = Parser([*attempt, Token("$END", "", span)])
            for token in parser.feeder:
                if token is hole:
                    fitting = [each for each in sorted(keywords()) if parser.feeder.accepts(token_types()[each])]
                    takes_name = parser.feeder.accepts("STRING")
                    if prefix is None or attempt is not attempts[1]:
                        words += fitting
                        prefix = Prefix(typed, cursor, words, takes_name, readings)
                if token.type == "$END":
                    finish(parser, span._replace(start=span.end + 1, end=span.end + 1))
                parser.feed(token)
            readings += parser.statements[-1:]
    return prefix


def finish(parser: Parser, span: Span) -> None:
    """Feed the parser tokens until its statement could end."""
    feeder = parser.feeder
    for _ in range(_MOST_FILLERS):
        if not feeder.open and feeder.accepts("END"):
            return
        fillers = (Token(token_types()[text], text, span) for text in _FILLERS)
        filler = next((each for each in fillers if _helps(each, feeder)), Token("NAME", "_", span))
        parser.feed(filler)
        feeder.track(filler)


def _helps(filler: Token, feeder: Feeder) -> bool:
    """Where an operand could begin, only a closing bracket is better than a name."""
    return feeder.accepts(filler.type) and (filler.text in OPENERS.values() or not feeder.accepts("STRING"))
