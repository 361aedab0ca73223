"""Syntax errors, in the user's words and never in the grammar's."""

from collections.abc import Callable, Iterable
from itertools import accumulate

from mcl.errors import MclError, did_you_mean, listing
from mcl.syntax.feeder import Feeder
from mcl.syntax.grammar import keywords, opening_words, token_types
from mcl.syntax.stray_text import bad_character, find_decimal_comma, not_a_name
from mcl.syntax.tokens import OPENERS, Token

_END_THE_LINE_ABOVE = "to go on from the line above, end that line with {}"
_WORTH_NAMING = ("->", "=", ":", ",", "{", ")", "]", "}", "to", "else", "at", "reached")
_CLAUSE_WORDS = ("within", "first", "avoiding", "from", "during", "until", "using", "given", "longrun", "with")
_METHOD_WORDS = ("exact", "sample", "antithetic", "weighting")
# What other tools call things.
_SYNONYMS = {
    **dict.fromkeys(
        ("importance", "sampling", "sampled", "montecarlo", "mc", "approximate", "gibbs", "mcmc"), "sample"
    ),
    **dict.fromkeys(("likelihood", "lw"), "weighting"),
    **dict.fromkeys(("rational", "fraction", "fractions"), "exact"),
    **dict.fromkeys(("steady", "steadystate", "equilibrium", "pagerank"), "stationary"),
    **dict.fromkeys(("probability", "pr", "condition"), "prob"),
    **dict.fromkeys(("hitting", "passage", "mttf", "mfpt"), "time"),
    **dict.fromkeys(("marginal", "query", "infer"), "posterior"),
    **dict.fromkeys(("const", "var", "def", "define"), "let"),
    **dict.fromkeys(("eigenvalues", "eigen"), "spectrum"),
    **dict.fromkeys(("initial", "init"), "start"),
    **dict.fromkeys(("import", "source"), "include"),
    **dict.fromkeys(("after", "steps"), "in"),
    "dtmc": "chain",
}


class UnfinishedError(MclError):
    """The text ends in the middle of a statement that more lines could finish."""


def unexpected(feeder: Feeder) -> MclError:
    """Why the parser cannot take the feeder's current token."""
    tokens, position = feeder.tokens, feeder.position
    token = tokens[position]
    first = position
    while first and tokens[first - 1].type != "END":
        first -= 1
    line = tokens[first:position]

    def fits(text: str) -> bool:
        return feeder.accepts(token_types()[text])

    if token.type == "BAD":
        return bad_character(token.span.source, token.span.start)
    for nearby in (token, *line[-1:]):
        if nearby.type == "NAME" and not nearby.text.isidentifier():
            return not_a_name(nearby)
    nearby_span = tokens[max(position - 3, first)].span.through(tokens[min(position + 1, len(tokens) - 1)].span)
    if comma := find_decimal_comma(nearby_span):
        return comma
    if token.type == "$END" and feeder.open:
        opener = feeder.open[-1][0]
        return UnfinishedError(f'this "{opener.text}" is never closed', f'add "{OPENERS[opener.text]}"', opener.span)
    if habit := _textbook_habit([*line, token]):
        return habit
    if line and line[0].text in opening_words()["query"] and _is_in_endless_block(feeder):
        opener = feeder.open[-1][0]
        return MclError(f'this "{opener.text}" is never closed', f"close it before line {token.span.line}", opener.span)
    only_an_option = fits("=") and not any(map(fits, ("{", "(", "in", "+")))
    if len(line) > 1 and line[-1].type == "NAME" and only_an_option and not _declares_a_name(line[-2]):
        return _not_an_option(line[-1], line)
    follows_one_name = len(line) == 1 and line[0].type == "NAME" and token.text not in "\n;="
    if follows_one_name and (meant := _meant(line[0].text, keywords())):
        return MclError(f'"{line[0].text}" is not a word of the language', meant, line[0].span)

    wanted = [f'"{text}"' for text in _WORTH_NAMING if fits(text)]
    if feeder.accepts("NAME") and not feeder.accepts("END"):
        wanted = ["a value" if feeder.accepts("NUMBER") and fits("(") else "a name", *(['"->"'] if fits("->") else [])]
        wanted = wanted if line[-1:] and not fits("^") else [f'"{text}"' for text in _WORTH_NAMING if fits(text)]
    elif feeder.accepts("END"):
        wanted = [*(['","'] if fits(",") else []), "the end of the line"]
    expected = f"expected {listing(wanted, last='or')}" if wanted else None
    if token.type in ("END", "$END"):
        span = (line[-1] if line else token).span
        error = UnfinishedError if token.type == "$END" else MclError
        return error(f'the statement ends too soon, after "{span.text}"', _advice(line, token, fits) or expected, span)
    if feeder.open and not feeder.open[-1][1] and feeder.open[-1][0].span.line < token.span.line:
        opener = feeder.open[-1][0]
        expected = f'{expected}; is the "{opener.text}" on line {opener.span.line} closed?'
    return MclError(
        f'"{token.text.strip(chr(34))}" does not fit here', _advice(line, token, fits) or expected, token.span
    )


def _is_in_endless_block(feeder: Feeder) -> bool:
    depths = accumulate((token.text == "{") - (token.text == "}") for token in feeder.tokens[feeder.position :])
    return bool(feeder.open) and feeder.open[-1][1] and -1 not in depths


def _declares_a_name(word: Token) -> bool:
    """Whether a name after this word is being defined, as after `let`, and so is no option."""
    declaring = (words for rule, words in opening_words().items() if rule not in ("query", "clause"))
    return word.text == "," or (word.type != "NAME" and any(word.text in words for words in declaring))


def synonym(word: str) -> str | None:
    return f'did you mean "{ours}"?' if (ours := _SYNONYMS.get(word.casefold())) else None


def _meant(word: str, words: Iterable[str]) -> str | None:
    if meant := synonym(word):
        return meant
    alike = (known for known in sorted(words) if abs(len(known) - len(word)) <= 2 and known[0] == word[0].casefold())
    return did_you_mean(word, alike) if len(word) > 2 and word not in keywords() else None


def _textbook_habit(line: list[Token]) -> MclError | None:
    """The error for a question that is written as a book would write it."""
    texts = [token.text for token in line]
    is_query = texts[0] in ("prob", "time", "formula", "posterior", "explain")
    if texts[:2] in (["P", "("], ["Pr", "("]) and texts[-1] in ("=", "|"):
        way_out = 'write "prob X=yes | Y=no" for a network, or "prob a -> b in 3" for a chain'
        return MclError(f"a probability is not written {texts[0]}(…)", way_out, line[0].span.through(line[-1].span))
    for place in range(max(len(line) - 2, 2), len(line)) if is_query else ():
        before, text = texts[:place], texts[place]
        if text == "given" and "->" not in before:
            way_out = 'evidence follows a bar, as in "posterior X | Y=yes"'
        elif text == "to" and "->" not in before:
            way_out = 'write the arrow as "->"'
        elif text in ("step", "steps") and line[place - 1].type == "NUMBER" and before[-2] in ("in", "within", "at"):
            way_out = f'a count of steps stands alone, as in "{" ".join(before[-2:])}"'
        elif text == "or" and "->" in before:
            way_out = "several states go in braces, as in {a, b}"
        elif text in ("or", "and"):
            way_out = "commas join findings that all hold; any other condition goes in braces: {A == yes or B == yes}"
        else:
            continue
        return MclError(f'"{text}" does not fit here', way_out, line[place].span)
    return None


def _not_an_option(word: Token, line: list[Token]) -> MclError:
    texts = [token.text for token in line]
    if "given" not in texts and "->" not in texts and texts[-3:-2] in (["prob"], ["time"], ["formula"]):
        way_out = f'is an arrow missing, as in "{texts[-2]} -> {word.text}"? A name with a space goes in quotes'
    else:
        way_out = "is a comma or an operator missing before it? An option is written NAME=VALUE"
    return MclError(
        f'"{word.text}" does not fit here', _meant(word.text, _CLAUSE_WORDS + _METHOD_WORDS) or way_out, word.span
    )


def _advice(line: list[Token], token: Token, fits: Callable[[str], bool]) -> str | None:
    """The likely slip, for those that people often make."""
    if token.text == "//" and not fits("//"):
        return 'a comment starts with "#"'
    if not line:
        return _END_THE_LINE_ABOVE.format("the comma or the operator") if token.text in ",+*/|" else None
    first, last = line[0], line[-1]
    if len(line) == 1 and first.text in ("when", "with", "and", "or", "if"):
        return _END_THE_LINE_ABOVE.format(f'"{first.text}"')
    pair = last.text + token.text if last.span.end == token.span.start else ""
    if token.span.source.text.startswith("=>", token.span.start):
        return 'write the arrow as "->"'
    if slip := {"**": 'write "^" for a power', "||": 'write "or"'}.get(pair):
        return slip
    if len(line) == 1 and first.type == "NAME" and token.text == "=":
        in_rule = f'in a rule, write "({first.text} = …) ->"; outside the block, '
        return f"{in_rule * fits('->')}to define it, write let {first.text} = …"
    if token.text in _METHOD_WORDS and last.text == ")":
        return f'"{token.text}" goes inside the parentheses, at the end of the query'
    if fits("else") and not fits("if"):
        return 'write "a if condition else b"; a guard on a rule or a branch is written with "when"'
    if token.text == "=" and fits("=="):
        return 'to compare, write "=="'
    if token.text == "==" and fits("="):
        is_finding = any(word.text in ("prob", "|", "evidence") for word in line)
        return 'write a single "=" here' + ", or put a whole condition in braces" * is_finding
    if last.type == "NUMBER" and token.type == "NAME" and pair:
        return f'write {last.text} * {token.text} for a product, or "{pair}" in quotes for a name'
    verbs = opening_words()["query"]
    demoted = any(word.type == "NAME" and word.text in verbs for word in line[-2:])
    is_operator = token.text in ("<", "<=", ">", ">=", "==") or (token.text == "," and fits(")"))
    if demoted or (is_operator and any(word.text in verbs for word in line)):
        return "inside an expression a query goes in parentheses, and a condition inside a query goes in braces"
    if token.type == "NAME" and (close := _meant(token.text, filter(fits, keywords()))):
        return close
    if last.text in keywords() and last.type != "NAME" and token.text in ("->", "--", ":", "=", ","):
        return f'{last.text} is a word of the language here; as a name, write "{last.text}" in quotes'
    return None
