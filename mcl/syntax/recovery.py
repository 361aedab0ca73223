"""Parsing on past a syntax error, by leaving out the line that holds it."""

from typing import NamedTuple

from mcl.errors import MclError
from mcl.syntax import tree
from mcl.syntax.grammar import keywords
from mcl.syntax.lexer import lex, parser_tokens, source_of
from mcl.syntax.parser import Parser
from mcl.syntax.prefix import finish
from mcl.syntax.tokens import OPENERS, Token

MOST_ERRORS = 50


class Parsed(NamedTuple):
    statement: tree.Statement
    is_whole: bool  # if not, it is what a syntax error left of a declaration, and only its name can be trusted


def parse_leniently(text: str, name: str) -> tuple[list[Parsed], list[MclError]]:
    """The statements and the syntax errors. Past the most errors, the rest of the text is not read."""
    source = source_of(text, name)
    tokens = parser_tokens(lex(source), source)
    parsed: list[Parsed] = []
    faults: list[MclError] = []
    while tokens and len(faults) < MOST_ERRORS:
        parser = Parser(tokens.copy())
        try:
            parsed += [Parsed(statement, True) for statement in parser.run()]
            break
        except MclError as fault:
            faults.append(fault)
        start = parser.feeder.line_starts[0]
        parsed += [Parsed(statement, True) for statement in Parser([*tokens[:start], tokens[-1]]).run()]
        end = _end_of_line(tokens, start)
        faults += _further_faults([*tokens[start:end], tokens[-1]], MOST_ERRORS - len(faults))
        parsed += [Parsed(stub, False) for stub in _stub(tokens[start:end])]
        tokens = tokens[end:]
    return parsed, faults


def _further_faults(tokens: list[Token], most: int) -> list[MclError]:
    """The errors after the first in one statement. Each line of a block that has one is left out in turn."""
    faults: list[MclError] = []
    while len(faults) <= most:
        parser = Parser(tokens.copy())
        try:
            parser.run()
            break
        except MclError as fault:
            faults.append(fault)
        start = parser.feeder.line_starts[-1]
        end = _end_of_line(tokens, start)
        if len(parser.feeder.line_starts) == 1 or not start < end < len(tokens) - 1:
            break
        tokens = tokens[:start] + tokens[end:]
    return faults[1:]


def _end_of_line(tokens: list[Token], start: int) -> int:
    """Where the line that begins at `start` ends: with its brackets closed, or before the next declaration."""
    closers: list[str] = []
    for position in range(start, len(tokens) - 1):
        token = tokens[position]
        if token.text in OPENERS:
            closers.append(OPENERS[token.text])
        elif token.text in closers:
            del closers[len(closers) - 1 - closers[::-1].index(token.text) :]
        elif token.text == "}" and position > start:  # It closes the block that holds the line.
            return position
        elif token.type == "END" and (not closers or _begins_declaration(tokens, position + 1)):
            return position + 1
    return len(tokens) - 1 if start < len(tokens) - 1 else len(tokens)


def _begins_declaration(tokens: list[Token], position: int) -> bool:
    """At the left margin, so that a node inside a network's block is not taken for one."""
    return tokens[position].span.column == 1 and bool(_stub(tokens[position : position + 2]))


def _stub(tokens: list[Token]) -> list[tree.Statement]:
    """The shortest declaration that begins with the first two tokens, if there is one."""
    if len(tokens) < 2 or tokens[0].text not in keywords():
        return []
    span = tokens[1].span
    parser = Parser([*tokens[:2], Token("$END", "", span)])
    try:
        parser.feed(tokens[0])
        is_name = tokens[1].text in keywords() and parser.feeder.accepts("NAME")  # unlike "node" after "noisy"
        parser.feed(tokens[1]._replace(type="NAME") if is_name else tokens[1])
        finish(parser, span)
        parser.feed(Token("$END", "", span))
    except MclError:
        return []
    return [statement for statement in parser.statements if isinstance(statement, tree.Declaration)]
