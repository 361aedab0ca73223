"""The links of a chain that is loaded, walked or fitted from a file or a table."""

from mcl.data.faults import reading
from mcl.data.table import Table
from mcl.engines.chains.chain import Chain
from mcl.engines.chains.weighted_graph import WeightedGraph
from mcl.errors import MclError
from mcl.formats import loading
from mcl.formats.options import File, LinkOptions
from mcl.language.expressions.data import as_table, data_named
from mcl.language.expressions.evaluator import evaluate
from mcl.language.expressions.options import Options
from mcl.syntax import tree


def graph_from_data(verb: str, subject: tree.Expression, options: Options, shape: Chain | None) -> WeightedGraph:
    held = as_table(evaluate(subject, options.frame), subject.span.text) if verb == "matrix" else None
    data = held or data_named(subject, options)
    if verb == "fit":
        return _fitted(data, options, shape)
    ends = () if isinstance(options.syntax("columns="), tree.Word) else options.texts("columns=")  # * names no two
    if ends is not None and len(ends) != 2:
        message = "columns= names two columns here: the source's and the target's"
        raise MclError(message, "write columns=[from, to]", options.clauses["columns="].span)
    links = LinkOptions(ends, options.text_or_truth("weight="), options.choice("ignore_case="))
    if verb == "walk":
        return loading.load_graph(data, links, undirected=options.choice("undirected="))
    return loading.load_chain(data, links, normalize=options.flag("normalize="), transpose=options.flag("transpose="))


def _fitted(data: File | Table, options: Options, shape: Chain | None) -> WeightedGraph:
    from mcl.engines.learning.chains import fit_chain
    from mcl.kinds.fitted.options import sequence_options

    chosen = sequence_options(options, has_shape=shape is not None)
    options.finish()
    table = loading.load_records(data, chosen.headings, is_ragged=chosen.columns is not None, within_cells=chosen.split)
    with reading(table.source, table.unit):
        return fit_chain(table, chosen, shape)
