"""Lines of numbers, of which the first two are whole. numpy reads them many times faster than a cell at a time."""

import re

import numpy as np

from mcl.data.columns import LARGEST_WEIGHT
from mcl.numerics.arrays import Array
from mcl.numerics.wide import SMALLEST
from mcl.runtime import thresholds
from mcl.runtime.context import progress

_MOST_COLUMNS = 6


def read_in_bulk(text: str, start: int, separator: str) -> list[Array] | None:
    """The columns from `start` on, or None unless every line is plain and faultless. Others go to the full reader."""
    first = re.compile(r"\s*(.*)").match(text, start)
    assert first
    delimiter = None if separator.isspace() else separator
    width = len(first[1].split(delimiter))
    if not 2 <= width <= _MOST_COLUMNS:
        return None
    parts = []
    while start < len(text):
        end = text.find("\n", start + thresholds.READ_CHUNK) + 1 or len(text)
        chunk, start = text[start:end], end
        if not chunk.isspace():
            if (part := _read_chunk(chunk, delimiter, width)) is None:
                return None
            parts.append(part)
            progress("reading links", start / len(text))
    return [
        np.concatenate([part[:, n] for part in parts], dtype=np.int64 if n < 2 else np.float64, casting="unsafe")
        for n in range(width)
    ]


def _read_chunk(chunk: str, delimiter: str | None, width: int) -> Array | None:
    if not chunk.isascii() or _has_padded_id(chunk):
        return None
    is_whole = not any(letter in chunk for letter in ".eEnN")  # integers are quicker to read, and exact past 2^53
    try:
        part = np.loadtxt(chunk.split("\n"), np.int64 if is_whole else np.float64, None, delimiter, ndmin=2)
    except ValueError:
        return None
    if part.shape[1] != width or (width > 2 and not _are_weights(part[:, 2:], chunk)):
        return None
    ids = part[:, :2]
    return part if is_whole or ((np.abs(ids) < 2**53) & (ids == np.floor(ids))).all() else None


def _has_padded_id(chunk: str) -> bool:
    """Whether a word starts as 007 does, which makes it a name."""
    letters = np.frombuffer(f" {chunk}".encode(), dtype=np.uint8)
    before = letters[:-2]
    starts_word = (before <= ord(",")) & (before != ord("+")) | (before == ord(";")) | (before == ord("|"))
    return bool((starts_word & (letters[1:-1] == ord("0")) & (letters[2:] - np.uint8(ord("0")) < 10)).any())


def _are_weights(weights: Array, chunk: str) -> bool:
    least = weights.min()
    may_have_underflowed = least < SMALLEST and re.search(r"-\d{3}|0{300}", chunk)
    return bool(least >= 0 and weights.max() < LARGEST_WEIGHT and not may_have_underflowed)
