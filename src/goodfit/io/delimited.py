"""CSV, TSV and aligned columns."""

import importlib.util
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from goodfit.errors import GoodfitError, counted, quoted
from goodfit.findings import READ_AS
from goodfit.io import alignment, layout, totals
from goodfit.io.blocks import Block, Cells, SplitBlock, Types
from goodfit.io.grid import Grid
from goodfit.io.layout import Row
from goodfit.io.lines import BLOCK, FIRST_BLOCK, LONGEST_LINE, Text
from goodfit.io.options import ALIGNED, ReadOptions, spelt
from goodfit.io.spelling import NULL, is_value

_WIDE_GAPS = "  "  # aligned columns whose cells hold single spaces
_SEPARATORS = (",", "\t", ";", "|", ALIGNED, _WIDE_GAPS)
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.I)
_NOT_A_BARE_WORD = re.compile(r'"[^"]*"|\b(NA|NaN|Inf|TRUE|FALSE)\b|\d[eET]')
_BARE_NA = re.compile(rb"NA(?<![^,;|\t\n ]NA)(?![^,;|\t\r\n ])")
_SHORTEST_FAST_BLOCK = 32 << 10
_ROWS_AT_ONCE = 100_000

# An instance of our own, since the csv module's limit on a field belongs to the whole process.
_SPEC: Any = importlib.util.find_spec("_csv")
_csv = importlib.util.module_from_spec(_SPEC)
_SPEC.loader.exec_module(_csv)
_csv.field_size_limit(LONGEST_LINE)


class DelimitedFile(Grid):
    numbering = "line"
    separator: str

    def __init__(self, text: Text, mentioned: Collection[str], options: ReadOptions) -> None:
        self._text, self.mentioned, name = text, mentioned, text.content.name
        depth = (options.header or 0) + layout.HEADER_ROWS
        head, complete = _head(text, depth)
        self.separator, rows, found = _find_table(head, mentioned, options, depth)
        if found and options.header is None and found.named < min(2, len(mentioned)):
            deeper = _depth_of_names(text, mentioned, rows[found.position].cells)
            if deeper > depth:
                head, complete = _head(text, deeper)
                self.separator, rows, found = _find_table(head, mentioned, options, deeper)
        if found is None:
            if options.header:
                raise GoodfitError(f"Line {options.header} of {name} is empty, so not the header.")
            raise GoodfitError(f"There is no table in {name}: it is empty.")
        lines, notes = head.split("\n", rows[-1].number), list[str]()
        if bare := layout.lacks_header(found, rows, mentioned, options) and _bare_table(
            head, options
        ):
            self.separator, rows, start = bare
            above, header = rows[:start], layout.numbered_header(rows[start:])
            self._first_line = rows[start].number
        else:
            start = found.position + 1
            above, (number, cells) = rows[: start - 1], rows[start - 1]
            header = Row(number, layout.uncommented(cells, mentioned))
            self._first_line = number + 1 + sum(cell.count("\n") for cell in cells)
        below = rows[start : len(rows) if complete else -1]
        first = [row for row in below[:20] if any(map(is_value, row.cells[:50]))]
        if header.number and first:
            cells, notes = _matched_to_rows(header, first, lines, self.separator)
            header = Row(header.number, cells)
        self._header_line, self._most_fields = header.number, len(header.cells)
        counts = Counter(len(row.cells) for row in first or below).most_common(1)
        self._usual_fields = max(layout.filled_width(header.cells), counts[0][0] if counts else 0)
        self.estimated_rows = (
            len(below)
            if complete and len(below) < layout.SAMPLE_ROWS
            else head.count("\n") * max(text.content.estimated_size, len(head)) // len(head)
        )
        body = "\n".join(lines[self._first_line - 1 : -1][: layout.SAMPLE_ROWS])
        self.quotes_text = '"' in body and not re.search(r"[^\W\d]", _NOT_A_BARE_WORD.sub("", body))
        above = [row for row in above if row.number > 1 or not _SEP_LINE.match(head)]
        super().__init__(name, above, header, below, options, complete)
        self.notes += map(READ_AS.found, notes)

    def pieces(self) -> Iterator[list[Row] | Block]:
        pieces = self._pieces()
        if self._text.content.estimated_size <= BLOCK:
            yield from pieces
            return
        # Each is prepared on another thread while the one before it is in use.
        with ThreadPoolExecutor(1) as pool:
            coming = pool.submit(next, pieces, None)
            while (piece := coming.result()) is not None:
                coming = pool.submit(next, pieces, None)
                yield piece

    def _pieces(self) -> Iterator[list[Row] | Block]:
        line, last_heading = 1, max(self.subheadings, default=self._first_line - 1)
        for whole in self._text.blocks():
            waiting = [_BARE_NA.sub(re.escape(NULL).encode(), whole) if self.quotes_text else whole]
            while waiting:
                text = waiting.pop()
                if line > last_heading and (block := self._regular(text, line)):
                    yield block
                    line += block.height + len(block.empty) + len(block.comments)
                elif middle := _cut(text, last_heading - line + 1):
                    waiting += [text[middle:], text[:middle]]
                else:
                    rows = self._split(decoded := self._text.decoded(text, line), line)
                    while some := list(islice(rows, _ROWS_AT_ONCE)):
                        yield some
                    line += decoded.count("\n")

    def _regular(self, text: bytes, line: int) -> Block | None:
        """Return the block for polars to parse, if each line is a row, empty or a comment.

        Polars does not look beyond the columns that it is asked for, so it cannot check this.
        """
        separator, fields = self.separator, self._usual_fields
        if len(text) < _SHORTEST_FAST_BLOCK or ALIGNED in separator or not separator.isascii():
            return None
        if (
            fields > self._most_fields
            or not text.endswith(b"\n")
            or (b'"' in text and b' "' in text)
        ):
            return None
        from goodfit.kernels.fields import sort_lines

        words = totals.WORDS - {label.lower() for label in self.groups}
        found = sort_lines(text, separator, fields, self.starts_with_numbers, words)
        if found is None:
            return None
        kept, empty, comments = found.text, found.empty + line, found.comments + line
        numbers: Any = line
        if kept is not text:
            numbers = (
                np.delete(np.arange(found.lines), np.append(found.empty, found.comments)) + line
            )
        height = found.lines - len(empty) - len(comments)
        ends = kept[-4096:].decode(errors="replace").replace("\r", "")
        last = line + height - 1 if kept is text else int(numbers[-1]) if height else 0
        tail = [row.cells for row in _rows("\n".join(ends.split("\n")[1:][-21:]), separator)]
        if (
            not tail
            or not any(map(is_value, tail[-1]))
            or any(map(totals.label_of, {*tail[-1]} - self.groups))
        ):
            return None

        def split() -> list[Row]:
            return list(self._split(self._text.decoded(text, line), line))

        def frame(types: Types) -> Cells:
            for each in (types, {}):
                schema = {str(i): each.get(i, pl.String) for i in range(fields)}
                options: Any = {"separator": separator, "schema": schema, "columns": sorted(types)}
                with suppress(pl.exceptions.PolarsError):
                    read = pl.read_csv(kept, has_header=False, **options)
                    if read.height == height:
                        return {i: read[str(i)] for i in types}
            rows = [r for r in split() if any(r.cells) and not self.is_comment(r)]
            self.check_fields(rows)
            return SplitBlock(rows).read(types, [])[0]

        rows = [Row(last - i, cells) for i, cells in enumerate(reversed(tail))][::-1]
        end = max(last, int(comments.max(initial=0)))
        others = empty.tolist(), comments.tolist(), found.first_comment
        return Block(numbers, height, frame, split, rows, found.has_word, *others, end)

    def _split(self, text: str, line: int) -> Iterator[Row]:
        if line < self._first_line:
            parts = text.split("\n", self._first_line - line)
            text = parts[-1] if len(parts) > self._first_line - line else ""
            line = self._first_line
        return _rows(text, self.separator, line, strict_in=self.name)

    def check_fields(self, rows: list[Row]) -> None:
        least, most, usual = len(self.names), self._most_fields, self._usual_fields
        for number, cells in rows:
            # Where rows end in a separator, a short one has lost a cell, not just that separator.
            short = len(cells) < least or (len(cells) < usual and not cells[-1])
            if short and self.options.totals != "keep" and totals.says_total(cells[0]):
                cells += [""] * (usual - len(cells))
            elif short or (len(cells) > most and any(cells[most:])):
                table = (
                    f"the header on line {self._header_line}" if self._header_line else "the table"
                )
                raise GoodfitError(
                    f"Line {number} of {self.name} has {counted(len(cells), 'field')}, but {table} "
                    f"has {most}: {quoted(self.names, 6)}. Correct the line, quoting any cell that "
                    f"holds the separator. If the table was misjudged, pass "
                    f"{spelt('separator', 'CHAR')} or {spelt('header', 'LINE')}."
                )


def _cut(block: bytes, headings: int) -> int:
    """Return where to part a long block, so that odd lines do not send the rest the slow way.

    That is below its lines of headings, or else in the middle; 0 if it is not between two rows.
    """
    place = block.rfind(b"\n", 0, len(block) // 2) + 1
    if place <= _SHORTEST_FAST_BLOCK:
        return 0
    if headings > 0:
        place = min(place, sum(len(line) + 1 for line in block.split(b"\n", headings)[:-1]))
    return 0 if block.count(b'"', 0, place) % 2 else place


def _head(text: Text, lines: int) -> tuple[str, bool]:
    """Return enough text to find the header in, or all of a short table, and whether it is all."""
    head = ""
    for block in text.blocks():
        head += text.decoded(block, head.count("\n") + 1)
        seen = head.count("\n")
        long = seen * text.content.estimated_size > (lines + layout.SAMPLE_ROWS) * len(head)
        if len(block) >= FIRST_BLOCK - 3 and ((long and seen > lines) or len(head) > BLOCK):
            return head, False
    return head, True


def _depth_of_names(text: Text, mentioned: Collection[str], header: list[str]) -> int:
    """Return how many lines to search for a header that has a name which this one lacks."""
    lacking = {name.lower() for name in mentioned} - {cell.lower() for cell in header}
    head = _head(text, BLOCK)[0].lower()
    names = "|".join(map(re.escape, lacking))
    hits = list(islice(re.finditer(rf"(?<![\w.])({names})(?!\w)", head), 20)) if lacking else []
    return head.count("\n", 0, hits[-1].start()) + 10 if hits else 0


def _separators(head: str, options: ReadOptions) -> list[str]:
    declared = _SEP_LINE.match(head)
    given = options.separator or (declared[1] if declared else None)
    if given in (None, '"', "\0"):
        return [each for each in _SEPARATORS if each == "," or each in head]
    return [ALIGNED, _WIDE_GAPS] if given == ALIGNED else [str(given)]


def _first_rows(head: str, separator: str, count: int) -> list[Row]:
    filled = (row for row in _rows(head, separator) if any(row.cells))
    return list(islice(filled, min(count, len(head))))


def _find_table(
    head: str, mentioned: Collection[str], options: ReadOptions, depth: int
) -> tuple[str, list[Row], layout.Header | None]:
    """Return the separator that gives the best header, the first rows and that header."""

    def merit(separator: str) -> tuple[int, ...]:
        rows = _first_rows(head, separator, depth)
        header = layout.find_header(rows, mentioned, options.header)
        if header is None:
            return ()
        widths = [len(row.cells) for row in rows[header.position :]]
        agreeing = round(10 * widths.count(widths[0]) / len(widths)) if widths[0] > 1 else 0
        return (*header[:4], agreeing, ALIGNED not in separator, header.filled)

    separators = _separators(head, options)
    separator = max(separators, key=merit) if len(separators) > 1 else separators[0]
    rows = _first_rows(head, separator, depth + layout.SAMPLE_ROWS + 2)
    return separator, rows, layout.find_header(rows[: depth + 5], mentioned, options.header)


def _bare_table(head: str, options: ReadOptions) -> tuple[str, list[Row], int] | None:
    """Return the separator that leaves most cells as values, the rows, and where they start."""

    def merit(separator: str) -> tuple[float, bool, int]:
        rows = _first_rows(head, separator, 2 * layout.SAMPLE_ROWS)
        some = (cells[:50] for _, cells in rows[::-1][:: len(rows) // 50 + 1] + rows[-5:])
        shares = (sum(map(is_value, cells)) / (sum(map(bool, cells)) or 1) for cells in some)
        return sum(share**2 for share in shares if share > 0.15), separator != ",", -len(separator)

    separator = max(_separators(head, options), key=merit)
    rows = _first_rows(head, separator, 2 * layout.SAMPLE_ROWS)
    start = layout.first_observation(rows)
    return None if start is None else (separator, rows, start)


def _matched_to_rows(
    header: Row, below: list[Row], lines: list[str], separator: str
) -> tuple[list[str], list[str]]:
    """Return a name for each of the rows' fields, and notes on any that had to be worked out."""
    names, rows = header.cells, [cells for _, cells in below]
    width, spaced = len(rows[0]), ALIGNED in separator
    alike = all(len(cells) == width for cells in rows)
    line, *body = (lines[row.number - 1] for row in (header, *below))
    if spaced and alike and (aligned := alignment.names(line, body, width, len(separator))):
        return aligned, []
    if (spaced or separator == "\t") and len(names) == width + 1 and names[0][-1:] in "#%:":
        return names[bool(names[0]) :], []
    if alike and not spaced and 1 < width < layout.filled_width(names) and len(rows) > 1:
        return names[:width], [f"No row has a field for {quoted(names[width:])}, the last names."]
    if len(rows) < 2 or not alike or width != len(names) + 1 or not all(c[-1] for c in rows):
        return names, []
    firsts = [cells[0] for cells in rows]
    counting = any(firsts[:5] == [str(start + i) for i in range(len(rows[:5]))] for start in (0, 1))
    # Between spaces, an unquoted word too many is more likely half of a label.
    whole = separator == "\t" or '"' in body[0]
    named = whole and len(set(firsts)) == len(firsts) and not any(map(is_value, firsts))
    if (spaced or separator == "\t") and (counting or named):
        note = "The header names all fields but the first, which was taken for row names."
        return ["", *names], [note]
    return names, []


def _rows(text: str, separator: str, line: int = 1, strict_in: str | None = None) -> Iterator[Row]:
    """Split text into rows. Bad quoting is an error if `strict_in` names the file."""
    lines: Iterator[str] = io.StringIO(text)
    if separator == ALIGNED:
        lines = (each.replace("\t", " ").strip() + "\n" for each in lines)
    elif separator == _WIDE_GAPS:
        lines = (re.sub(r"[ \t]{2,}", "\t", each.strip()) + "\n" for each in lines)
    delimiter = "\t" if separator == _WIDE_GAPS else separator
    reader = _csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(strict_in))
    number = line
    try:
        for cells in reader:
            yield Row(number, list(map(str.strip, cells)))
            number = line + reader.line_num
    except _csv.Error:
        if strict_in:
            raise GoodfitError(
                f"Line {number} of {strict_in} has a quote that is not closed at the end of its "
                'cell. Close it, and write a quote inside a quoted cell as "".'
            ) from None
