"""The readers and the fitters, taking a path."""

from mcl.data.faults import reading
from mcl.data.maps import column_map
from mcl.engines.learning import chains, networks
from mcl.engines.learning.options import FitOptions
from mcl.formats import loading
from mcl.formats.options import File


def load_chain(path, encoding=None, **options):
    return loading.load_chain(File(path, encoding), **options)


def load_graph(path, **options):
    return loading.load_graph(File(path), **options)


def load_column(path, column, key=None):
    table = loading.load_records(File(path), [name for name in (column, key) if name])
    with reading(path.name):
        return column_map(table, column, key)


def fit_chain(path, by=None, **options):
    options = FitOptions(by=(by,) if by else (), **options)
    table = loading.load_records(File(path), options.headings, options.columns is not None, options.split)
    with reading(path.name):
        return chains.fit_chain(table, options)


def fit_network(shape, path, **options):
    table = loading.load_records(File(path), [node.name for node in shape])
    with reading(path.name):
        return networks.fit_network(table, FitOptions(**options), shape)
