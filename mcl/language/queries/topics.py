"""The help on every word, gathered from the vocabulary and from each kind of model."""

from typing import TypeAlias

from mcl.language.queries.binder import METHOD_WORDS
from mcl.language.queries.specs import Kinds
from mcl.language.vocabulary import COLUMN_OPTIONS, FUNCTIONS, PLOT_OPTIONS, STATEMENTS, Entry

Topics: TypeAlias = dict[str, dict[str, list[Entry]]]  # by heading, then by word; a word can have several entries


def topics_of(kinds: Kinds) -> Topics:
    topics: Topics = {name: {} for name in ("statements", "queries", "clauses", "methods", "options", "functions")}

    def add(heading: str, word: str, entry: Entry | None) -> None:
        if entry and entry not in (known := topics[heading].setdefault(word, [])):
            known.append(entry)

    specs = [spec for kind in kinds.values() for spec in kind.queries.values()]
    for table in (*(kind.statements for kind in kinds.values()), STATEMENTS):
        for word, entry in table.items():
            add("statements", word, entry)
    for spec in specs:
        add("queries", spec.word, spec.help)
    origins = [options for kind in kinds.values() for options in kind.origins.values()]
    for clauses in (*(spec.clauses for spec in specs), *origins, COLUMN_OPTIONS, PLOT_OPTIONS):
        for word, clause in clauses.items():
            heading = "options" if word.endswith("=") else "methods" if word in METHOD_WORDS else "clauses"
            add(heading, word.rstrip("=").split()[0], clause.help)
    for word, entry in FUNCTIONS.items():
        add("functions", word, entry)
    return topics
