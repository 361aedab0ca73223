"""Tables as other programs write them, and ways to read a model back."""

import csv
import io

import openpyxl

import mcl


def declared(script, **values):
    """The model c of a script, and the notes."""
    notes = []
    session = mcl.Session(on_note=lambda text, *_: notes.append(text))
    for name, value in values.items():
        session[name] = value
    session.run(script)
    return session["c"], " ".join(notes)


def moves(script, **values):
    """The probabilities of the chain c, by the names of their states."""
    chain, _ = declared(script, **values)
    entries = chain.matrix.tocoo()
    return {
        (chain.states[int(a)], chain.states[int(b)]): p
        for a, b, p in zip(entries.row, entries.col, entries.data, strict=True)
    }


def shares(counts):
    """Counts by pair, as probabilities."""
    totals = {}
    for (source, _), count in counts.items():
        totals[source] = totals.get(source, 0) + count
    return {(str(a), str(b)): count / totals[a] for (a, b), count in counts.items() if count}


def as_workbook(rows, path):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append([_typed(cell) for cell in row])
    book.save(path)
    return path


def _typed(cell):
    try:
        return float(cell)
    except (TypeError, ValueError):
        return cell or None


def resaved(path):
    """A CSV file, and then the same table as people and their programs save it again."""
    rows = list(csv.reader(io.StringIO(path.read_text())))
    width = len(rows[0])
    titled = [["Report of 2024", *[""] * (width - 1)], [""] * width, *rows]
    forms = {
        "semicolons": (rows, {"delimiter": ";"}),
        "tabs": (rows, {"delimiter": "\t"}),
        "bars": (rows, {"delimiter": "|"}),
        "quoted": (rows, {"quoting": csv.QUOTE_ALL}),
        "titled": (titled, {}),
        "bare-title": ([["Moves, as observed"], [], *rows], {"delimiter": ";"}),
        "footnote": ([*rows, [], ["Source: invented"]], {}),
        "padded": ([[f" {cell} " if cell else "" for cell in row] for row in rows], {}),
    }
    yield path
    for name, (cells, dialect) in forms.items():
        with (other := path.with_name(f"{name}.csv")).open("w", newline="", encoding="utf-8-sig") as file:
            csv.writer(file, **dialect).writerows(cells)
        yield other
    yield as_workbook(rows, path.with_name("plain.xlsx"))
    yield as_workbook([[], *(["", *row] for row in titled)], path.with_name("indented.xlsx"))


def r_text(header, rows, separator=","):
    """As R's write.csv writes a table with row names, or with a space its write.table."""

    def line(cells):
        return separator.join(f'"{cell}"' if isinstance(cell, str) else str(cell) for cell in cells) + "\n"

    return line(["", *header] if separator == "," else header) + "".join(line([str(a), *rest]) for a, *rest in rows)
