"""The data that `load`, `walk` and `fit` name: a file, or a table that the script holds."""

import numpy as np

from mcl.core.labels import label_of
from mcl.core.results import Result
from mcl.core.tidy import DATA, data_columns
from mcl.data.table import Table
from mcl.errors import MclError, did_you_mean
from mcl.formats.options import File
from mcl.formats.tables import frames
from mcl.language.expressions.names import lookup
from mcl.language.expressions.options import Options, text_of
from mcl.language.values.result_values import plain
from mcl.language.values.types import MISSING, NUMBERS, HostTable, Missing, SeriesMap, Value, described
from mcl.syntax import tree


def data_named(syntax: tree.Expression, options: Options) -> File | Table:
    frame = options.frame
    if isinstance(syntax, tree.Name) and not syntax.quoted:
        value = lookup(syntax, frame)
        if (table := as_table(value, syntax.text)) is not None:
            return table
        if value is not MISSING and not isinstance(value, (*NUMBERS, str)):
            raise MclError(f"expected a table or the name of a file, but this is {described(value)}", span=syntax.span)
        if value is MISSING and not (frame.env.scope.folder and frame.env.path(syntax.text).exists()):
            close = did_you_mean(syntax.text, frame.env.scope.names)
            way_out = f"a file's name goes in quotes; in a notebook, pass a DataFrame in with %%mcl {syntax.text}"
            raise MclError(f"there is no table {syntax.text}", close or way_out, syntax.span)
    return File(frame.env.path(text_of(syntax, frame)), options.text("encoding="), options.text("sheet="))


def as_table(value: Value | Missing, name: str) -> Table | None:
    """A data frame, a simulation, or a list of observations."""
    match value:
        case HostTable():
            return frames.of_frame(value.frame, name)
        case SeriesMap():
            return as_table(value.table, name)
        case Result() if value.kind in DATA:
            return frames.of_arrays(data_columns(value), name)
        case list() if all(isinstance(item, (*NUMBERS, str, tuple)) for item in value):
            return frames.of_arrays({"state": np.array([label_of(plain(item)) for item in value], dtype=object)}, name)
    return None
