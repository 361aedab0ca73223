"""From text, a sheet or a data frame to links: a table is laid out, and then read as a matrix or as a list."""

from mcl.data.faults import Fault
from mcl.data.table import Table
from mcl.formats.chains import edges, matrix
from mcl.formats.chains.links import Links
from mcl.formats.layout.links import link_table
from mcl.formats.layout.matrix_header import matrix_table
from mcl.formats.layout.matrix_index import is_labelled_matrix, lists_links, without_row_numbers
from mcl.formats.options import LinkOptions
from mcl.formats.tables.comments import without_comments
from mcl.formats.tables.edge_text import Declared, declared_in, read_edges, without_attributes
from mcl.formats.tables.grid import CellGrid
from mcl.formats.tables.separated import read_grid


def matrix_links(content: Table | CellGrid | str, source: str, options: LinkOptions, has_totals: bool) -> Links:
    """`has_totals` says that the rows will have to total 1, which settles some doubts."""
    if isinstance(content, str):
        wanted = options.ends or ()
        content = read_grid(without_comments(content, source, True, wanted), source, spaces=True, wanted=wanted)
    table = without_row_numbers(content if isinstance(content, Table) else matrix_table(content, options))
    if not options.ends and not lists_links(table):
        if options != LinkOptions():
            raise Fault("this is a matrix, so it has no columns to choose", "leave out that option")
        return matrix.read(table)
    if has_totals and options.ignore_case is None:
        options = options._replace(ignore_case=False)
    links = edges.read(table, options, sorts_numbers=False)
    if has_totals and links.weights is None:
        raise Fault("these links have no column of probabilities", "to count each row as one move, add normalize=true")
    if not has_totals:
        edges.require_no_totals(links)
    return links


def graph_links(content: Table | CellGrid | str, source: str, options: LinkOptions) -> Links:
    declared = Declared()
    if isinstance(content, str):
        declared = declared_in(content)
        key = options.weight if isinstance(options.weight, str) else "weight"
        if (plain := without_attributes(content, key)) is not None:
            content, declared = plain, declared._replace(weighs_third=options.weight is not False)
            options = options._replace(weight=False if options.weight is False else None)  # It named the key.
        content = read_edges(content, source)
    table = content if isinstance(content, Table) else link_table(content, options)
    if declared.weighs_third and options.weight is None and len(table.columns) > 2:
        options = options._replace(weight=table.columns[2].title)
    if options == LinkOptions() and table.height == len(table.columns) - 1 and is_labelled_matrix(table):
        return matrix.read(table)
    links = edges.read(table, options)
    edges.require_no_totals(links)
    links = links.with_sides_apart() if declared.is_bipartite else links
    return links._replace(is_undirected=True) if declared.is_undirected else links
