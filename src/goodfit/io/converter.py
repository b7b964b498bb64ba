"""Columns of text as numbers, dates or labels."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import polars as pl

from goodfit.arrays import Floats
from goodfit.errors import GoodfitError
from goodfit.findings import READ_AS, Finding
from goodfit.io import dates, spelling
from goodfit.io.columns import ColumnKind
from goodfit.io.kinds import kind_of_cells
from goodfit.io.options import ReadOptions, spelt

AS_FRACTIONS = "Percentages in {} were read as fractions."
AS_DAYS = "The times in {} were read as days: one hour is 1/24."
AS_NEGATIVE = "Numbers in {} such as (5) or 5- were read as negative."
DAY_FIRST = "The dates in {} were read with the day first."
_SAMPLE = 1000
# Nothing shows the mark: 1.234 is taken at face value, but 1,234 is still in doubt.
_ASSUMED_POINT = "assumed"
_POINTS = (".", _ASSUMED_POINT)
_MARKS = {".": "point", ",": "comma"}
_ISO_MOMENT = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:[0-5]\d(\.\d+)?$"
_EITHER_MARK = r"^\W*[1-9]\d{0,2}[.,]\d{3}\W*$"
# As a label, each of these may be missing or may be meant: North America, say.
_MAYBE_MISSING = [
    "NA",
    "N/A",
    "n/a",
    "n.a.",
    "#N/A",
    "<NA>",
    "NaN",
    "nan",
    "NaT",
    "NULL",
    "null",
    "\\N",
]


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
        return GoodfitError(
            f"{place}, column {name!r}: {_short(self.cell)!r} {self.problem}".replace(
                "C(column)", f"C({name})"
            )
        )


class Converter:
    """Converts the columns of one file. Polars reads plain cells, and `spelling` the others."""

    def __init__(
        self,
        sample: Sequence[Sequence[str]],
        scan: Callable[[], Iterator[dict[int, pl.Series]]],
        options: ReadOptions,
        separator: str | None,
        quotes_text: bool,
    ) -> None:
        self._sample, self._scan = sample, scan
        self._options, self._separator = options, separator
        self._quotes_text = quotes_text
        # Never revised, so that all batches read a cell alike, and a contradiction is an error.
        self._marks: dict[int, str | None] = {}
        self._orders: dict[int, set[str]] = {}
        self._years: dict[int, set[int]] = defaultdict(set)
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
        plain = self.kind(column) is ColumnKind.NUMBER and self._mark(column)
        sure = plain == "." or (plain in _POINTS and self._separator == ",")
        return pl.Float64 if sure else pl.String

    def values(self, column: int, cells: pl.Series) -> tuple[pl.Series, str]:
        """Return the values, null where missing, and any note on how they were read."""
        if cells.dtype != pl.String:
            return without_codes(cells, self._options.na), ""
        if self.kind(column) is ColumnKind.DATE:
            return self._dates(column, cells)
        whole = cells.cast(pl.Int64, strict=False)
        if whole.null_count() == cells.null_count():
            return without_codes(whole, self._options.na), ""
        if self.kind(column) is ColumnKind.LABEL:
            for cell in cells.filter(cells.str.contains(r"^\(\d+\)$|^\d+-$")).head(1):
                raise BadCell(cell, "is taken for a label, like the others. Write -5 for a number.")
        if self.kind(column) is ColumnKind.TRUTH:
            return _mapped(cells, self._truth, pl.Boolean), ""

        # Finding the mark can take a pass over the file, so it is not asked for without need.
        marked = any(cells.str.contains(mark, literal=True).any() for mark in _MARKS)
        mark = self._mark(column) if marked else "."
        if mark == _ASSUMED_POINT and self._separator != "," and not self._quotes_text:
            # 998 beside 1.012 is how a program that groups thousands with points would write them.
            seen = pl.concat([cells.alias(""), pl.Series(self._sample[column], dtype=pl.String)])
            mark = None if seen.str.contains(r"^\s*-?[1-9]\d\d?\s*$").any() else mark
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

    def likely_mark(self, column: int) -> str:
        shown = self._options.decimal or self._first_mark(self._sample[column][:50])
        return shown or ("," if self._separator == ";" else ".")

    def numbers(self, column: int, cells: pl.Series) -> Floats:
        """Return what numbers there are among the cells, and NaN for all else."""
        mark = self.likely_mark(column)
        found = (cells if mark == "." else cells.str.replace(".", "!", literal=True)).cast(
            pl.Float64, strict=False
        )
        if found.null_count() > cells.null_count():
            odd = (found.is_null() & cells.str.contains(r"^\W*\d")).arg_true()
            plain = _mapped(cells[odd], lambda cell: spelling.plain_number(cell, mark), pl.String)
            found = found.scatter(odd, plain.cast(pl.Float64))
        return np.asarray(found.to_numpy())

    def labels(self, column: int, cells: pl.Series, is_term: bool) -> pl.Series:
        """Labels stay as spelt. But among plain numbers or quoted text, a bare NA is missing."""
        gaps = [cell for cell in set(self._sample[column]) if cell.casefold() in self._missing]
        if not (any(gaps) and spelling.are_printed_numbers(self._first_filled(column))):
            gaps = []
        gaps += self._options.na
        if self._quotes_text:
            cells = cells.replace(spelling.NULL, None).str.replace_all(
                spelling.NULL, "NA", literal=True
            )
        cells = cells.replace(gaps, None) if gaps else cells
        if is_term and not self._quotes_text:
            for cell in cells.filter(cells.is_in(_MAYBE_MISSING)).head(1):
                raise BadCell(
                    cell,
                    f"may be a label or a missing value. To leave such rows out, pass "
                    f"{spelt('na', cell)}; to keep it as a level, write the term as C(column).",
                )
        return cells

    def _first_filled(self, column: int) -> set[str]:
        def filled(cells: Sequence[str]) -> set[str]:
            return {cell for cell in map(str.strip, cells) if cell.casefold() not in self._missing}

        later = (
            filled(
                columns[column]
                .cast(pl.String)
                .drop_nulls()
                .unique(maintain_order=True)[:_SAMPLE]
                .to_list()
            )
            for columns in self._scan()
        )
        return filled(self._sample[column]) or next(filter(None, later), set())

    def _mark(self, column: int) -> str | None:
        if self._options.decimal:
            return self._options.decimal
        if column not in self._marks:
            self._marks[column] = self._settled(*self._shown_mark(column))
        return self._marks[column]

    def _shown_mark(self, column: int) -> tuple[str | None, bool]:
        """Return the mark, and whether the column shows it, rather than others that agree."""
        later = ({i: _telling(cells) for i, cells in each.items()} for each in self._scan())
        first: Mapping[int, Sequence[str]] = dict(enumerate(self._sample))
        for columns in chain([first], later):
            if own := self._first_mark(columns[column]):
                return own, True
            others = {
                self._first_mark(cells)
                for cells in columns.values()
                # Among words, "1,2" is a label and shows nothing.
                if 2 * sum(map(spelling.is_value, filter(None, cells))) > sum(map(bool, cells))
            } - {None}
            if others:
                return others.pop() if len(others) == 1 else None, False
        return None, False

    @staticmethod
    def _first_mark(cells: Sequence[str]) -> str | None:
        return next(filter(None, map(spelling.mark_shown, cells)), None)

    def _settled(self, mark: str | None, own: bool) -> str | None:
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
            if label and cell.casefold() in ("yes", "no"):
                # The usual advice, to read it as missing, would drop one of the two outcomes.
                raise BadCell(
                    cell, "is not a number. Write yes and no as 1 and 0, or as true and false."
                )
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

    def _dates(self, column: int, cells: pl.Series) -> tuple[pl.Series, str]:
        if not self._options.na and len(cells) > _SAMPLE and cells.str.contains(_ISO_MOMENT).all():
            found = cells.str.replace(" ", "T").str.to_datetime(
                "%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False
            )
            if found.null_count() == cells.null_count():
                return found, ""
        texts = cells.drop_nulls().unique(maintain_order=True)
        texts = texts.filter(~texts.str.strip_chars().str.to_lowercase().is_in(list(self._missing)))
        orders = self._order(column) if texts.str.contains(dates.NEEDS_ORDER).any() else {"dmy"}
        how = ""
        if {"dmy", "mdy"} == orders and texts.str.contains(r"^\D*\d+\.").all():
            # Dates written with points put the day first wherever they are in use.
            orders, how = {"dmy"}, DAY_FIRST
        found, *rivals = (dates.moments(texts, order) for order in sorted(orders))
        doubt = f"Say which part comes first: {spelt('dates', min(orders))}, or else "
        doubt += f"{' or '.join(f'--dates {o}' for o in dates.ORDERS if o != min(orders))}."
        for rival in rivals:
            for cell in texts.filter(rival.ne_missing(found)).head(1):
                raise BadCell(cell.strip(), f"could be either of two dates. {doubt}")
        for cell in texts.filter(found.is_null()).head(1):
            if not cell[:4].isdigit() and dates.is_date(cell.strip()):
                raise BadCell(cell.strip(), f"is not a date in {min(orders)} order. {doubt}")
            raise self._unreadable(cell.strip(), "a date")
        short = texts.str.contains(dates.SHORT_YEAR)
        self._years[column].update(found.filter(short).dt.year().unique())
        if short.any() and dates.straddle_the_pivot(self._years[column]):
            raise BadCell(
                texts.filter(short)[found.filter(short).arg_max() or 0].strip(),
                "leaves the century in doubt: read as 1969 to 2068, the column's years would lie "
                "at both ends. Write the years with four digits.",
            )
        found = found if texts.str.contains(":").any() else found.cast(pl.Date)
        return cells.replace_strict(texts, found, default=None, return_dtype=found.dtype), how

    def _order(self, column: int) -> set[str]:
        """Return the orders that the column's cells leave open, or else the other columns'."""
        if self._options.dates:
            return {self._options.dates}
        if column not in self._orders:
            sample = [pl.Series(cells, dtype=pl.String) for cells in self._sample]
            own = chain([sample[column]], (each[column].cast(pl.String) for each in self._scan()))
            orders: set[str] = set()
            for cells in chain(own, sample):
                shown = dates.possible_orders(cells.unique(maintain_order=True))
                orders = orders & shown or orders or shown
                if len(orders) == 1:
                    break
            self._orders[column] = orders or {"dmy"}
        return self._orders[column]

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


def _telling(cells: pl.Series) -> list[str]:
    """Spare a search of a large file the cells that cannot show a decimal mark."""
    if cells.dtype != pl.String:
        return []
    cells = cells.filter(cells.str.contains(r"[.,]\d") & ~cells.str.contains(_EITHER_MARK))
    return [cell.strip() for cell in cells.head(_SAMPLE)]


def _mapped(cells: pl.Series, read: Callable[[str], object], dtype: type[pl.DataType]) -> pl.Series:
    """Read each distinct cell once, in file order so that an error names the first bad one."""
    distinct = cells.drop_nulls().unique(maintain_order=True)
    values = pl.Series([read(cell.strip()) for cell in distinct.to_list()], dtype=dtype)
    return cells.replace_strict(distinct, values, default=None, return_dtype=values.dtype)


def _short(cell: str) -> str:
    return cell if len(cell) <= 60 else cell[:57] + "..."
