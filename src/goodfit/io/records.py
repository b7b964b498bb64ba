"""JSON documents and JSON Lines."""

import json
import re
from collections.abc import Iterator
from functools import partial

import polars as pl

from goodfit.errors import GoodfitError
from goodfit.io.blocks import Block, Cells, Types
from goodfit.io.grid import Grid
from goodfit.io.layout import SAMPLE_ROWS, Row
from goodfit.io.lines import Text
from goodfit.io.options import ReadOptions
from goodfit.io.spelling import Stored

# A fence or a comment above JSON is let through, for the parser to name as the fault.
JSON_START = re.compile(r'((?:```|//).*\s*)?(?:\[\s*(\{|\]\s*$|\[)|\{\s*["}])')
_LINES = re.compile(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_CONSTANTS = re.compile(r'("(?:\\.|[^"\\])*")|NaN|-?Infinity')  # as Python writes them


def _columns(frame: pl.DataFrame, types: Types) -> Cells:
    columns = {i: frame.to_series(i).alias("") for i in types}
    return {i: c if c.dtype.is_numeric() else c.cast(pl.String) for i, c in columns.items()}


class Records(Grid):
    typed = quotes_text = True

    def __init__(self, text: Text, options: ReadOptions) -> None:
        self._text, self.name = text, text.content.name
        self._document = None if _LINES.match(text.start) else self._parsed(text.whole(), 1, False)
        # A key may first appear in the last record, so the names take a pass of their own.
        shapes = [(frame.columns, frame.height) for frame in self._frames()]
        self._keys = list(dict.fromkeys(key for keys, _ in shapes for key in keys if key.strip()))
        self.estimated_rows = sum(height for _, height in shapes)
        if not self._keys:
            raise GoodfitError(f"There is no table in {self.name}: it has no records.")
        first = [
            Row(0, [Stored(c) if type(c) is float else "" if c is None else str(c) for c in cells])
            for cells in self._widened(next(self._frames())).head(SAMPLE_ROWS).rows()
        ]
        header = Row(0, [key.strip() for key in self._keys])
        super().__init__(self.name, [], header, first, options, complete=False)

    def pieces(self) -> Iterator[Block]:
        first = 1
        for frame in self._frames():
            yield Block(first, frame.height, partial(_columns, self._widened(frame)))
            first += frame.height

    def _widened(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Return a column for every key. A list or an object is a word, refused as a number."""
        nulls = pl.Series([None] * frame.height, dtype=pl.String)
        flat = {c.name: nulls.fill_null("[...]") if c.dtype.is_nested() else c for c in frame}
        return pl.DataFrame({key: flat.get(key, nulls) for key in self._keys})

    def _frames(self) -> Iterator[pl.DataFrame]:
        if self._document is not None:
            yield self._document
            return
        line = 1
        for block in self._text.blocks():
            if (text := self._text.decoded(block, line)).strip():
                yield self._parsed(text, line, True)
            line += text.count("\n")

    def _parsed(self, text: str, line: int, by_line: bool) -> pl.DataFrame:
        if "NaN" in text or "Infinity" in text:
            text = _CONSTANTS.sub(lambda m: m[1] or f'"{m[0]}"'.replace('"NaN"', "null"), text)
        try:
            read = pl.read_ndjson if by_line else pl.read_json
            frame = read(text.encode(), infer_schema_length=None)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
            raise self._fault(text.split("\n") if by_line else [text], line) from None
        if not any(dtype.is_nested() for dtype in frame.dtypes):
            for key in (key for key in frame.columns if text.count(f'"{key}":') > frame.height):
                raise GoodfitError(
                    f"A record of {self.name} has the key {key!r} twice. Rename one."
                )
            return frame
        return frame if by_line or text.lstrip()[0] == "[" else self._unwrapped(frame)

    def _unwrapped(self, document: pl.DataFrame) -> pl.DataFrame:
        lists = [column[0] for column in document if column.dtype == pl.List]
        tables = [each for each in lists if each.dtype == pl.Struct]
        if len(tables) == 1:
            return pl.DataFrame(tables[0].struct.unnest())
        if len(lists) == document.width and len(set(map(len, lists))) == 1 and not tables:
            return pl.DataFrame(dict(zip(document.columns, lists, strict=True)))
        if all(dtype == pl.Struct for dtype in document.dtypes):
            # As pandas writes a frame unasked: each column maps the index to its values.
            columns = document.row(0, named=True)
            index = dict.fromkeys(key for column in columns.values() for key in column)
            cells = {name: [*map(column.get, index)] for name, column in columns.items()}
            return pl.DataFrame(cells, strict=False)
        raise self._fault([], 1)

    def _fault(self, texts: list[str], line: int) -> GoodfitError:
        """Polars does not say on which line the JSON is wrong."""
        for number, text in enumerate(texts, line):
            try:
                json.loads(text.rstrip() or "0")
            except (ValueError, RecursionError) as error:
                return GoodfitError(
                    f"Cannot read the JSON at line {number + getattr(error, 'lineno', 1) - 1} of "
                    f"{self.name}: {getattr(error, 'msg', 'it is too deep')}. Correct it."
                )
        return GoodfitError(
            f"There is no single table in {self.name}. Save it as a list of records, such as "
            '[{"x": 1, "y": 2}].'
        )
