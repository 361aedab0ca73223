"""`save VALUE to FILE`. Nothing is cut from a saved result."""

import io
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from mcl.core.results import Result
from mcl.display.blocks import UNCUT
from mcl.display.csv_rows import csv_pieces
from mcl.display.json_text import json_pieces
from mcl.display.markup import html_page, markdown
from mcl.display.text import render
from mcl.errors import MclError, listing
from mcl.formats.files import extension, write_whole


def _npy(result: Result) -> bytes:
    """The bare array. Names are stored as text, so that reading them needs no pickle."""
    instead = 'save it to a ".csv" or ".json" file'
    if result.kind not in ("numbers", "distribution", "path", "plain") or isinstance(result.value, dict | list):
        raise MclError("this value is not one array, which is all that a .npy file holds", instead)
    array = np.asarray(result.value)
    if result.has_beyond_double():
        raise MclError("this value has entries beyond the range of a double, which a .npy file would lose", instead)
    content = io.BytesIO()
    np.save(content, array.astype(str) if array.dtype == object else array, allow_pickle=False)
    return content.getvalue()


_WRITERS: dict[str, Callable[[Result], str | bytes | Iterable[str]]] = {
    ".csv": csv_pieces,
    ".tsv": lambda result: csv_pieces(result, "\t"),
    ".json": json_pieces,
    ".md": markdown,
    ".html": html_page,
    ".txt": lambda result: render(result, 120, room=UNCUT) + "\n",
    ".npy": _npy,
}


def result_writer(path: Path) -> Callable[[Result], str | bytes | Iterable[str]]:
    kind = extension(path)
    if kind not in _WRITERS:
        advice = f"end the name in {listing(_WRITERS, last='or')}"
        if kind in (".png", ".svg", ".pdf"):
            advice = f'for a picture, write: plot … to "{path.name}"'
        raise MclError(f"a value cannot be saved as {path.name}", advice)
    return _WRITERS[kind]


def save_result(result: Result, path: Path) -> None:
    write_whole(path, result_writer(path)(result))
