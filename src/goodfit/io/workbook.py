"""Excel and OpenDocument workbooks."""

import re
import zipfile
from collections.abc import Collection, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from typing import Any, cast

import numpy as np
from python_calamine import (
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from goodfit.errors import GoodfitError, counted, listed, quoted, unknown
from goodfit.findings import READ_AS, ROWS_SKIPPED
from goodfit.io import layout
from goodfit.io.base import Batch
from goodfit.io.content import Content
from goodfit.io.grid import Grid
from goodfit.io.layout import Row
from goodfit.io.options import ReadOptions, spelt
from goodfit.io.sheets import Markup, markup_of
from goodfit.io.spelling import Stored

_MOST_UNPACKED = 2 << 30
_DURATION = re.compile(r"(-?)P(?=.*T\d)(?:(\d+)D)?T(?:(\d+)H)?(?:(\d+)M)?(?:([\d.]+)S)?")  # in ODS


class Sheet(Grid):
    def __init__(self, content: Content, mentioned: Collection[str], options: ReadOptions) -> None:
        sheets, self.mentioned = _read_sheets(content, options.sheet), mentioned
        headers = {
            title: found
            for title, (rows, _) in sheets.items()
            if (found := layout.find_header(rows, mentioned, options.header))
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
        (rows, self._markup), position = sheets[title], headers[title].position
        bare = layout.lacks_header(headers[title], rows, mentioned, options)
        if bare and (start := layout.first_observation(rows[: layout.SAMPLE_ROWS])) is not None:
            above, header, self._rows = (
                rows[:start],
                layout.numbered_header(rows[start:]),
                rows[start:],
            )
        else:
            above, self._rows = rows[:position], rows[position + 1 :]
            header = Row(rows[position].number, layout.uncommented(rows[position].cells, mentioned))
        self.estimated_rows = len(self._rows)
        super().__init__(
            f"sheet {title!r} in {content.name}", above, header, self._rows, options, True
        )
        if others := [each for each in headers if each != title]:
            message = f"Read sheet {title!r}, and skipped {quoted(others)}."
            advice = f"To read another, pass {spelt('sheet', others[0])}."
            self.notes.append(ROWS_SKIPPED.found(message, advice=advice, sheet=title))
        if hidden := [row.number for row in self._rows if row.number in self._markup.hidden]:
            message = f"The table has {counted(len(hidden), 'hidden or filtered row')}"
            message += f" ({listed(hidden, 5)}), read like the others."
            self.notes.append(READ_AS.found(message, advice="To leave a row out, delete it."))

    def pieces(self) -> Iterator[list[Row]]:
        yield self._rows

    def batches(self, values: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        used = {self.column(name) for name in (*values, *labels)}
        unknowns = sorted(cell for cell in self._markup.uncalculated if cell[1] in used)
        for batch in super().batches(values, labels):
            for place in np.flatnonzero(np.isin([row for row, _ in unknowns], batch.numbers)):
                raise GoodfitError(
                    f"{self.place(*unknowns[place])} holds a formula that has never been "
                    "calculated. Open the workbook in a spreadsheet, recalculate it and save it."
                )
            yield batch

    def place(self, number: int, column: int) -> str:
        letters = ""
        while column >= 0:
            letters, column = chr(ord("A") + column % 26) + letters, column // 26 - 1
        return f"Cell {letters}{number} of {self.name}"


def _read_sheets(content: Content, wanted: str | int | None) -> dict[str, tuple[list[Row], Markup]]:
    """Return the filled rows of the wanted sheet, or else of every visible one."""
    with content.open() as stream:
        try:
            zipped = stream.read(2) == b"PK"
            archive = _checked(zipfile.ZipFile(stream), content.name) if zipped else None
            stream.seek(0)
            book, sheets = CalamineWorkbook.from_filelike(stream), {}
            for title in _titles(book, wanted):
                markup = markup_of(archive, title) if archive else Markup()
                if markup.stray:
                    raise GoodfitError(
                        f"Cell {markup.stray} of sheet {title!r} in {content.name} is so far from "
                        "the others that the sheet would not fit in memory. Delete that cell."
                    )
                sheets[title] = _filled_rows(book, title, markup), markup
            return sheets
        except (GoodfitError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is not an Exception
            raise content.damaged("a workbook", error) from None


def _checked(archive: zipfile.ZipFile, name: str) -> zipfile.ZipFile:
    if not {"[Content_Types].xml", "content.xml"} & set(archive.namelist()):
        raise GoodfitError(f"{name} is a zip archive, not a workbook. Unpack it first.")
    if (size := sum(member.file_size for member in archive.infolist())) > _MOST_UNPACKED:
        raise GoodfitError(
            f"{name} would unpack to {size / 2**30:,.1f} GB, and the limit for a workbook is "
            "2 GB. Save the table as CSV or Parquet, which can be of any size."
        )
    # A part that is larger than it declares fails its checksum here, in bounded memory.
    if broken := archive.testzip():
        raise zipfile.BadZipFile(f"bad checksum in {broken}")
    return archive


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


def _filled_rows(book: CalamineWorkbook, title: str, markup: Markup) -> list[Row]:
    try:
        sheet = book.get_sheet_by_name(title, load_merged_cells=True)
        merged = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        sheet, merged = book.get_sheet_by_name(title, load_merged_cells=False), []
    stored = cast(list[list[Any]], sheet.to_python(skip_empty_area=False, preserve_errors=True))
    columns = (_with_durations(column, markup.first_year) for column in zip(*stored, strict=True))
    cells = [list(map(_as_text, row)) for row in zip(*columns, strict=True)]
    # A formula without a value is no cell at all to calamine.
    height = max([len(cells), *(row for row, _ in markup.uncalculated)])
    width = max(
        [*map(len, cells[:1]), *(column + 1 for _, column in markup.uncalculated)], default=0
    )
    cells = [row + [""] * (width - len(row)) for row in cells + [[]] * (height - len(cells))]
    for number, column in markup.uncalculated:
        cells[number - 1][column] = "NaN"
    # A dose or a group merged down over its replicates belongs to each of them.
    for (top, left), (bottom, _) in merged:
        for row in cells[top + 1 : bottom + 1]:
            if left < len(row) and any(row):
                row[left] = cells[top][left]
    return [Row(number, row) for number, row in enumerate(cells, 1) if any(row)]


def _with_durations(column: Sequence[Any], first_year: int) -> Sequence[Any]:
    """A duration of a day or more, formatted as h:mm, comes as one of the earliest dates."""
    years = {cell.year for cell in column if isinstance(cell, date)}
    if not years or max(years) > first_year or min(years) < first_year - 1:
        return column

    def elapsed(day: date) -> timedelta:
        moment = day if isinstance(day, datetime) else datetime.combine(day, time())
        # Excel counts a 29 February 1900.
        start = datetime(1899, 12, 31 - (moment >= datetime(1900, 3, 1)))
        return moment - (start if first_year == 1900 else datetime(1904, 1, 1))

    return [elapsed(cell) if isinstance(cell, date) else cell for cell in column]


def _as_text(cell: object) -> str:
    if isinstance(cell, str) and (parts := _DURATION.fullmatch(cell)):
        days, hours, minutes, seconds = map(float, parts.groups("0")[1:])
        cell = timedelta(days, seconds, 0, 0, minutes, hours) * (-1 if parts[1] else 1)
    if isinstance(cell, float):
        return str(int(cell)) if cell.is_integer() and abs(cell) < 2**63 else Stored(cell)
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(abs(cell).total_seconds(), 60)
        sign = "-" * (cell < timedelta(0))
        return f"{sign}{minutes // 60:.0f}:{minutes % 60:02.0f}:{seconds:09.6f}"
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
