"""The diagram of a model: arrows in text, or a picture laid out by Graphviz."""

import subprocess
import sys
from contextlib import suppress
from tempfile import TemporaryFile

from mcl.display.views import Diagram, ModelView
from mcl.errors import MclError
from mcl.runtime.context import progress

MOST_ARROWS = 1500
_MOST_LINES = 120
# Graphviz runs in a process of its own, because it ignores Ctrl-C, is not thread-safe and writes to standard error.
_DRAW = """
import sys, pygraphviz
graph = pygraphviz.AGraph(string=sys.stdin.buffer.read().decode())
graph.graph_attr.update(pad="0.2", size="40,40", **({"dpi": "150"} if sys.argv[1] == "png" else {}))
if sys.argv[2] == "neato":
    graph.graph_attr.update(overlap=graph.graph_attr.get("overlap") or "scale")
    graph.edge_attr.update(len="2.2")
sys.stdout.buffer.write(graph.draw(format=sys.argv[1], prog=sys.argv[2]))
"""


def check_drawable(view: ModelView) -> None:
    if (size := view.diagram().size) > MOST_ARROWS:
        raise MclError(
            f"a diagram of {size:,} arrows or nodes could not be read; the most drawn is {MOST_ARROWS:,}",
            'plot a result instead, or save the model to a ".dot" file and lay it out with Graphviz',
        )


def diagram_lines(view: ModelView, fancy: bool) -> list[str]:
    lines, count = view.diagram_lines(_MOST_LINES, fancy)
    return lines + [f'… {count - len(lines):,} more; for all of it, add: to "diagram.svg"'] * (count > len(lines))


def diagram_picture(diagram: Diagram, name: str, format: str) -> bytes:
    return dot_picture(diagram.dot(name), diagram.is_layered, name, format)


def dot_picture(source: str, is_layered: bool, name: str, format: str) -> bytes:
    command = [sys.executable, "-P", "-c", _DRAW, format, "dot" if is_layered else "neato"]
    # The source goes in a file: `communicate` never sends the rest of its input after a timeout.
    with TemporaryFile() as file:
        file.write(source.encode())
        file.seek(0)
        with subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            picture, complaint = _output(process)
    if process.returncode:
        cause = complaint.decode(errors="replace").strip().rpartition("\n")[2]
        raise MclError(f"Graphviz could not draw {name}: {cause}", 'save the model to a ".dot" file instead')
    return picture


def _output(process: "subprocess.Popen[bytes]") -> tuple[bytes, bytes]:
    try:
        while True:
            with suppress(subprocess.TimeoutExpired):
                return process.communicate(timeout=0.2)
            progress("laying out the diagram")
    finally:
        process.kill()
