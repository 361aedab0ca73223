"""The grammar, as Lark compiles it. The words of the language are read from there."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from zlib import crc32

from lark import Lark
from platformdirs import user_cache_path

from mcl.syntax.builder import Builder

_PACKAGE = Path(__file__).parent.parent


# A wheel has the folder of grammars inside the package, and a checkout has it beside the package.
GRAMMAR = (_PACKAGE if (_PACKAGE / "grammar").is_dir() else _PACKAGE.parent) / "grammar" / "mcl.lark"


SETTINGS: dict[str, Any] = {
    "parser": "lalr",
    "lexer": "basic",
    "start": "script",
    "keep_all_tokens": True,
    "maybe_placeholders": False,
}

# The words of version 0.1.0. This list never grows.
_FIRST_WORDS = """
    absorb absorbing and antithetic assert at avoiding by chain classify do during else evidence exact expect explain
    first fit for formula frequency from given if in include independent label let load longrun mixing mod network node
    not on or plot posterior prob reachable reached reward sample save simulate spectrum start states stationary stay
    time to until using visits walk weighting when where with within
"""


@cache
def compiled_grammar() -> Lark:
    # The tables are a pickle, so they live in a private folder. Lark rebuilds them when they are stale or unreadable.
    folder = user_cache_path("mcl")
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    grammar = GRAMMAR.read_text(encoding="utf-8")
    tables = str(folder / f"parser-{crc32(grammar.encode()):08x}.pickle")  # Two versions of mcl may share the folder.
    return Lark(grammar, cache=tables, transformer=Builder(), **SETTINGS)


@cache
def token_types() -> dict[str, str]:
    """The type of the token for each word and sign."""
    return {each.pattern.value: each.name for each in compiled_grammar().terminals if each.pattern.type == "str"}


@cache
def keywords() -> frozenset[str]:
    return frozenset(filter(str.isalpha, token_types()))


@cache
def later_words() -> frozenset[str]:
    """The words added since 0.1.0. Scripts may have them as names, so they give way wherever a name fits."""
    return keywords().difference(_FIRST_WORDS.split())


@cache
def opening_words() -> dict[str, set[str]]:
    """For each rule, the words of the language that it can begin with."""
    words = {token_types()[word]: word for word in keywords()}
    found: dict[str, set[str]] = {}
    for rule in compiled_grammar().rules:
        if rule.expansion and (word := words.get(rule.expansion[0].name)):
            found.setdefault(str(rule.origin.name), set()).add(word)
    return found
