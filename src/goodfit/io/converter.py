"""Columns of text as numbers, dates or labels."""

import math
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, time

import polars as pl

from goodfit.errors import GoodfitError
from goodfit.findings import READ_AS, Finding
from goodfit.io import spelling
from goodfit.io.columns import ColumnKind
from goodfit.io.conventions import DATES, DECIMAL, Conventions
from goodfit.io.kinds import kind_of_cells
from goodfit.io.options import ReadOptions, spelt

AS_FRACTIONS = "Percentages in {} were read as fractions."
AS_DAYS = "The times in {} were read as days: one hour is 1/24."
AS_NEGATIVE = "Numbers in {} such as (5) or 5- were read as negative."
_SAMPLE = 1000
# Nothing shows the mark: 1.234 is taken at face value, but 1,234 is still in doubt.
_ASSUMED_POINT = "assumed"
_POINTS = (".", _ASSUMED_POINT)
_MARKS = {".": "point", ",": "comma"}
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d+)?$"


class BadCell(Exception):
    """A cell cannot be converted. The table, which knows where it is, words the error."""

    def __init__(self, cell: str, problem: str) -> None:
        self.cell, self.problem = cell, problem

    def index_in(self, cells: pl.Series) -> int:
        return next(i for i, cell in enumerate(cells) if cell and cell.strip() == self.cell)

    def at(self, place: str, name: str) -> GoodfitError:
        if self.cell.casefold() == name.casefold():
            return GoodfitError(
                f"{place} repeats the header. If the rows below it continue the table, remove "
                "that line; if they are another table, give it a file or a sheet of its own."
            )
        return GoodfitError(f"{place}, column {name!r}: {_short(self.cell)!r} {self.problem}")


class Converter:
    """Converts the columns of one file. Polars reads plain cells, and `spelling` the others."""

    def __init__(
        self,
        sample: Sequence[Sequence[str]],
        scan: Callable[[], Iterator[dict[int, pl.Series]]],
        options: ReadOptions,
        separator: str | None = None,
    ) -> None:
        self._sample, self._scan = sample, scan
        self._options, self._separator = options, separator
        self._conventions = Conventions(sample, scan)
        self._missing = spelling.MISSING | {word.casefold() for word in options.na}
        self._kinds: dict[int, ColumnKind] = {}

    def kind(self, column: int) -> ColumnKind:
        if column not in self._kinds:
            self._kinds[column] = kind_of_cells(self._first_filled(column))
        return self._kinds[column]

    def plain_type(self, column: int) -> type[pl.DataType]:
        """Return the type that polars may try to parse the column as, unaided."""
        if self._separator is None:
            return pl.String
        cells = [cell for cell in self._sample[column] if cell]
        if all(cell.lstrip("-").isdigit() for cell in cells):
            return pl.Int64
        return self.fraction_type(column)

    def fraction_type(self, column: int) -> type[pl.DataType]:
        """Return that type for a column that is known to hold more than whole numbers."""
        plain = self.kind(column) is ColumnKind.NUMBER and self._mark(column) in _POINTS
        return pl.Float64 if plain else pl.String

    def values(self, column: int, cells: pl.Series) -> tuple[pl.Series, str]:
        """Return the values, null where missing, and any note on how they were read."""
        if cells.dtype != pl.String:
            return without_codes(cells, self._options.na), ""
        if self.kind(column) is ColumnKind.DATE:
            return self._dates(column, cells), ""
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return without_codes(whole, self._options.na), ""
        if self.kind(column) is ColumnKind.TRUTH:
            return _mapped(cells, self._truth, pl.Boolean), ""

        # Finding the mark can take a pass over the file, so it is not asked for without need.
        marked = any(cells.str.contains(mark, literal=True).any() for mark in _MARKS)
        mark = self._mark(column) if marked else "."
        plain = cells
        if mark not in _POINTS:
            # Spoiling the marks that polars would misread sends those cells the careful way.
            plain = cells.str.replace_many([".", ","], ["!", "." if mark else "!"])
        numbers = plain.cast(pl.Float64, strict=False)
        how = ""
        if numbers.null_count() > cells.null_count():
            odd = (numbers.is_null() & cells.is_not_null()).arg_true()
            mended = _mapped(cells[odd], lambda cell: self._number(column, cell, mark), pl.String)
            plain = plain.clone().scatter(odd, mended)
            numbers = plain.cast(pl.Float64)
            how = _common_form(cells, without_codes(numbers, self._options.na), odd)
        numbers = without_codes(numbers, self._options.na)
        if all(value is None or value.is_integer() for value in numbers.head(_SAMPLE).to_list()):
            whole = without_codes(plain.cast(pl.Int64, strict=False), self._options.na)
            if whole.null_count() == numbers.null_count():
                return whole, how
        return numbers, how

    def labels(self, column: int, cells: pl.Series) -> pl.Series:
        """Labels stay as spelt. But among plain numbers, as R writes them, NA is missing."""
        gaps = [cell for cell in set(self._sample[column]) if cell.casefold() in self._missing]
        if not (any(gaps) and spelling.are_printed_numbers(self._first_filled(column))):
            gaps = []
        gaps += self._options.na
        return cells.replace(gaps, None) if gaps else cells

    def _first_filled(self, column: int) -> set[str]:
        def filled(cells: Sequence[str]) -> set[str]:
            return {cell for cell in map(str.strip, cells) if cell.casefold() not in self._missing}

        later = (
            filled(columns[column].drop_nulls().unique(maintain_order=True)[:_SAMPLE].to_list())
            for columns in self._scan()
        )
        return filled(self._sample[column]) or next(filter(None, later), set())

    def _mark(self, column: int) -> str | None:
        if self._options.decimal:
            return self._options.decimal
        mark, own = self._conventions.answer(DECIMAL, column)
        if own:
            return mark
        # The separator speaks for a mark too, and doubt remains if other columns contradict it.
        if (mark, self._separator) == (".", ";") or (mark is None and self._point_is_safe()):
            return _ASSUMED_POINT
        return None if (mark, self._separator) == (",", ",") else mark

    def _point_is_safe(self) -> bool:
        """Whether 1.234 may be taken at face value: nothing in the file suggests otherwise."""
        commas = (cell for cells in self._sample for cell in cells if "," in cell)
        return self._separator != ";" and not any(map(spelling.is_number, commas))

    def _number(self, column: int, cell: str, mark: str | None) -> str | None:
        if cell.casefold() in self._missing:
            return None
        point, comma = (spelling.plain_number(cell, each) for each in ".,")
        if not (point or comma):
            label = self.kind(column) is ColumnKind.LABEL
            raise self._unreadable(
                cell, "a number: the column holds labels" if label else "a number"
            )
        if mark == _ASSUMED_POINT:
            mark = None if point and "," in cell else "."
        if point == comma or (mark == "." and point) or (mark == "," and comma):
            return comma if mark == "," else point
        if mark:
            raise BadCell(
                cell,
                f"does not fit the decimal {_MARKS[mark]} that the column is read with. Correct "
                f"the cell, or pass {spelt('decimal', '.' if point else ',')}.",
            )
        if not (point and comma):
            return point or comma
        raise BadCell(
            cell,
            f"could be {point} or {comma}, and nothing in the file settles it. Name the decimal "
            f"mark: {spelt('decimal', '.')} or {spelt('decimal', ',')}.",
        )

    def _truth(self, cell: str) -> bool | None:
        if cell.lower() not in spelling.TRUTH and cell.casefold() not in self._missing:
            raise self._unreadable(cell, "true or false")
        return spelling.TRUTH.get(cell.lower())

    def _dates(self, column: int, cells: pl.Series) -> pl.Series:
        if not self._options.na and len(cells) > _SAMPLE and cells.str.contains(_ISO_MOMENT).all():
            moments = cells.str.replace(" ", "T").str.to_datetime(
                "%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False
            )
            if moments.null_count() == cells.null_count():
                return moments
        moments = _mapped(cells, lambda cell: self._moment(column, cell), pl.Datetime)
        return moments if cells.str.contains(":").any() else moments.cast(pl.Date)

    def _moment(self, column: int, cell: str) -> datetime | None:
        if cell.casefold() in self._missing:
            return None
        readings = {order: spelling.moment(cell, order) for order in ("dmy", "mdy")}
        found: date | None = readings["dmy"]
        if found != readings["mdy"]:
            order = self._options.dates or self._conventions.answer(DATES, column)[0]
            # Dates written with points put the day first wherever they are in use.
            order = order or ("dmy" if "." in cell[:3] else None)
            found = readings[order] if order else None
            if not found:
                problem = (
                    f"is not a date in {order} order" if order else "could be either of two dates"
                )
                raise BadCell(
                    cell,
                    f"{problem}. Say whether the day or the month comes first: "
                    f"{spelt('dates', 'dmy')} or {spelt('dates', 'mdy')}.",
                )
        if not found:
            raise self._unreadable(cell, "a date")
        return found if isinstance(found, datetime) else datetime.combine(found, time())

    def _unreadable(self, cell: str, expected: str) -> BadCell:
        mend = spelt("na", _short(cell))
        return BadCell(cell, f"is not {expected}. Correct it or, if it means missing, pass {mend}.")


def _common_form(cells: pl.Series, numbers: pl.Series, odd: pl.Series) -> str:
    """Beside percentages a bare 30, and beside times a bare 5, could be in either of two units."""
    forms = (AS_FRACTIONS, "[%％]", "a percentage", 1), (AS_DAYS, ":", "a time", 0)
    signed = cells[odd]  # a cell that polars could read has none of these signs
    for how, sign, form, largest_bare in forms:
        if (signed.str.contains(sign) & numbers[odd].is_not_null()).any():
            bare = ~cells.str.contains(sign) & (numbers.abs() > largest_bare)
            for cell in cells.filter(bare).head(1):
                raise BadCell(cell.strip(), f"is not {form}, as other cells are. Write all alike.")
            return how
    return AS_NEGATIVE if signed.str.contains(r"\d\W*[-)]\s*$").any() else ""


def without_codes(numbers: pl.Series, na: Sequence[str]) -> pl.Series:
    """Turn NaN, and numbers that the user named as codes for missing, into null."""
    if numbers.dtype.is_float() and math.isnan(numbers.sum()):
        numbers = numbers.fill_nan(None)
    for word in na if numbers.dtype.is_numeric() else ():
        if code := spelling.plain_number(word, ".") or spelling.plain_number(word, ","):
            numbers = numbers.set(numbers == float(code), None)
    return numbers


def read_as(name: str, how: str, said: set[str]) -> list[Finding]:
    """Return the note on how a column was read, unless that has been `said` already."""
    if not how or name in said:
        return []
    said.add(name)
    return [READ_AS.found(how.format(repr(name)), column=name)]


def as_labels(cells: pl.Series) -> pl.Series:
    """Drop the differences that cannot be seen: outer spaces, and how accents are stored."""
    label = pl.first().str.strip_chars().str.normalize("NFC")
    return cells.to_frame().select(pl.when(label != "").then(label)).to_series()


def _mapped(cells: pl.Series, read: Callable[[str], object], dtype: type[pl.DataType]) -> pl.Series:
    """Read each distinct cell once, in file order so that an error names the first bad one."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    values = pl.Series([read(cell.strip()) for cell in distinct.to_list()], dtype=dtype)
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def _short(cell: str) -> str:
    return cell if len(cell) <= 60 else cell[:57] + "..."
