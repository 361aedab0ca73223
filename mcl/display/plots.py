"""`plot … to FILE`, and the same pictures for a notebook."""

from pathlib import Path

from mcl.core.results import Plot
from mcl.display.blocks import Line
from mcl.display.charts import MOST_PANELS, charts_of
from mcl.display.diagrams import check_drawable, diagram_picture, dot_picture
from mcl.display.graph_dot import graph_dot, is_layered
from mcl.display.graphs import MOST_EDGES, MOST_NODES, MOST_STATES, graph_of
from mcl.display.layout import footnotes, heading
from mcl.display.views import model_view_of
from mcl.errors import MclError, listing
from mcl.formats.files import extension, write_whole

PICTURES = (".png", ".svg", ".pdf")


def check_plottable(plot: Plot) -> None:
    """Raise the error that drawing would, while the statement's position is still known."""
    if view := model_view_of(plot.subject):
        if plot.log:
            raise MclError("a diagram has no axes to make logarithmic", "leave out log=")
        check_drawable(view)
    elif not graph_of(plot):
        if plot.subject.graph and not plot.log and len(plot.subject.value) > MOST_PANELS:
            raise MclError(
                f"this graph is too large to draw; the most drawn is {MOST_NODES} nodes, {MOST_EDGES} edges"
                f" and {MOST_STATES} states in all",
                "plot one node at a time, as in: plot posterior X",
            )
        charts_of(plot)


def picture_of(plot: Plot, format: str) -> bytes:
    subject = plot.subject
    if view := model_view_of(subject):
        check_plottable(plot)
        return diagram_picture(view.diagram(), subject.model or "model", format)
    query, model = heading(subject)
    title = f"{query.removeprefix('plot ')}  {model}".strip()
    notes = [note for note in footnotes(subject) if isinstance(note, Line)]
    if graph := graph_of(plot):
        return dot_picture(graph_dot(subject, graph, title, notes), is_layered(graph), subject.model or "model", format)
    charts = charts_of(plot)
    from mcl.display.figures import picture

    return picture(charts, title, [note.text.replace("± is", "error bars show") for note in notes], format)


def picture_format(path: Path) -> str:
    if (suffix := extension(path)) not in PICTURES:
        raise MclError(
            f"a plot cannot be saved as {path.name}",
            f'end the name in {listing(PICTURES, last="or")}; for the numbers or the model, use "save"',
        )
    return suffix[1:]


def save_plot(plot: Plot, path: Path) -> None:
    write_whole(path, picture_of(plot, picture_format(path)))
