"""A session's declarations, written out as a script."""

from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from mcl.evaluator.values import NUMBERS, Range, Set, Value
from mcl.evaluator.workspace import Declared
from mcl.numerics.labels import label_of
from mcl.results import Result
from mcl.syntax import tree
from mcl.syntax.names import quoted


def transcript(declarations: Sequence[Declared]) -> str:
    lines = []
    for statement, folder, host_values in declarations:
        for name, value in host_values.items():
            source = _source(value)
            lines.append(f"let {quoted(name)} = {source}" if source else f"# {quoted(name)} came from the host program")
        if isinstance(statement, tree.Let) and statement.name.text in host_values:
            continue
        text, origins = statement.span.text, [n for n in tree.descendants(statement) if isinstance(n, tree.Origin)]
        file = origins[0].arguments[-1] if origins and origins[0].verb != "matrix" and origins[0].arguments else None
        if isinstance(file, tree.Name) and file.quoted and folder:  # the script may be saved in another folder
            start, end = (place - statement.span.start for place in (file.span.start, file.span.end))
            text = text[:start] + _in_quotes(str((folder / file.text).expanduser().absolute())) + text[end:]
        lines.append(text)
    return "".join(line + "\n" for line in lines)


def _in_quotes(text: str) -> str:
    return source if (source := quoted(text)).startswith('"') else f'"{source}"'


def _source(value: Value) -> str | None:
    """Source text for a value, if it has any."""
    match value:
        case Result():
            seeded = (
                value.seed is None
                or "seed" in value.query
                or not value.query.endswith(("sample", "antithetic", "weighting"))
            )
            return f"({value.query}{'' if seeded else f' seed={value.seed}'})" if value.query else None
        case str():
            return _in_quotes(value)
        case Range():
            return str(value)
        case np.ndarray():
            return _source(value.tolist())
        case list() | tuple() | Set() | dict():
            items = value.items() if isinstance(value, dict) else ((part,) for part in value)
            parts = [[_source(part) for part in item] for item in items]
            opener, closer = "[]" if isinstance(value, list) else "()" if isinstance(value, tuple) else "{}"
            return (
                None
                if any(None in item for item in parts)
                else opener + ", ".join(": ".join(map(str, item)) for item in parts) + closer
            )
    return label_of(value) if isinstance(value, (*NUMBERS, float, Fraction)) else None
