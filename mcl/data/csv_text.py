"""Text in a CSV cell, guarded so that a spreadsheet does not run it as a formula."""

import re

# Text that already starts with apostrophes gets one more, so that the guard can always be taken off again.
_FORMULA = re.compile(r"'*(?:[\t\r\n]|\s*[=+\-@＝＋－＠])")
_NEGATIVE = re.compile(r"-(?:\d+(?:\.\d+)?(?:[eE][-+]?\d+)?)")
_NEEDS_QUOTES = re.compile(r'[",;|\t\r\n]')


def safe_cell(text: str) -> str:
    """The text, behind an apostrophe if it could be taken for a formula. A negative number is left alone."""
    return "'" + text if _FORMULA.match(text) and not _NEGATIVE.fullmatch(text) else text


def unguarded(cell: str) -> str:
    """The inverse of `safe_cell`."""
    return cell[1:] if cell[:1] == "'" and safe_cell(cell[1:]) == cell else cell


def written_cell(text: str) -> str:
    """A guarded cell, in quotes if it holds anything that could be taken for a separator."""
    cell = safe_cell(text)
    return '"' + cell.replace('"', '""') + '"' if _NEEDS_QUOTES.search(cell) else cell
