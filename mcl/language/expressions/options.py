"""The clauses and options of one query or declaration: each known, given once, and used."""

from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import TypeVar

from mcl.core.labels import label_of
from mcl.errors import MclError, did_you_mean, listing
from mcl.language.environment.frames import Frame
from mcl.language.expressions.evaluator import checked, evaluate, name_or_value
from mcl.language.expressions.names import lookup
from mcl.language.values import scalars
from mcl.language.values.operators import truth
from mcl.language.values.result_values import plain, require_digits
from mcl.language.values.types import NUMBERS, Exact, Range, Value, described, items_of, shown
from mcl.language.vocabulary import ClauseSpec
from mcl.numerics.inexact import Number
from mcl.syntax import tree

Converted = TypeVar("Converted")


class Options:
    """The clauses of a query or a declaration, each evaluated and checked when it is asked for."""

    def __init__(
        self, clauses: Sequence[tree.Clause], known: Mapping[str, ClauseSpec], owner: str, frame: Frame
    ) -> None:
        self.frame, self.owner, self._known = frame, owner, known
        self.clauses = clauses_by_word(clauses, known, owner)
        self._unread = dict(self.clauses)

    def take(self, word: str) -> tree.Clause | None:
        self._unread.pop(word, None)
        return self.clauses.get(word)

    def one_of(self, *words: str) -> tree.Clause | None:
        given = [self._unread.pop(word, clause) for word, clause in self.clauses.items() if word in words]
        if len(given) > 1:
            raise MclError(f'"{given[0].word}" and "{given[1].word}" cannot be combined', "choose one", given[1].span)
        return given[0] if given else None

    def syntax(self, word: str) -> tree.Expression | None:
        clause = self.take(word)
        return clause.value if clause else None

    def get(self, word: str, convert: Callable[[Value], Converted]) -> Converted | None:
        syntax = self.syntax(word)
        return None if syntax is None else checked(convert, syntax, self.frame)

    def flag(self, word: str) -> bool:
        return bool(self.get(word, truth))

    def choice(self, word: str) -> bool | None:
        """A flag that has no default."""
        return self.flag(word) if word in self.clauses else None

    def count(self, word: str, least: int = 1) -> int | None:
        def at_least(value: Value) -> int:
            if (number := scalars.integer(value)) < least:
                raise MclError(f"{word} needs a whole number from {least} up, not {shown(number)}")
            return number

        return self.get(word, at_least)

    def maybe_rounded(self, word: str, allowed: Callable[[Exact], bool], needs: str) -> Number | None:
        """A number that keeps the mark of any rounding, for `exact` to refuse."""

        def within(value: Value) -> Number:
            if not allowed(number := scalars.exact(value)):
                raise MclError(f"{word} needs a number {needs}, not {shown(number)}")
            return value if isinstance(value, Decimal) else number

        return self.get(word, within)

    def share(self, word: str, allowed: Callable[[Exact], bool], needs: str) -> Number | None:
        """A number that may be close to 1, and whose distance from 1 must then have right digits too."""
        number = self.maybe_rounded(word, allowed, needs)
        if number is not None:
            try:
                require_digits(scalars.subtract(1, number))
            except MclError as fault:
                raise fault.at((self.clauses[word].value or self.clauses[word]).span) from None
        return number

    def number(self, word: str, allowed: Callable[[Exact], bool], needs: str) -> Exact | None:
        number = self.maybe_rounded(word, allowed, needs)
        return None if number is None else scalars.exact(number)

    def text(self, word: str) -> str | None:
        syntax = self.syntax(word)
        return None if syntax is None else text_of(syntax, self.frame)

    def texts(self, word: str) -> tuple[str, ...] | None:
        """One name, or a list or a range of them."""
        syntax = self.syntax(word)
        if syntax is None:
            return None
        if isinstance(syntax, tree.Collection):
            return tuple(text_of(item, self.frame) for item in syntax.items)
        value = lookup(syntax, self.frame) if isinstance(syntax, tree.Name) else evaluate(syntax, self.frame)
        if isinstance(value, list | Range):
            return tuple(label_of(plain(item)) for item in items_of(value))
        return (text_of(syntax, self.frame),)

    def text_or_truth(self, word: str) -> str | bool | None:
        """The name of a column, or true or false."""
        syntax = self.syntax(word)
        if syntax is None:
            return None
        value = name_or_value(syntax, self.frame)
        return value if isinstance(value, bool) else text_of(syntax, self.frame)

    def finish(self) -> None:
        """Refuse what was given and never read."""
        for clause in self._unread.values():
            raise MclError(f'"{clause.word}" does not apply here', self._known[clause.word].needs, clause.span)

    def prior(self) -> Fraction:
        return Fraction(self.number("prior=", lambda prior: 0 <= prior < 1e100, "that is not negative") or 0)


def clauses_by_word(clauses: Sequence[tree.Clause], known: Collection[str], owner: str) -> dict[str, tree.Clause]:
    """Each must be known, and given once."""
    found: dict[str, tree.Clause] = {}
    for clause in clauses:
        if clause.word not in known:
            raise _unknown(clause, known, owner)
        if found.setdefault(clause.word, clause) is not clause:
            raise MclError(f'"{clause.word}" is given twice', span=clause.span)
    return found


def text_of(syntax: tree.Expression, frame: Frame) -> str:
    """The name of a file or a column: the word as written, unless a bare one is a constant that holds a name."""
    if isinstance(syntax, tree.Name):
        value = syntax.text if syntax.quoted else name_or_value(syntax, frame)
        return value if isinstance(value, str) else syntax.text
    value = plain(name_or_value(syntax, frame))
    if not isinstance(value, (*NUMBERS, str)):
        raise MclError(f"expected a name, but this is {described(value)}", span=syntax.span)
    return label_of(value)


def _unknown(clause: tree.Clause, known: Collection[str], owner: str) -> MclError:
    if not clause.word.endswith("="):
        words = [f'"{word}"' for word in known if not word.endswith("=")]
        return MclError(
            f'"{clause.word}" does not apply to {owner}',
            f"it takes {listing(words, 20)}" if words else None,
            clause.span,
        )
    name = clause.word[:-1]
    options = [word for word in known if word.endswith("=")]
    longer = [word for word in options if len(name) > 2 and word.startswith(name)]
    if longer:
        way_out: str | None = f"did you mean {listing(longer, last='or')}?"
    else:
        close = did_you_mean(name, [word[:-1] for word in options if word[0] == name[0].casefold()])
        way_out = close or (f"its options are {listing(options, 20)}" if options else None)
        if "|" in known and not close:
            way_out = f"if {clause.span.text} is a finding, put a comma or | before it"
    return MclError(f"{owner} has no option {name}", way_out, clause.span)
