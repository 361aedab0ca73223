"""What a script says of its data."""

from pathlib import Path
from typing import NamedTuple

from mcl.formats.files import extension

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


class File(NamedTuple):
    """A file that holds a table or a chain. Like a Table, it has a `source` and a `unit` for messages."""

    path: Path
    encoding: str | None = None
    sheet: str | None = None

    @property
    def is_workbook(self) -> bool:
        return extension(self.path) in _WORKBOOKS

    @property
    def source(self) -> str:
        return self.path.name

    @property
    def unit(self) -> str:
        return "row" if self.is_workbook else "line"


class LinkOptions(NamedTuple):
    """What a script says of a table of links. None leaves it to the table."""

    ends: tuple[str, ...] | None = None  # the columns of the source and the target
    weight: str | bool | None = None  # its column; true for the third, and false for none
    ignore_case: bool | None = None
