"""aGrUM, and so pyAgrum, writes .xdsl and .uai tables with the first node changing fastest, against both formats.

Either order gives rows that total 1, so only the marks that its writers leave can tell which is meant.
"""

import re
from collections.abc import Sequence

from mcl.data.faults import Fault, excerpt
from mcl.formats.networks.xml_tree import Element

LAST_CHECKED = (3, 3, 1)  # tests/formats/test_pyagrum.py shows whether a later release keeps the order
REMARK = "pyAgrum wrote this file, so its tables are read in pyAgrum's order and not in the format's own"

_XDSL_COMMENT = re.compile(r"<!-- This network was created by (pyAgrum \S*)")
_NAMED_SCOPES = re.compile(r"^ *\d+ *\n(?:(?:\d+ )++  # .*\n)++\s*\d+\s*\n", re.MULTILINE)
_BAYES_LAYOUT = re.compile(r"BAYES\n\d+\n[\d ]+\n\d+\n(?:(?:\d+ )++  # .*\n)++\n\n\d+\n  \d")
_MARKOV_COMMENT = re.compile(r"# nbr (?:Nodes|Factors)")
_FACTOR_ORDER = re.compile(r"^\d+ # \{([\d, ]+)\}", re.MULTILINE)


def _undecided(reason: str, unmark: str) -> Fault:
    return Fault(
        f"{reason}, so either the first parent changes fastest, as in pyAgrum, or the last, as the format has it",
        f"have pyAgrum save the network as .bifxml; or, if the last parent changes fastest, {unmark}",
    )


def wrote_xdsl(root: Element, text: str) -> bool:
    genies = [genie for extensions in root.all("extensions") for genie in extensions.all("genie")]
    programs = [*_XDSL_COMMENT.findall(text), *filter(None, (genie.attributes.get("app") for genie in genies))]
    own = [program for program in programs if program.startswith(("aGrUM", "pyAgrum"))]
    if not own:
        return False
    unmark = "delete the comment and the app attribute that name aGrUM"
    if own != programs or "numsamples" in root.attributes:  # which GeNIe writes, and aGrUM does not
        raise _undecided("both pyAgrum and another program have left their marks on this file", unmark)
    for program in own:
        if tuple(map(int, re.findall(r"\d{1,9}", program)[:3])) > LAST_CHECKED:
            raise _undecided(f"{excerpt(program)} is newer than any release that mcl knows", unmark)
    return True


def wrote_bayes(text: str) -> bool:
    """aGrUM does not sign a BAYES file, but puts the node's name three spaces after each scope, in a fixed layout."""
    if _BAYES_LAYOUT.match(text):
        return True
    if "   # " in text and _NAMED_SCOPES.search(text):
        raise _undecided("the scopes have pyAgrum's comments, but the layout is not its own", "delete those comments")
    return False


def factor_orders(text: str, scopes: Sequence[Sequence[str]]) -> list[list[str]] | None:
    """The nodes of each factor from slowest to fastest, if aGrUM wrote this MARKOV file.

    Its scopes are in no particular order. A comment on each table lists the nodes from the fastest.
    """
    if not _MARKOV_COMMENT.search(text):
        return None
    orders = [listed.replace(",", " ").split()[::-1] for listed in _FACTOR_ORDER.findall(text)]
    if list(map(sorted, orders)) != list(map(sorted, scopes)):
        raise Fault(
            "pyAgrum wrote this file, but the comments that give the order of its tables do not match the scopes",
            'save it again; or, if the last node of each scope changes fastest, delete the comments "# nbr …"',
        )
    return orders
