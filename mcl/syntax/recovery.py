"""Parsing on past a syntax error, by blanking the statement that holds it."""

import re
from typing import NamedTuple

from mcl.errors import MclError, Source, Span
from mcl.syntax import tree
from mcl.syntax.names import unquoted
from mcl.syntax.parser import parse_source, source_of

MOST_ERRORS = 50
_NOT_CODE = re.compile(r'"(?:[^"\\\n]|\\.)*"|#.*')
_DECLARATION = re.compile(r'\s*(let|chain|node|network|evidence)\s+("(?:[^"\\\n]|\\.)*"|\w+)')
_GOES_ON = re.compile(r"(?:[-+/^,:|=>(\[])\s*$")


class Lost(NamedTuple):
    """A declaration that a syntax error has spoilt."""

    span: Span
    kind: str
    name: str


def parse_leniently(text: str, name: str) -> tuple[list[tree.Statement], list[MclError], list[Lost]]:
    """The statements that parse, the syntax errors, and the declarations lost to them."""
    original = source_of(text, name)
    lines = original.text.split("\n")
    code = [_NOT_CODE.sub("", line) for line in lines]
    faults: list[MclError] = []
    lost: dict[int, Lost] = {}
    while len(faults) < MOST_ERRORS:
        try:
            statements = parse_source(Source(name, "\n".join(lines)))
        except MclError as fault:
            assert fault.span
            fault.span = fault.span._replace(source=original)
            faults.append(fault)
        else:
            return (
                [statement for statement in statements if statement.span.line - 1 not in lost],
                faults,
                [*lost.values()],
            )
        line = min(faults[-1].line or 1, len(lines)) - 1
        first, last = _extent(code, line, inside_block=False)
        if declared := _DECLARATION.match(original.text, start := sum(len(before) + 1 for before in lines[:first])):
            word = unquoted(declared[2]) if declared[2][0] == '"' else declared[2]
            lost[first] = Lost(Span(original, start, declared.end(), first + 1), declared[1], word)
        inner = _extent(code, line, inside_block=True)
        part = "".join(code[inner[0] : inner[1] + 1])
        if inner[0] > first and part.strip() and part.count("{") == part.count("}"):
            first, last = inner  # the rest of the block may hold more errors
        for number in range(first, last + 1):
            lines[number], code[number] = " " * len(lines[number]), ""
    return [], faults, []


def _extent(code: list[str], line: int, inside_block: bool) -> tuple[int, int]:
    """The first and last line of the statement, or of the line of a block, that holds this line."""
    first = depth = 0
    for number, text in enumerate(code):
        if not inside_block and re.match(r"(let|chain|network|evidence)\s+\S+\s*[={(]", text) and depth > 0:
            if number > line:  # a brace was never closed
                return first, number - 1
            first, depth = number, 0
        depth = 0 if inside_block else max(0, depth + text.count("{") - text.count("}"))
        if not depth and not _GOES_ON.search(text):
            if number >= line:
                return first, number
            first = number + 1
    return min(first, line), len(code) - 1
