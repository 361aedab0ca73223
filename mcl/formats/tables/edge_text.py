"""The dialects of edge lists in text: comments, the headers of SNAP and KONECT, and networkx's attributes."""

import re
from itertools import islice
from typing import NamedTuple

from mcl.data.cells import plain_number
from mcl.data.columns import Column
from mcl.data.faults import Fault, excerpt
from mcl.data.headings import link_ends, made_up
from mcl.data.table import Table
from mcl.formats.tables.bulk import read_in_bulk
from mcl.formats.tables.comments import top_comments, with_link_header
from mcl.formats.tables.grid import SPACES, CellGrid
from mcl.formats.tables.separated import cells_of, find_separator, read_grid

_COMMENT_LINE = re.compile(r"^[ \t]*[#%].*", re.MULTILINE)
_COMMENT = re.compile(rf"{_COMMENT_LINE.pattern}|[ \t]#(?: .*|$)", re.MULTILINE)
_KONECT = re.compile(r"\s*% *(a?sym|bip)\b", re.IGNORECASE)
_UNDIRECTED = re.compile(
    r"^[#%]+ *(?:an? )?undirected(?: (?:graph|network)\b(?! (?:is|in|version)\b)|\W*$)", re.IGNORECASE | re.MULTILINE
)
_ATTRIBUTES = re.compile(r"\{(?:\}|['\"].*\})[ \t]*$", re.MULTILINE)


class Declared(NamedTuple):
    """What the top of an edge list says of it."""

    weighs_third: bool = False  # whether a third column is the weight, whatever it looks like
    is_undirected: bool = False
    is_bipartite: bool = False  # Sources and targets are numbered apart.


def declared_in(text: str) -> Declared:
    if re.search(r"^# GMT \w{3} \w{3} ", top_comments(text), re.MULTILINE):
        raise Fault("this is networkx's adjacency list, not a list of edges", "write the graph with write_edgelist")
    if konect := _KONECT.match(text):
        return Declared(True, konect[1].lower() != "asym", konect[1].lower() == "bip")
    return Declared(is_undirected=bool(_UNDIRECTED.search(top_comments(text))))


def blank_comments(text: str) -> str:
    """The text with its comments taken out and its lines where they were."""
    last = max(text.rfind("#"), text.rfind("%"))
    if last < 0:
        return text
    end = text.find("\n", last) + 1 or len(text)
    return _COMMENT.sub("", text[:end]) + text[end:]


def without_attributes(text: str, key: str) -> str | None:
    """If lines end in a dict, as networkx writes them, the text with just that key's values. One left out is 1."""
    if not _ATTRIBUTES.search(text[:10_000].rpartition("\n")[0] or text[:10_000]):
        return None
    weight = re.compile(rf"""[{{ ]['"]{re.escape(key)}['"]: (?:np\.\w+\()?([^,)}}]*)""")
    if not weight.search(text):
        if key != "weight":
            raise Fault(f"no edge has the attribute {key}")
        return re.sub(rf"[ \t,;|]{_ATTRIBUTES.pattern}", "", text, flags=re.MULTILINE)
    return _ATTRIBUTES.sub(lambda found: value[1] if (value := weight.search(found[0])) else "1", text)


def read_edges(text: str, source: str) -> Table | CellGrid:
    """A table at once for the usual large file, which has numbers under at most a header. Otherwise its cells."""
    bare = blank_comments(text)
    separator = find_separator(bare, spaces=True)
    if bare is not text:
        text = with_link_header(text, separator)
        bare = blank_comments(text)
    if table := _numbered(bare, source, separator):
        return table
    # Where a name may hold spaces, as "Room # 1" does, only whole lines are comments.
    grid = read_grid(bare if separator == SPACES or bare is text else _COMMENT_LINE.sub("", text), source, separator)
    if bare is not text and grid.is_text(slice(-1, None))[:, :2].any():
        _require_clear_comments(text, grid)
    return grid


def _numbered(text: str, source: str, separator: str) -> Table | None:
    first = re.match(r"\s*(.*)", text)
    assert first
    headings = cells_of(first[1], SPACES if separator.isspace() else separator)
    has_header = link_ends(headings) is not None
    arrays = read_in_bulk(text, first.end() if has_header else 0, separator)
    if arrays is None or len(arrays) != len(headings) or (has_header and link_ends(headings) not in ((0, 1), (1, 0))):
        return None
    if separator == ";" and len(arrays) > 2:  # there, 1.250 may mean 1250
        return None

    def line(row: int) -> int:
        found = next(islice(re.finditer(r"\S.*", text), row + has_header, None))
        return text.count("\n", 0, found.start()) + 1

    names = headings if has_header else made_up(len(arrays))
    return Table(source, list(map(Column.of_array, names, arrays)), len(arrays[0]), line, has_header)


def _require_clear_comments(text: str, grid: CellGrid) -> None:
    """Refuse a line such as `#rstats,python`, which is as likely to be an edge from a hashtag."""
    names, separator = set(grid.words.texts), grid.words.separator
    for comment in _COMMENT_LINE.finditer(text):
        cells = cells_of(comment[0], separator)
        is_edge = len(cells) in (2, 3) and cells[0][1:2].isalnum() and all(map(plain_number, cells[2:]))
        if is_edge and (cells[0] in names or cells[1] in names or cells[1][:1] == cells[0][0]):
            raise Fault(
                f"{excerpt(comment[0])} could be a comment or an edge",
                f"put a name such as {cells[0]} in quotes, or a space after the {cells[0][0]} of a comment",
                text.count("\n", 0, comment.start()) + 1,
            )
