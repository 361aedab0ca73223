"""Chains and tables from files. The extension picks the reader."""

from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from pathlib import Path

from mcl.data.faults import Fault, reading
from mcl.data.table import Table
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import MclError
from mcl.formats.chains import tabled
from mcl.formats.chains.links import Links, stochastic_graph, weighted_graph
from mcl.formats.files import beside, extension, read_bytes, read_text
from mcl.formats.layout.records import record_table
from mcl.formats.networks.loading import NETWORK_READERS
from mcl.formats.options import File, LinkOptions
from mcl.formats.tables.comments import without_comments
from mcl.formats.tables.grid import CellGrid
from mcl.formats.tables.separated import read_grid
from mcl.runtime.context import note

_LINK_READERS = {".mtx": "chains.matrix_market", ".tra": "prism.explicit"}
_NUMPY = (".npy", ".npz")
_UNREAD = (".parquet", ".feather", ".rds", ".rdata", ".dta", ".sav", *_NUMPY)
_UNSAID = LinkOptions()


def load_chain(
    data: File | Table, options: LinkOptions = _UNSAID, *, normalize: bool = False, transpose: bool = False
) -> WeightedGraph:
    """Weights as they were written. Unless `normalize`, each row that is not empty totals 1 or 100, up to rounding."""
    links = _links(data, options, partial(tabled.matrix_links, has_totals=not normalize))
    with reading(data.source, data.unit):
        # Probabilities show by their totals which way round they are. Counts do not.
        if links.by_columns and normalize and not transpose:
            way_out = "if they are, add transpose=true; if not, write from/to in the corner"
            raise Fault("the corner cell says that the columns are the states moved from", way_out)
        links = links.both_ways() if links.is_undirected else links.transposed() if transpose else links
        graph = weighted_graph(links, data.source) if normalize else stochastic_graph(links, data.source, transpose)
    return _with_labels(graph, data.path, data.encoding) if isinstance(data, File) else graph


def load_graph(data: File | Table, options: LinkOptions = _UNSAID, *, undirected: bool | None = None) -> WeightedGraph:
    """Unless `undirected` says, links go both ways only where the source declares it."""
    links = _links(data, options, tabled.graph_links)
    with reading(data.source, data.unit):
        if links.is_undirected and undirected is None:
            note(f"{data.source} says that its links go both ways")
        goes_back = links.is_undirected if undirected is None else undirected
        graph = weighted_graph(links.both_ways() if goes_back else links, data.source)
    return _with_labels(graph, data.path, data.encoding) if isinstance(data, File) else graph


def load_records(
    data: File | Table, wanted: Sequence[str], is_ragged: bool = False, within_cells: str | None = None
) -> Table:
    """A table of observations or cases, whose header has the names `wanted`. `within_cells` is not its separator."""
    content = _content(data)
    with reading(data.source, data.unit):
        if isinstance(content, str):
            text = without_comments(content, data.source, bool(wanted) or is_ragged, wanted)
            content = read_grid(text, data.source, spaces=is_ragged, wanted=wanted, within_cells=within_cells)
        return content if isinstance(content, Table) else record_table(content, wanted, is_ragged)


def _content(data: File | Table) -> Table | CellGrid | str:
    if isinstance(data, Table):
        return data
    path, suffix = data.path, extension(data.path)
    if suffix in NETWORK_READERS:
        raise MclError(f"{path.name} is a network file", f'load it with: network NAME = load "{path.name}"')
    if suffix == ".mcl":
        raise MclError(f"{path.name} is a script", f'run it with: include "{path.name}"')
    if suffix in _UNREAD:
        raise MclError(f"mcl does not read a table from {path.name}", "save it as CSV, or pass in a DataFrame")
    if not data.is_workbook:
        if data.sheet is not None:
            raise MclError(f"{path.name} is not a workbook, so it has no sheets", "leave out sheet=")
        return read_text(path, data.encoding)
    from mcl.formats.tables import workbooks

    content = read_bytes(path)
    with reading(path.name, data.unit):
        return workbooks.read_grid(content, path.name, data.sheet)


def _links(
    data: File | Table, options: LinkOptions, of_table: Callable[[Table | CellGrid | str, str, LinkOptions], Links]
) -> Links:
    suffix = extension(data.path) if isinstance(data, File) else ""
    if suffix in (*_NUMPY, *_LINK_READERS) and options != _UNSAID:
        raise MclError(f"{data.source} is not a table, so it has no columns to choose", "leave out that option")
    if isinstance(data, File) and suffix in _NUMPY:
        from mcl.formats.chains.numpy_files import read

        arrays = read_bytes(data.path)
        with reading(data.source):
            return read(arrays)
    content = _content(data)
    with reading(data.source, data.unit):
        if suffix in _LINK_READERS:
            links: Links = import_module(f"mcl.formats.{_LINK_READERS[suffix]}").read(content, data.source)
        else:
            links = of_table(content, data.source, options)
    return links


def _with_labels(graph: WeightedGraph, path: Path, encoding: str | None) -> WeightedGraph:
    if extension(path) != ".tra":
        return graph
    from mcl.formats.prism.explicit import read_labels, start_of, with_saved_names

    graph = with_saved_names(graph, path, encoding)
    named = beside(path, ".lab")
    for file in (named, named.with_name(named.name.removesuffix(".gz"))):
        if file.exists():
            text = read_text(file, encoding)
            with reading(file.name):
                labels = read_labels(text, len(graph.states))
            return graph._replace(labels=labels, start=start_of(labels))
    return graph
