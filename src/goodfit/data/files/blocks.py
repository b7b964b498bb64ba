"""The fast way through delimited text: count every line's fields, then let polars parse."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from goodfit.data.files.grid import Types
from goodfit.data.files.layout import Row

T = TypeVar("T")
_NEWLINE, _QUOTE, _SPACE, _HASH = b'\n" #'


def count_regular_lines(block: bytes, separator: str, fields: int) -> int:
    """Return the number of lines if each is an observation of `fields` fields, or else 0.

    Polars does not look beyond the columns that it is asked for, so it cannot check this.
    """
    mark = ord(separator)
    text = np.frombuffer(block, np.uint8)
    is_end = text == _NEWLINE
    ends = np.flatnonzero(is_end)
    if not len(ends) or ends[-1] != len(text) - 1:
        return 0
    is_mark = np.equal(text, mark, out=is_end)
    if b'"' in block:
        in_quotes = np.logical_xor.accumulate(text == _QUOTE)
        if in_quotes[ends].any() or b' "' in block:
            return 0
        is_mark &= ~in_quotes

    # With a bit a byte, the separators before a line's end are a running count of whole words
    # less the later bits of its own word.
    packed = np.packbits(is_mark, bitorder="little")
    words = np.append(packed, np.zeros(-len(packed) % 8, np.uint8)).view("<u8")
    running = np.cumsum(np.bitwise_count(words), dtype=np.int64)
    word = ends >> 6
    before = running[word] - np.bitwise_count(words[word] >> (ends & 63).view(np.uint64))
    if before[0] != fields - 1 or (np.diff(before) != fields - 1).any():
        return 0

    # A comment or a row of empty cells can have the right count too; its first byte tells.
    starts = np.append(0, ends[:-1] + 1)
    first = text[starts]
    suspects = np.flatnonzero((first <= _HASH) | (first == mark))
    if len(suspects):
        filled = (text > _SPACE) & (text != mark) & (text != _QUOTE)
        comments = b"#" in block and (b"\n# " in block or block.startswith(b"# "))
        if comments or not np.logical_or.reduceat(filled, starts).all():
            return 0
    return len(ends)


@dataclass(frozen=True)
class RegularBlock:
    text: bytes
    first_line: int
    lines: int
    separator: str
    fields: int
    split: Callable[[bytes, int], list[Row]]

    def columns(self, types: Types) -> dict[int, pl.Series] | None:
        return self._parsed(types) or self._parsed(dict.fromkeys(types, pl.String))

    def rows(self) -> list[Row]:
        return self.split(self.text, self.first_line)

    def _parsed(self, types: Types) -> dict[int, pl.Series] | None:
        try:
            frame = pl.read_csv(
                self.text,
                has_header=False,
                separator=self.separator,
                schema={str(i): types.get(i, pl.String) for i in range(self.fields)},
                columns=sorted(types),
            )
        except pl.exceptions.PolarsError:
            return None
        return {i: frame[str(i)] for i in types} if frame.height == self.lines else None


def read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Prepare each item on another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
