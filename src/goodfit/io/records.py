"""JSON records and JSON Lines."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from goodfit.errors import GoodfitError
from goodfit.io.grid import Grid
from goodfit.io.layout import SAMPLE_ROWS, Row
from goodfit.io.lines import Text
from goodfit.io.options import ReadOptions
from goodfit.io.spelling import Stored

Record = tuple[int, dict[str, Any]]
# A fence or a comment above JSON is let through, for the parser to name as the fault.
_START = re.compile(r'((?:```|//).*\s*)?(?:\[\s*(\{|\]\s*$|\[)|\{\s*["}])')
_LINES = re.compile(r"\{[^\r\n]*\}[ \t]*[\r\n]\s*\{")
_ROWS_AT_ONCE = 100_000


def is_json(text: Text) -> bool:
    return bool(_START.match(text.start))


class Records(Grid):
    def __init__(self, text: Text, options: ReadOptions) -> None:
        self._text = text
        self._document: list[Record] | None = None
        if _LINES.match(text.start):
            self.numbering = "line"
        else:
            self._document = self._read_document()
        keys: dict[str, None] = {}
        self.estimated_rows = 0
        # A key may first appear in the last record, so the names take a pass of their own.
        for _, record in self._records():
            keys.update(dict.fromkeys(record))
            self.estimated_rows += 1
        self._keys = [key for key in keys if key.strip()]
        if not self._keys:
            raise GoodfitError(f"There is no table in {text.content.name}: it has no records.")
        header = [_as_text(key) for key in self._keys]
        first = [row for row in islice(self._rows(), SAMPLE_ROWS) if any(row.cells)]
        complete = self.estimated_rows <= SAMPLE_ROWS
        super().__init__(text.content.name, [], header, first, options, complete)

    def pieces(self) -> Iterator[list[Row]]:
        rows = self._rows()
        while some := list(islice(rows, _ROWS_AT_ONCE)):
            yield some

    def is_comment(self, cells: list[str]) -> bool:
        return False

    def _rows(self) -> Iterator[Row]:
        for number, record in self._records():
            # A record of nulls is an observation with missing values, not a blank line.
            cells = [_as_text(record.get(key)) for key in self._keys]
            yield Row(number, cells if any(cells) else [*cells, "null"])

    def _records(self) -> Iterator[Record]:
        if self._document is not None:
            yield from self._document
            return
        first = 1
        for block in self._text.blocks():
            text = self._text.decoded(block, first)
            for number, line in enumerate(text.split("\n"), first):
                if line.strip():
                    yield self._record(number, self._parse(line, number))
            first += text.count("\n")

    def _read_document(self) -> list[Record]:
        document = self._parse(self._text.whole(), 1)
        if isinstance(document, dict):
            lists = [value for value in document.values() if isinstance(value, list)]
            columns = [value for value in document.values() if isinstance(value, dict)]
            tables = [each for each in lists if each and isinstance(each[0], dict)]
            if len(tables) == 1:
                document = tables[0]
            elif len(lists) == len(document) and len(set(map(len, lists))) == 1 and not tables:
                document = [
                    dict(zip(document, row, strict=True)) for row in zip(*lists, strict=True)
                ]
            elif columns and len(columns) == len(document):
                # As pandas writes a frame unasked: each column maps the index to its values.
                index = dict.fromkeys(key for column in columns for key in column)
                document = [
                    {name: each.get(key) for name, each in document.items()} for key in index
                ]
            else:
                document = None if lists else [document]
        if not isinstance(document, list):
            raise GoodfitError(
                f"There is no single table in {self._text.content.name}. Save it as a list of "
                'records, such as [{"x": 1, "y": 2}].'
            )
        return [self._record(number, record) for number, record in enumerate(document, 1)]

    def _parse(self, text: str, line: int) -> object:
        try:
            return _DECODER.decode(text)
        except json.JSONDecodeError as error:
            line, cause = line + error.lineno - 1, f"{error.msg}, at character {error.colno}"
        except RecursionError:
            cause = "it is nested too deeply"
        except ValueError as error:
            cause = str(error)
        name = self._text.content.name
        raise GoodfitError(f"Cannot read the JSON at line {line} of {name}: {cause}. Correct it.")

    def _record(self, number: int, record: object) -> Record:
        if not isinstance(record, dict):
            raise GoodfitError(
                f"{self.numbering.capitalize()} {number} of {self._text.content.name} is not a "
                'record. Write each observation with its names, such as {"x": 1, "y": 2}.'
            )
        return number, record


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"a record has the key {key!r} twice")
    return record


def _as_text(value: object) -> str:
    if isinstance(value, Stored):
        return value
    if isinstance(value, str):
        # JSON can spell half of a surrogate pair, which is not text.
        return value.strip().encode(errors="replace").decode()
    return "" if value is None else json.dumps(value)


# Numbers keep their spelling: labels stay as written, and large whole numbers stay exact.
_DECODER = json.JSONDecoder(
    parse_float=Stored, parse_int=str, parse_constant=str, object_pairs_hook=_unique
)
