"""A result as Markdown or HTML, in which a user's text can never become markup."""

import re
from html import escape

from mcl.core.results import Result
from mcl.display.blocks import UNCUT, Block, Line, Room, TableBlock
from mcl.display.layout import blocks_of, heading
from mcl.display.terminal import printable

# Styles are inline, because notebooks strip style sheets. `$` would start mathematics there.
_TONES = {"value": "", "caption": "font-weight:bold", "aside": "opacity:.7", "doubt": "color:#c2570c;font-weight:bold"}
_NO_MATHEMATICS = "tex2jax_ignore mathjax_ignore"


def markdown(result: Result, room: Room = UNCUT) -> str:
    query, model = map(_as_markdown, heading(result))
    paragraphs = [f"**{query}** {model}".rstrip() if query else model]
    for block in blocks_of(result, room):
        if isinstance(block, Line):
            mark = {"value": "", "aside": "*"}.get(block.tone, "**")
            text = re.sub(r"^(\d*)([-+.)])(?= |$)", r"\1\\\2", _as_markdown(block.text).strip())
            paragraphs.append(mark + text + mark)
        else:
            rule = [":--" if number < block.labels else "--:" for number in range(len(block.header))]
            rows = [map(_as_markdown, block.header), rule, *(map(_as_markdown, row) for row in block.rows)]
            paragraphs.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(filter(None, paragraphs)) + "\n"


def _as_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<|&$~#]|^>", r"\\\g<0>", printable(text))


def html(result: Result, room: Room = UNCUT) -> str:
    """A fragment of a page."""
    query, model = map(_as_html, heading(result))
    title = f'<div><code style="font-weight:bold">{query}</code> <span style="opacity:.7">{model}</span></div>'
    body = "\n".join(map(_html_block, blocks_of(result, room)))
    return f'<div class="mcl {_NO_MATHEMATICS}" style="margin-bottom:1em">\n{title}\n{body}\n</div>'


def html_page(result: Result) -> str:
    style = "body{font-family:system-ui,sans-serif;margin:2em}table{border-collapse:collapse}td,th{padding:.2em .7em}"
    head = f'<meta charset="utf-8">\n<title>{_as_html(heading(result)[0]) or "mcl"}</title>\n<style>{style}</style>'
    return f"<!DOCTYPE html>\n<html>\n<head>\n{head}\n</head>\n<body>\n{html(result)}\n</body>\n</html>\n"


def _as_html(text: str) -> str:
    return escape(printable(text))


def _html_block(block: Block) -> str:
    if isinstance(block, Line):
        return f'<div style="{_TONES[block.tone]}">{_as_html(block.text)}</div>'
    bars = [
        f'<td style="width:10em"><div style="background:#4c8fd0;height:.8em;width:{share:.1%}"></div></td>'
        for share in block.bars or []
    ]
    rows = (f"<tr>{_cells('td', row, block)}{bars[at] if bars else ''}</tr>" for at, row in enumerate(block.rows))
    head = f"<thead><tr>{_cells('th', block.header, block)}{'<th></th>' * bool(bars)}</tr></thead>"
    return "\n".join(["<table>", head, "<tbody>", *rows, "</tbody>", "</table>"])


def _cells(tag: str, cells: list[str], table: TableBlock) -> str:
    return "".join(
        f'<{tag} style="text-align:{"left" if number < table.labels else "right"}">{_as_html(cell)}</{tag}>'
        for number, cell in enumerate(cells)
    )
