"""What a plot of a result shows, decided once for the terminal and for pictures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from mcl.core.results import Axis, Plot, Result
from mcl.core.states import States
from mcl.display.number_tables import decimal_text, value_name
from mcl.display.reshaping import doubles, in_logarithms, sweep_inside
from mcl.display.views import view_of
from mcl.errors import MclError, counted
from mcl.numerics.accuracy import Accuracy
from mcl.numerics.arrays import Bools, Floats

MOST_BARS = 40
MOST_CURVES = 12
MOST_PANELS = 48


class Curve(NamedTuple):
    name: str
    x: Floats
    y: Floats
    error: Floats | None = None


class Chart(NamedTuple):
    """One panel. An axis with labels has the positions 0, 1, …"""

    style: Literal["bars", "lines", "steps", "points", "heat"]
    x_name: str
    y_name: str
    curves: list[Curve]
    x_labels: Sequence[str] | None = None
    y_labels: Sequence[str] | None = None
    grid: Floats | None = None  # of a heat map: one row for each y label
    limit: float | None = None
    title: str = ""
    log: str = ""
    notes: tuple[str, ...] = ()
    texts: Sequence[str] = ()  # of bars: each value as a table would show it


def charts_of(plot: Plot) -> list[Chart]:
    subject = sweep_inside(plot.subject)
    is_beyond = subject.has_beyond_double()
    if is_beyond and "y" in plot.log:
        return [_drawable(_of_logarithms(chart, plot.log), plot.log) for chart in _charts(in_logarithms(subject))]
    charts = [_drawable(chart._replace(log=plot.log), plot.log) for chart in _charts(subject)]
    return [_with_advice(chart) for chart in charts] if is_beyond else charts


def _of_logarithms(chart: Chart, log: str) -> Chart:
    """No axis reaches beyond a double, so logarithms go on an ordinary one. A bar would have no base to stand on."""
    if chart.style == "heat":
        return chart._replace(notes=(*chart.notes, "the shades are logarithms to base 10"))
    if chart.style in ("bars", "lines"):
        return chart._replace(style="lines", y_name=f"log10 of {chart.y_name}", log=log.replace("y", ""))
    return chart


def _with_advice(chart: Chart) -> Chart:
    if chart.style == "heat" or any(np.nan_to_num(curve.y).any() for curve in chart.curves):
        return chart
    return chart._replace(notes=(*chart.notes, "values too small for a double are drawn at 0; add log=y"))


def _charts(result: Result) -> list[Chart]:
    if (view := view_of(result)) and (points := view.complex_points(result)) is not None:
        return [Chart("points", "real part", "imaginary part", [Curve("", points.real, points.imag)])]
    match result.kind:
        case "parts":
            return _parts(result)
        case "path":
            return [_paths(result)]
        case "formula":
            raise MclError("a formula has no range to plot over", "plot its query with a range, as in: in 0..20")
        case "numbers" | "distribution" | "plain":
            return [_numbers(_with_axes(result))]
    raise MclError(f"{result.query or 'this value'} has no numbers to plot", "plot a distribution, a series or a model")


def _with_axes(result: Result) -> Result:
    """The result as an array of doubles, in which a list's positions are an axis like any other."""
    values = doubles(result)
    if (bounds := result.accuracy.error_bounds) is not None:  # Rounding noise would look like data.
        values = np.where((bounds >= 1) & (values != 0), np.nan, values)
    if not values.ndim:
        raise MclError("one number makes no plot", "give it a range, as in: in 0..20, or: with p in 0..1 by 0.1")
    if not values.size:
        raise MclError("an empty list makes no plot")
    unnamed = [Axis("key", "item", States.of(range(size))) for size in values.shape[len(result.axes) :]]
    if unnamed:
        unnamed[-1] = unnamed[-1]._replace(role="step")
    return replace(result, value=values, axes=(*result.axes, *unnamed))


def _numbers(result: Result) -> Chart:
    kept = [number for number, size in enumerate(result.value.shape) if size > 1] or [result.value.ndim - 1]
    axes = [result.axes[number] for number in kept]
    values = result.value.reshape([len(axis.labels) for axis in axes])
    errors = None if result.stderr is None else np.reshape(result.stderr, values.shape)
    name = value_name(result)
    if len(axes) == 1 and len(values) > MOST_BARS and (chart := _over_two_variables(axes[0].labels, values, name)):
        return chart
    along = _along(axes)
    if along is None:
        if len(axes) > 2:
            raise MclError(
                f"a plot of {' × '.join(f'{len(axis.labels):,}' for axis in axes)} values would need too many curves",
                "ask about one start or one target, or pick a part of the result by its label",
            )
        return Chart("heat", axes[1].name, axes[0].name, [], axes[1].labels, axes[0].labels, values)
    axis, others = axes[along], axes[:along] + axes[along + 1 :]
    x = _numeric(axis.labels)
    is_bars = not others and len(axis.labels) <= MOST_BARS and (x is None or axis.role == "target")
    labels = axis.labels if x is None or is_bars else None
    x = np.arange(len(axis.labels), dtype=float) if x is None or is_bars else x
    curves = [
        Curve(
            ", ".join(_curve_name(other, at) for other, at in zip(others, place, strict=True)),
            x,
            np.moveaxis(values, along, -1)[place],
            None if errors is None else np.moveaxis(errors, along, -1)[place],
        )
        for place in np.ndindex(*(len(other.labels) for other in others))
    ]
    texts = [decimal_text(result, place) for place in np.ndindex(result.value.shape)] if is_bars else []
    return Chart("bars" if is_bars else "lines", axis.name, name, curves, labels, limit=result.limit, texts=texts)


def _along(axes: list[Axis]) -> int | None:
    """The axis that runs along the bottom, with a curve for each entry of the others. None asks for a heat map."""
    size = math.prod(len(axis.labels) for axis in axes)
    if len(axes) == 2 and all(axis.role in ("avoided", "start", "target") for axis in axes):
        return None
    order = ["step", "sweep", "target", "start", "avoided", "key"]
    ranked = sorted(range(len(axes)), key=lambda number: (order.index(axes[number].role), -number))
    return next((number for number in ranked if size <= MOST_CURVES * len(axes[number].labels)), None)


def _curve_name(axis: Axis, position: int) -> str:
    joints = {"sweep": f"{axis.name} = ", "step": f"{axis.name} = ", "avoided": f"{axis.name} ", "start": "from "}
    return joints.get(axis.role, "") + axis.labels[position]


def _numeric(labels: Sequence[str]) -> Floats | None:
    if isinstance(labels, States) and len(labels.variables) == 1 and labels.variables[0].holds_integers:
        return labels.values(np.arange(len(labels))).astype(np.float64)
    try:
        x = np.fromiter((float(Fraction(text)) if "/" in text else float(text) for text in labels), float, len(labels))
    except (ValueError, ZeroDivisionError, OverflowError):
        return None
    return x if np.isfinite(x).all() else None


def _over_two_variables(states: Sequence[str], values: Floats, name: str) -> Chart | None:
    """States that are pairs lie on a plane."""
    if not isinstance(states, States) or len(states.variables) != 2 or states.product > 4 * len(states):
        return None
    first, second = states.variables
    grid = np.full((len(second), len(first)), np.nan)
    grid[states.positions(1), states.positions(0)] = values
    return Chart("heat", first.name or "", second.name or "", [], States([first]), States([second])[::-1], grid[::-1])


def _paths(result: Result) -> Chart:
    paths = np.asarray(result.value)
    paths = paths.reshape(-1, paths.shape[-1])
    notes = (f"the first {MOST_CURVES} of {counted(len(paths), 'run')}",) if len(paths) > MOST_CURVES else ()
    paths, labels = paths[:MOST_CURVES], None
    if paths.dtype.kind not in "iuf":
        levels = {state: level for level, state in enumerate(sorted(set(paths.flat), key=str))}
        labels = list(map(str, levels))
        paths = np.fromiter(map(levels.__getitem__, paths.flat), float).reshape(paths.shape)
    steps = np.arange(paths.shape[1], dtype=float)
    is_swept = len(result.axes) == 1 and np.ndim(result.value) == 2 and result.axes[0].role == "sweep"
    names = [_curve_name(result.axes[0], run) if is_swept else "" for run in range(len(paths))]
    curves = [Curve(name, steps, path.astype(float)) for name, path in zip(names, paths, strict=True)]
    return Chart("steps", "step", "state", curves, y_labels=labels, notes=notes)


def _parts(result: Result) -> list[Chart]:
    assert result.parts is not None
    axis, parts = result.axes[0], list(result.parts.values())
    if all(part.kind == "numbers" and not part.axes for part in parts):
        errors = None if result.stderr is None else np.array([part.stderr or 0.0 for part in parts])
        return _charts(Result("numbers", np.array([part.value for part in parts]), (axis,), accuracy=Accuracy(errors)))
    if len(parts) > MOST_PANELS:
        raise MclError(
            f"a plot has room for {MOST_PANELS} panels, and this one needs {len(parts):,}",
            "plot one part at a time, as in: plot posterior X",
        )
    panels = []
    for position, part in enumerate(parts):
        name = _curve_name(axis, position)
        panels += [chart._replace(title=", ".join(filter(None, [name, chart.title]))) for chart in _charts(part)]
    first = panels[0]
    curves = [
        curve._replace(name=", ".join(filter(None, [chart.title, curve.name])))
        for chart in panels
        for curve in chart.curves
    ]
    share_axes = all(chart.style == first.style and chart.x_labels is chart.y_labels is None for chart in panels)
    if share_axes and len(curves) <= MOST_CURVES:
        limit = first.limit if all(chart.limit == first.limit for chart in panels) else None
        return [first._replace(curves=curves, title="", limit=limit)]
    return panels


def _drawable(chart: Chart, asked_log: str) -> Chart:
    """Leave out the points that the axes have no place for, and say so."""
    if chart.style == "heat":
        assert chart.grid is not None
        shown = _has_place(chart.grid, bool(chart.log))
        _require_some(shown.any(), chart.log)
        return chart._replace(grid=np.where(shown, chart.grid, np.nan))
    named = "x" * (chart.x_labels is not None) + "y" * (chart.y_labels is not None)
    log = "".join(axis for axis in chart.log if axis not in named)
    curves, total, kept = [], 0, 0
    for curve in chart.curves:
        shown = _has_place(curve.x, "x" in log) & _has_place(curve.y, "y" in log)
        total, kept = total + len(shown), kept + int(shown.sum())
        order = np.argsort(curve.x, kind="stable")
        error = None if curve.error is None else np.nan_to_num(curve.error[order], posinf=0)
        x = np.where(_has_place(curve.x, "x" in log), curve.x, np.nan)
        curves.append(Curve(curve.name, x[order], np.where(shown, curve.y, np.nan)[order], error))
    _require_some(kept > 0, log)
    why = "infinite, unknown or off the logarithmic axis" if asked_log else "infinite or unknown"
    notes = (f"{counted(total - kept, 'point')} left out: {why}",) if kept < total else ()
    limit = chart.limit if chart.limit is not None and _has_place(np.array(chart.limit), "y" in log) else None
    return chart._replace(curves=curves, log=log, limit=limit, notes=chart.notes + notes)


def _has_place(values: Floats, is_log: bool) -> Bools:
    # Margins and ticks need room below the largest double.
    return np.asarray((np.abs(values) < 1e300) & (values > 0 if is_log else True))


def _require_some(any_shown: bool | np.bool_, log: str) -> None:
    if not any_shown:
        raise MclError(
            f"there is nothing to plot: no value is finite{' and positive' if log else ''}",
            "leave out log=" if log else "a value beyond the range of a double needs log=y",
        )


def thinned(curve: Curve, buckets: int, log_x: bool) -> Curve:
    """A long curve cut down to the lowest and highest point in each narrow strip, which looks the same."""
    shown = np.flatnonzero(~np.isnan(curve.y))
    if len(shown) <= 4 * buckets:
        return curve
    x, y = np.log(curve.x[shown]) if log_x else curve.x[shown], curve.y[shown]
    edges = np.unique([*np.searchsorted(x, np.linspace(x[0], x[-1], buckets, endpoint=False)), len(x)]).tolist()
    strips = [(first, y[first:last]) for first, last in pairwise(edges)]
    ends = [first + int(at) for first, strip in strips for at in (0, strip.argmin(), strip.argmax(), len(strip) - 1)]
    kept = shown[np.unique(ends)]
    return Curve(curve.name, curve.x[kept], curve.y[kept], None if curve.error is None else curve.error[kept])


def is_shared_scale(chart: Chart) -> bool:
    """Whether the bars run from 0 to 1, so that panels of probabilities can be compared."""
    return bool(chart.title) and chart.y_name == "probability" and not chart.log


def heat_range(chart: Chart) -> tuple[float, float]:
    """The values of the lightest and the darkest shade."""
    assert chart.grid is not None
    low, high = float(np.nanmin(chart.grid)), float(np.nanmax(chart.grid))
    return low if chart.log else min(low, 0.0), high


def pooled(grid: Floats, height: int, width: int) -> Floats:
    """A heat map of at most this size, each cell the largest of those that it covers."""
    for axis, most in enumerate((height, width)):
        if grid.shape[axis] > most:
            grid = np.fmax.reduceat(grid, np.arange(most) * grid.shape[axis] // most, axis=axis)
    return grid
