"""Models and data from files. The extension picks the reader, which is imported only then."""

from fractions import Fraction
from importlib import import_module
from pathlib import Path
from types import ModuleType

from mcl.data.faults import Fault, reading
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.engines.networks.network import Network
from mcl.errors import MclError, listing
from mcl.formats.chains.links import Links, stochastic_graph, weighted_graph
from mcl.formats.files import beside, extension, read_bytes, read_text

_NETWORK_READERS = {
    ".bif": "bif",
    ".xmlbif": "xmlbif",
    ".bifxml": "xmlbif",
    ".xml": "xmlbif",
    ".net": "hugin",
    ".xdsl": "genie",
    ".elv": "elvira",
    ".uai": "uai",
}
_LINK_READERS = {".mtx": "chains.matrix_market", ".tra": "prism.explicit"}
_SPREADSHEETS = (".xlsx", ".xls", ".ods")


def _module(name: str) -> ModuleType:
    return import_module(f"mcl.formats.{name}")


def load_chain(
    path: Path, *, normalize: bool = False, transpose: bool = False, encoding: str | None = None
) -> WeightedGraph:
    """Weights as they were written. Unless `normalize`, each row that is not empty totals 1 or 100, up to rounding."""
    links = _read_links(path, encoding, "chains.matrix")
    with reading(path):
        # Probabilities show by their totals which way round they are. Counts do not.
        if links.by_columns and normalize and not transpose:
            way_out = "if they are, add transpose=true; if not, write from/to in the corner"
            raise Fault("the corner cell says that the columns are the states moved from", way_out)
        links = links.transposed() if transpose else links
        graph = weighted_graph(links, path.name) if normalize else stochastic_graph(links, path.name, transpose)
    return _with_labels(graph, path, encoding)


def load_graph(path: Path, *, undirected: bool = False, encoding: str | None = None) -> WeightedGraph:
    links = _read_links(path, encoding, "chains.edges")
    with reading(path):
        graph = weighted_graph(links.both_ways() if undirected else links, path.name)
    return _with_labels(graph, path, encoding)


def _read_links(path: Path, encoding: str | None, table_reader: str) -> Links:
    if extension(path) in (".npy", ".npz"):
        from mcl.formats.chains.numpy_files import read

        content = read_bytes(path)
        with reading(path):
            return read(content)
    text = _table_text(path, encoding)
    with reading(path):
        links: Links = _module(_LINK_READERS.get(extension(path), table_reader)).read(text, path.name)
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
            with reading(file):
                labels = read_labels(text, len(graph.states))
            return graph._replace(labels=labels, start=start_of(labels))
    return graph


def _table_text(path: Path, encoding: str | None) -> str:
    suffix = extension(path)
    if suffix in _SPREADSHEETS:
        raise MclError(f"{path.name} is a workbook, which mcl does not read", "save the sheet as CSV")
    if suffix in _NETWORK_READERS:
        raise MclError(f"{path.name} is a network file", f'load it with: network NAME = load "{path.name}"')
    if suffix == ".mcl":
        raise MclError(f"{path.name} is a script", f'run it with: include "{path.name}"')
    return read_text(path, encoding)


def load_column(
    path: Path, column: str | None, *, encoding: str | None = None
) -> dict[int | Fraction | str, int | Fraction | str]:
    from mcl.formats.tables.records import read_column

    text = _table_text(path, encoding)
    with reading(path):
        return read_column(text, column)


def load_network(path: Path, *, encoding: str | None = None) -> Network:
    reader = _NETWORK_READERS.get(extension(path))
    if reader is None:
        raise MclError(f"{path.name} is not a kind of network file", f"mcl reads {listing(_NETWORK_READERS)}")
    # XML declares its own encoding, and Elvira writes Latin-1.
    if reader in ("xmlbif", "genie") and not encoding:
        content: str | bytes = read_bytes(path)
    else:
        content = read_text(path, encoding or ("latin-1" if reader == "elvira" else None))
    with reading(path):
        network: Network = _module(f"networks.{reader}").read(content).build(path.name)
    return network


def load_evidence(path: Path, *, encoding: str | None = None) -> list[tuple[str, str]]:
    """Pairs of a node and its state."""
    from mcl.formats.networks.uai import read_evidence

    text = read_text(path, encoding)
    with reading(path):
        return read_evidence(text)


def fit_chain(
    path: Path,
    *,
    column: str | None = None,
    by: str | None = None,
    prior: Fraction = Fraction(0),
    encoding: str | None = None,
) -> WeightedGraph:
    from mcl.formats.tables import records

    text = _table_text(path, encoding)
    with reading(path):
        return records.fit_chain(text, path.name, column, by, prior)


def fit_network(shape: Network, path: Path, *, prior: Fraction = Fraction(0), encoding: str | None = None) -> Network:
    from mcl.formats.tables import records

    text = _table_text(path, encoding)
    with reading(path):
        return records.fit_network(text, shape, prior)
