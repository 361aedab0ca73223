"""The words of the language, and how any name is written in it."""

import re

KEYWORDS = frozenset(
    """absorb absorbing and antithetic assert at avoiding by chain classify do during else evidence exact expect explain
    first fit for formula frequency from given if in include independent label let load longrun mixing mod network node
    not on or plot posterior prob reachable reached reward sample save simulate spectrum start states stationary stay
    time to until using visits walk weighting when where with within""".split()  # noqa: SIM905
)
# Names with a meaning of their own in some places, which quotes take away.
SPECIAL_NAMES = frozenset({"_", "rest", "uniform", "stationary"})


def quoted(name: str) -> str:
    """A name as source text: bare if that is safe anywhere, and otherwise in quotes."""
    if name.isidentifier() and name not in KEYWORDS and name not in SPECIAL_NAMES:
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def unquoted(text: str) -> str:
    """The name between quotes. Any other backslash stands for itself, as in a Windows path."""
    return re.sub(r'\\(["\\])', r"\1", text[1:-1]) if "\\" in text else text[1:-1]
