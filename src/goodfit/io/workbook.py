"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator
from datetime import timedelta
from itertools import pairwise
from typing import BinaryIO, cast

from python_calamine import (
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from goodfit.errors import GoodfitError, quoted, unknown
from goodfit.findings import ROWS_SKIPPED
from goodfit.io import layout
from goodfit.io.content import Content
from goodfit.io.grid import Grid
from goodfit.io.layout import Row
from goodfit.io.options import ReadOptions, spelt
from goodfit.io.spelling import Stored

_MOST_UNPACKED = 2 << 30
_BYTES_PER_CELL = 32  # calamine holds every cell between a sheet's corners, empty or not
_CORNER = re.compile(rb'<dimension ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


class Sheet(Grid):
    def __init__(self, content: Content, mentioned: Collection[str], options: ReadOptions) -> None:
        sheets = _read_sheets(content, options.sheet)
        headers = {
            title: header
            for title, rows in sheets.items()
            if (header := layout.find_header(rows, mentioned, options.header))
        }
        if not headers:
            empty = f"row {options.header}" if options.header else "it"
            raise GoodfitError(f"There is no table in {content.name}: {empty} is empty.")
        title = max(headers, key=lambda each: headers[each][:2])
        rivals = [each for each in headers if headers[each][:2] == headers[title][:2]]
        if len(rivals) > 1:
            raise GoodfitError(
                f"Sheets {quoted(rivals)} of {content.name} could each be the one meant. "
                f"Choose one, such as {spelt('sheet', title)}."
            )
        rows, position = sheets[title], headers[title].position
        self._rows = rows[position + 1 :]
        self.estimated_rows = len(self._rows)
        name = f"sheet {title!r} in {content.name}"
        if headers[title].rival is not None:
            raise layout.two_tables(rows, headers[title], "Rows", name)
        names = layout.uncommented(rows[position].cells, mentioned)
        super().__init__(name, rows[:position], names, self._rows, options, True)
        if others := [each for each in headers if each != title]:
            message = f"Read sheet {title!r}, and skipped {quoted(others)}."
            advice = f"To read another, pass {spelt('sheet', others[0])}."
            self.notes.append(ROWS_SKIPPED.found(message, advice=advice, sheet=title))

    def pieces(self) -> Iterator[list[Row]]:
        numbers = (row.number for row in self._rows)
        yield [Row(gap, []) for a, b in pairwise(numbers) for gap in range(a + 1, b)]
        yield self._rows

    def place(self, number: int, column: int) -> str:
        letters = ""
        while column >= 0:
            letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
        return f"Cell {letters}{number} of {self.name}"


def _read_sheets(content: Content, wanted: str | int | None) -> dict[str, list[Row]]:
    """Return the filled rows of the wanted sheet, or else of every visible one."""
    with content.open() as stream:
        try:
            _check_size(stream, content.name)
            stream.seek(0)
            book = CalamineWorkbook.from_filelike(stream)
            titles = _titles(book, wanted)
            return {title: _filled_rows(book, title) for title in titles}
        except (GoodfitError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is not an Exception
            raise content.damaged("a workbook", error) from None


def _check_size(stream: BinaryIO, name: str) -> None:
    if stream.read(2) != b"PK":
        return
    with zipfile.ZipFile(stream) as archive:
        if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
            raise GoodfitError(f"{name} is a zip archive, not a workbook. Unpack it first.")
        size = sum(member.file_size for member in archive.infolist())
        for member in archive.infolist():
            with archive.open(member) as part:
                if corner := _CORNER.search(part.read(4096)):
                    width = sum((c - ord("@")) * 26**i for i, c in enumerate(corner[1][::-1]))
                    size = max(size, width * int(corner[2]) * _BYTES_PER_CELL)
        if size > _MOST_UNPACKED:
            raise GoodfitError(
                f"{name} would unpack to {size / 2**30:,.1f} GB, and the limit for a workbook is "
                "2 GB. Save the table as CSV or Parquet, which can be of any size."
            )
        # A part that is larger than it declares fails its checksum here, in bounded memory.
        if broken := archive.testzip():
            raise zipfile.BadZipFile(f"bad checksum in {broken}")


def _titles(book: CalamineWorkbook, wanted: str | int | None) -> list[str]:
    titles = book.sheet_names
    if wanted is None:
        return [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    by_position = {str(position): title for position, title in enumerate(titles, 1)}
    by_name = {title.strip().casefold(): title for title in titles}
    known = by_name | by_position if isinstance(wanted, int) else by_position | by_name
    if title := known.get(str(wanted).strip().casefold()):
        return [title]
    raise unknown("sheet", str(wanted), titles)


def _filled_rows(book: CalamineWorkbook, title: str) -> list[Row]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    stored = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    cells = [[_as_text(cell) for cell in row] for row in cast(list[list[object]], stored)]
    # A dose or a group merged down over its replicates belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = cells[top][left]
    return [Row(number, row) for number, row in enumerate(cells, 1) if any(row)]


def _as_text(cell: object) -> str:
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else Stored(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" * (cell < timedelta(0))
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
