"""Plots drawn in characters: Braille dots in a terminal, and plain ASCII in a pipe."""

import math
import sys
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np

from mcl.core.results import Plot
from mcl.display.charts import Chart, Curve, charts_of, heat_range, is_shared_scale, pooled, thinned
from mcl.display.diagrams import diagram_lines
from mcl.display.digits import number_text
from mcl.display.graph_text import graph_lines
from mcl.display.graphs import graph_of
from mcl.display.terminal import bar, left, paint, printable, right, shortened, width_of
from mcl.display.views import model_view_of
from mcl.numerics.arrays import Floats, Ints

_HEIGHT, _WIDTH = 16, 100
_COLOURS = ("cyan", "yellow", "magenta", "green", "blue", "red")
_MARKS = "*o+x#@%&=ABC"
_BRAILLE = 0x2800  # the blank Braille cell; each of its eight dots sets one more bit


def plot_lines(plot: Plot, width: int, colour: bool, fancy: bool) -> list[str]:
    if view := model_view_of(plot.subject):
        return diagram_lines(view, fancy)
    if graph := graph_of(plot):
        return graph_lines(plot.subject, graph, max(30, width), colour, fancy)
    lines = []
    for chart in charts_of(plot):
        draw = _bars if chart.style == "bars" else _heat if chart.style == "heat" else _curves
        lines += [paint(printable(chart.title), "bold", colour)] if chart.title else []
        lines += draw(chart, max(30, min(width, _WIDTH)), colour, fancy)
        lines += [paint(note, "dim", colour) for note in chart.notes]
    return [line.rstrip() for line in lines]


def _name(text: str) -> str:
    return printable(shortened(text, 20))


def _bars(chart: Chart, width: int, colour: bool, fancy: bool) -> list[str]:
    (curve,), names = chart.curves, [_name(label) for label in chart.x_labels or []]
    texts = chart.texts
    margin = max(map(width_of, names))
    room = max(10, width - margin - max(map(len, texts)) - 3)
    sizes = np.nan_to_num(np.log10(curve.y) - np.log10(np.nanmin(curve.y)) + 1 if chart.log else np.abs(curve.y))
    full = 1 if is_shared_scale(chart) else sizes.max() or 1
    lines = []
    for name, share, text in zip(names, (sizes / full).tolist(), texts, strict=True):
        drawn = paint(
            bar(share, room) if fancy else "#" * round(share * room), "red" if text[:1] == "-" else "cyan", colour
        )
        lines.append(f"{right(name, margin)} {'│' if fancy else '|'}{drawn} {text}")
    return lines


class _Scale(NamedTuple):
    """One axis, from `low` to `high` in the units drawn: powers of ten if it is logarithmic."""

    low: float
    high: float
    is_log: bool
    labels: Sequence[str] | None
    is_whole: bool = True  # whether ticks belong only at whole numbers

    @staticmethod
    def around(values: list[Floats], is_log: bool, labels: Sequence[str] | None) -> "_Scale":
        every = np.concatenate(values)
        every = np.log10(every[every > 0]) if is_log else every[~np.isnan(every)]
        low, high = float(every.min()), float(every.max())
        pad = max(abs(low), 1e-300) / 10 if low and not is_log else 1
        is_flat = high - low <= 1e-9 * abs(high) + 1e-300
        return _Scale(low - pad * is_flat, high + pad * is_flat, is_log, labels, not (every % 1).any())

    def positions(self, values: Floats) -> Floats:
        drawn = np.log10(np.maximum(values, 5e-324)) if self.is_log else values
        return np.asarray(np.clip((drawn - self.low) / (self.high - self.low), 0, 1))

    def ticks(self, most: int) -> list[tuple[float, str]]:
        """Round values along the axis: how far along each lies, and its text."""
        span = self.high - self.low
        power = 10.0 ** math.floor(math.log10(span / most))
        step = next(power * factor for factor in (1, 2, 5, 10, 20) if span / (power * factor) <= most)
        step = max(step, 1) if self.is_whole or (self.is_log and span >= 1.5) else step
        spots = [k * step for k in range(math.ceil(self.low / step - 1e-9), math.floor(self.high / step + 1e-9) + 1)]
        if self.is_log and 0.7 <= span < 2.5:
            powers = range(math.floor(self.low), math.floor(self.high) + 1)
            spots = [power + math.log10(factor) for power in powers for factor in (1, 2, 5)]
            spots = [spot for spot in spots if self.low - 1e-9 <= spot <= self.high + 1e-9]
        if self.labels is not None:
            named = [(spot, _name(self.labels[int(spot)])) for spot in spots if 0 <= spot < len(self.labels)]
        else:
            named = [
                (spot, _tick(float(f"{10**spot:.{3 if span > 0.1 else 8}g}") if self.is_log else spot))
                for spot in spots
                if not self.is_log or spot < math.log10(sys.float_info.max)
            ]
        return [((spot - self.low) / span, text) for spot, text in named]


def _tick(value: float) -> str:
    mantissa, _, exponent = f"{value:.10g}".partition("e")
    return mantissa + (f"e{int(exponent)}" if exponent else "")


def _curves(chart: Chart, width: int, colour: bool, fancy: bool) -> list[str]:
    curves = [thinned(curve, 2 * width, "x" in chart.log) for curve in chart.curves]
    if chart.style == "points":  # Eigenvalues are read against the unit circle.
        turn = np.linspace(0, 2 * np.pi, 60)
        curves, width = [Curve("", np.cos(turn), np.sin(turn)), *curves], min(width, 2 * _HEIGHT + 6)
    heights = [curve.y + sign * (0 if curve.error is None else curve.error) for curve in curves for sign in (-1, 1)]
    heights += [np.array([chart.limit])] if chart.limit is not None else []
    x = _Scale.around([curve.x for curve in curves], "x" in chart.log, chart.x_labels)
    y = _Scale.around([*heights, *(curve.y for curve in curves)], "y" in chart.log, chart.y_labels)
    rows = min(_HEIGHT, max(3, 2 * len(chart.y_labels) - 1)) if chart.y_labels else _HEIGHT
    # Dots of one cell share a colour, so without colour several curves are told apart by their marks.
    is_braille = fancy and (colour or len(curves) == 1) and chart.style != "points"
    marks = "." + _MARKS if chart.style == "points" else _MARKS

    def row_of(share: float) -> int:
        return round((1 - share) * (4 * rows - 1)) // 4

    y_ticks = {row_of(share): text for share, text in y.ticks(rows if chart.y_labels else 5)}
    margin = max(map(width_of, y_ticks.values()), default=0)
    columns = width - margin - 2
    limit = [] if chart.limit is None else [_dotted_line(float(y.positions(np.array(chart.limit))), columns)]
    layers = [
        _rastered(strokes, rows, columns) for strokes in (*limit, *(_strokes(c, chart.style, x, y) for c in curves))
    ]
    bits = np.bitwise_or.reduce(layers).tolist()
    # A cell belongs to the last curve that touches it, and to -1 if none does.
    owned = np.max([np.where(layer, at, -1) for at, layer in enumerate(layers, -len(limit))], axis=0).tolist()

    def style(owner: int) -> str:
        return _COLOURS[owner % len(_COLOURS)] if owner >= 0 else "dim"

    def mark(dots: int, owner: int) -> str:
        return " " if not dots else chr(_BRAILLE + dots) if is_braille else marks[owner] if owner >= 0 else "-"

    lines = [paint(printable(chart.y_name), "dim", colour)]
    for row in range(rows):
        runs = groupby(zip(bits[row], owned[row], strict=True), key=lambda cell: cell[1])
        drawn = "".join(paint("".join(mark(*cell) for cell in run), style(owner), colour) for owner, run in runs)
        edge = ("│┤" if fancy else "|+")[row in y_ticks]
        lines.append(f"{right(y_ticks.get(row, ''), margin)} {edge}{drawn}")
    lines += _bottom(x.ticks(max(2, columns // 12)), chart.x_name, margin, columns, colour, fancy)
    for number, curve in enumerate(curves):
        if curve.name:
            key = paint("━━" if is_braille else marks[number] * 2, style(number), colour)
            lines.append(f"{' ' * (margin + 2)}{key} {printable(curve.name)}")
    return lines


def _strokes(curve: Curve, style: str, x: _Scale, y: _Scale) -> Floats:
    """The lines of a curve and its error bars: a row of x0, y0, x1 and y1 for each, as shares of the axes."""
    across, up = x.positions(curve.x), y.positions(curve.y)
    strokes = [(across, up, across, up)]
    if style == "steps":
        strokes += [(across[:-1], up[:-1], across[1:], up[:-1]), (across[1:], up[:-1], across[1:], up[1:])]
    elif style == "lines":
        strokes.append((across[:-1], up[:-1], across[1:], up[1:]))
    if curve.error is not None:
        strokes.append((across, y.positions(curve.y - curve.error), across, y.positions(curve.y + curve.error)))
    ends = np.concatenate([np.transpose(stroke) for stroke in strokes])
    return np.asarray(ends[~np.isnan(ends).any(axis=1)])


def _dotted_line(height: float, columns: int) -> Floats:
    across = np.linspace(0, 1, columns // 2)
    return np.column_stack([across, np.full(len(across), height)] * 2)


def _rastered(strokes: Floats, rows: int, columns: int) -> Ints:
    """The Braille dots that the lines set in each cell."""
    from plotille import Canvas

    canvas = Canvas(columns, rows, xmax=2 * columns, ymax=4 * rows)  # one unit for each dot
    for stroke in (strokes * ([2 * columns - 1, 4 * rows - 1] * 2)).tolist():
        canvas.line(*stroke)
    return np.array([[ord(cell) - _BRAILLE for cell in line] for line in canvas.plot("\n").split("\n")])


def _bottom(
    ticks: list[tuple[float, str]], name: str, margin: int, columns: int, colour: bool, fancy: bool
) -> list[str]:
    corner, level, tick = "└─┬" if fancy else "+-+"
    rule, texts = [level] * columns, ""
    for share, text in ticks:
        column = min(max(round(share * (columns - 1)), 0), columns - 1)
        start = max(0, min(margin + 2 + column - width_of(text) // 2, max(margin + 2 + columns, 60) - width_of(text)))
        if not texts or start > width_of(texts):
            rule[column], texts = tick, left(texts, start) + text
    title = " " * (margin + 2 + max(0, columns - width_of(name)) // 2) + paint(printable(name), "dim", colour)
    return [f"{' ' * margin} {corner}{''.join(rule)}", texts, title]


def _heat(chart: Chart, width: int, colour: bool, fancy: bool) -> list[str]:
    assert chart.grid is not None and chart.x_labels is not None and chart.y_labels is not None
    height, length = chart.grid.shape
    rows = min(height, 2 * _HEIGHT)
    names = [_name(chart.y_labels[row * height // rows]) for row in range(rows)]
    margin = max(map(width_of, names))
    grid = pooled(chart.grid, rows, width - margin - 2)
    repeat = min(8 if length <= 10 else 2, (width - margin - 2) // grid.shape[1])
    low, high = heat_range(chart)
    shades = "·░▒▓█" if fancy else ".:+*#"
    positions = _Scale.around([np.array([low, high])], bool(chart.log), None).positions(grid)
    levels = np.where(np.isnan(positions), len(shades), np.rint(positions * (len(shades) - 1))).astype(int)
    lines = [paint(printable(chart.y_name), "dim", colour)]
    for name, row in zip(names, levels.tolist(), strict=True):
        drawn = "".join((shades + " ")[level] * repeat for level in row)
        lines.append(f"{right(name, margin)} {'│' if fancy else '|'}{paint(drawn, 'cyan', colour)}")
    columns = grid.shape[1] * repeat
    ticks = _Scale(-0.5, length - 0.5, False, chart.x_labels).ticks(max(2, columns // 6))
    key = f"{number_text(low)} {shades} {number_text(high)}" + (", on a logarithmic scale" if chart.log else "")
    return [*lines, *_bottom(ticks, chart.x_name, margin, columns, colour, fancy), " " * (margin + 2) + key]
