"""Charts drawn by matplotlib. Every text is set with mathtext off, so a `$` in a name stays a `$`."""

import io
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font
from matplotlib.ticker import MaxNLocator

from mcl.display.charts import Chart, heat_range, is_shared_scale, pooled, thinned
from mcl.display.terminal import printable, shortened

# Paul Tol's "bright" and "muted" colours, which stay distinct with colour blindness.
_COLOURS = "#4477aa #ee6677 #228833 #ccbb44 #66ccee #aa3377 #332288 #999933 #882255 #44aa99 #ee7733 #888888"
_GREY = "#555555"


def picture(charts: list[Chart], title: str, notes: list[str], format: str) -> bytes:
    columns = min(len(charts), math.ceil(math.sqrt(len(charts)) * 1.1), 6)
    rows = math.ceil(len(charts) / columns)
    size = (7.5, 4.6) if len(charts) == 1 else (max(7.5, 3.2 * columns), 2.3 * rows + 0.8)
    figure = Figure(figsize=size, layout="constrained")
    for number, chart in enumerate(charts, 1):
        _draw(figure.add_subplot(rows, columns, number), chart, is_alone=len(charts) == 1)
    figure.suptitle(_safe(title, int(size[0] * 11)), fontsize=11, parse_math=False)
    if notes := [*notes, *dict.fromkeys(note for chart in charts for note in chart.notes)]:
        lines = "\n".join(_safe(note, int(size[0] * 17)) for note in notes)
        figure.supxlabel(lines, fontsize=8, color=_GREY, parse_math=False)
    content = io.BytesIO()
    undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
    with np.errstate(all="ignore"):
        figure.savefig(content, format=format, dpi=150, metadata=undated)
    return content.getvalue()


def _safe(text: str, most: int = 30) -> str:
    """A letter that the font lacks is given by its code, so that two names never turn into the same empty boxes."""
    text = printable(shortened(text, most))
    if text.isascii():
        return text
    font = get_font(findfont(FontProperties()))
    return "".join(letter if font.get_char_index(ord(letter)) else ascii(letter)[1:-1] for letter in text)


def _draw(axes: Axes, chart: Chart, is_alone: bool) -> None:
    axes.set_title(_safe(chart.title), fontsize=10, parse_math=False)
    if is_alone or chart.style != "bars":
        axes.set_xlabel(_safe(chart.x_name), parse_math=False)
        axes.set_ylabel(_safe(chart.y_name), parse_math=False)
    if chart.style == "heat":
        _heat(axes, chart)
    else:
        axes.spines[["top", "right"]].set_visible(False)
        axes.set_axisbelow(True)
        axes.grid(axis="y" if chart.style == "bars" else "both", color="#e6e6e6")
        axes.set_prop_cycle(color=_COLOURS.split())
        if "x" in chart.log:
            axes.set_xscale("log")
        if "y" in chart.log:
            axes.set_yscale("log")
        _curves(axes, chart)
    if chart.x_labels is not None:
        _name_ticks(axes.xaxis, chart.x_labels, 40 if chart.style == "bars" else 16, 70 if is_alone else 26)
    if chart.y_labels is not None:
        _name_ticks(axes.yaxis, chart.y_labels, 20)


def _name_ticks(axis: Any, labels: Sequence[str], most: int, room: float = math.inf) -> None:
    """`room` is how many letters fit side by side; more than that are slanted."""
    spots = range(0, len(labels), math.ceil(len(labels) / most))
    names = [_safe(labels[spot], 20) for spot in spots]
    is_crowded = (max(map(len, names)) + 1) * len(names) > room
    slant = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axis.set_ticks(list(spots), names, parse_math=False, fontsize=9, **slant)


def _curves(axes: Axes, chart: Chart) -> None:
    legend: list[tuple[Any, str]] = []
    for whole in chart.curves:
        name, x, y, error = whole if chart.style == "points" else thinned(whole, 1500, "x" in chart.log)
        if chart.style == "bars":
            axes.bar(x, y, yerr=error, capsize=3, ecolor=_GREY)
            axes.set_xlim(-0.6, len(x) - 0.4)
            if is_shared_scale(chart):
                axes.set_ylim(0, 1)
        elif chart.style == "points":
            turn = np.linspace(0, 2 * np.pi, 200)
            axes.plot(np.cos(turn), np.sin(turn), color=_GREY, linewidth=0.8, linestyle="--")
            (line,) = axes.plot(x, y, "o")
            legend += [(line, _safe(name, 40))] if name else []
            axes.set_aspect("equal")
            axes.locator_params(nbins=5)
        else:
            is_sparse = len(x) <= 60 and chart.style == "lines"
            steps = "steps-post" if chart.style == "steps" else "default"
            (line,) = axes.plot(x, y, marker="o" * is_sparse, markersize=3.5, linewidth=1.4, drawstyle=steps)
            legend += [(line, _safe(name, 40))] if name else []
            if error is not None and is_sparse:
                axes.errorbar(x, y, error, fmt="none", capsize=2.5, color=line.get_color())
            elif error is not None:
                axes.fill_between(x, y - error, y + error, alpha=0.25, linewidth=0, color=line.get_color())
    if (
        chart.style != "points"
        and "x" not in chart.log
        and all((np.nan_to_num(c.x) % 1 == 0).all() for c in chart.curves)
    ):
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if chart.style == "steps" and not chart.log and (np.nan_to_num(chart.curves[0].y) % 1 == 0).all():
        axes.yaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    if chart.limit is not None:
        legend.append((axes.axhline(chart.limit, color=_GREY, linestyle="--", linewidth=1), "limit"))
    if legend:
        # A legend skips names that start with an underscore, so the names are set afterwards.
        box = axes.legend(
            [line for line, _ in legend], ["-"] * len(legend), frameon=False, loc="upper left", bbox_to_anchor=(1, 1)
        )
        for text, (_, name) in zip(box.get_texts(), legend, strict=True):
            text.set(text=name, parse_math=False)


def _heat(axes: Axes, chart: Chart) -> None:
    assert chart.grid is not None
    height, width = chart.grid.shape
    low, high = heat_range(chart)
    image = axes.imshow(
        pooled(chart.grid, 600, 900),
        cmap="Blues",
        norm="log" if chart.log else "linear",
        vmin=low,
        vmax=high,
        aspect="auto",
        interpolation="nearest",
        extent=(-0.5, width - 0.5, height - 0.5, -0.5),
    )
    axes.figure.colorbar(image, ax=axes)
    if height <= 12 and width <= 10:
        darkness = np.asarray(image.norm(chart.grid))
        for (row, column), value in np.ndenumerate(chart.grid):
            if not math.isnan(value):
                shade = "white" if darkness[row, column] > 0.6 else "black"
                axes.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize=8, color=shade)
