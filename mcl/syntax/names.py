"""How any name is written in a script."""

from mcl.syntax.grammar import keywords, later_words

# Names with a meaning of their own in some places, which quotes take away.
SPECIAL_NAMES = frozenset({"_", "rest", "uniform", "stationary"})


def quoted(name: str) -> str:
    """A name as source text: bare if that is safe anywhere, and otherwise in quotes."""
    if name.isidentifier() and (name not in keywords() or name in later_words()) and name not in SPECIAL_NAMES:
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'
