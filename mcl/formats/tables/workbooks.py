"""One sheet of an Excel or OpenDocument workbook, read by python-calamine."""

import re
from collections.abc import Sequence
from datetime import datetime, time
from io import BytesIO
from zipfile import ZipFile

import numpy as np
from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotLoaded,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from mcl.data.cells import cell_text, matcher
from mcl.data.columns import Cells, Words, numbering
from mcl.data.faults import Fault, excerpt
from mcl.errors import MclError, did_you_mean, listing
from mcl.formats.tables.grid import CellGrid
from mcl.runtime.context import limits, progress

_NO_VALUE = re.compile(rb'<c r="([A-Z]+)(\d+)"(?![^>]* t="str")[^>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')


def read_grid(content: bytes, source: str, name: str | None) -> CellGrid:
    try:
        archive = ZipFile(BytesIO(content)) if content.startswith(b"PK") else None
        if archive:
            limits().check("file_bytes", sum(member.file_size for member in archive.infolist()), "this workbook")
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        sheet = _chosen(book, name)
        if archive:
            _require_values(archive, book.sheet_names.index(sheet.name))
        return _grid(sheet, source)
    except (MclError, KeyboardInterrupt, MemoryError):
        raise
    except BaseException as fault:  # zipfile and calamine fail in many ways, and a panic in Rust is no Exception
        raise Fault(f"this is not a workbook, or it is damaged or too large: {excerpt(str(fault))}") from None


def _chosen(book: CalamineWorkbook, name: str | None) -> CalamineSheet:
    known = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
    names = [each.name for each in known]
    if name is None:
        visible = (each.name for each in known if each.visible == SheetVisibleEnum.Visible)
        filled = [sheet for each in visible if (sheet := _sheet(book, each)).height]
        if len(filled) > 1:
            help = f"add sheet=, with {listing((excerpt(sheet.name) for sheet in filled), last='or')}"
            raise Fault("it is not clear which sheet to read", help)
        return filled[0] if filled else _sheet(book, names[0])
    if (place := matcher(names)(name)) is None:
        help = did_you_mean(name, names) or f"the sheets are {listing(map(excerpt, names))}"
        raise Fault(f"there is no sheet {name}", help)
    return _sheet(book, names[place])


def _sheet(book: CalamineWorkbook, name: str) -> CalamineSheet:
    progress("reading a workbook")
    try:
        return book.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:  # in OpenDocument
        return book.get_sheet_by_name(name, load_merged_cells=False)


def _require_values(archive: ZipFile, place: int) -> None:
    """A program that writes formulas cannot work them out, and calamine would read each as an empty cell."""
    part = f"xl/worksheets/sheet{place + 1}.xml"  # as such programs name it
    if part in archive.namelist() and (found := _NO_VALUE.search(archive.read(part))):
        message = f"the formula in column {found[1].decode()} has never been worked out"
        raise Fault(message, "open the workbook in a spreadsheet program, and save it", int(found[2]))


def _grid(sheet: CalamineSheet, source: str) -> CellGrid:
    if sheet.start is None:
        raise Fault("the sheet holds no data")
    (top, left), height, width = sheet.start, sheet.height, sheet.width
    limits().check("cells", height * width, "this table")
    code_of, codes = numbering(), np.zeros((height, width), dtype=np.int32)
    rows: Sequence[Sequence[object]] = sheet.to_python(preserve_errors=True)
    for row, cells in enumerate(rows):
        codes[row] = [code_of[_text(cell)] for cell in cells]
        progress("reading a workbook", row / height)
    # A label that is merged down a column, as pandas writes an index, stands for each of its rows.
    for (first, column), (last, last_column) in _merged(sheet):
        if column == last_column and first >= top and 0 <= column - left < width and first - top < height:
            codes[first - top : last - top + 1, column - left] = codes[first - top, column - left]
    cells_ = Cells(codes.ravel(), Words(list(code_of)))
    grid = CellGrid(source, cells_, np.full(height, width), lambda row: top + row + 1)
    grid.unit = "row"
    return grid


def _merged(sheet: CalamineSheet) -> Sequence[tuple[tuple[int, int], tuple[int, int]]]:
    try:
        return sheet.merged_cell_ranges
    except (MergedCellsNotSupported, MergedCellsNotLoaded):
        return ()


def _text(cell: object) -> str:
    if isinstance(cell, datetime) and cell.time() == time():
        cell = cell.date()
    return cell.value if isinstance(cell, CellError) else cell_text(cell)
