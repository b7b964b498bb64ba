"""The fast way through delimited text: count every line's fields, then let polars parse."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import polars as pl

from goodfit.io.grid import Types
from goodfit.io.layout import Row

T = TypeVar("T")


def count_regular_lines(block: bytes, separator: str, fields: int) -> int:
    """Return the number of lines if each is an observation of `fields` fields, or else 0.

    Polars does not look beyond the columns that it is asked for, so it cannot check this.
    """
    from goodfit.kernels.fields import regular_lines

    comments = b"#" in block and (b"\n# " in block or block.startswith(b"# "))
    if comments or not block.endswith(b"\n") or (b'"' in block and b' "' in block):
        return 0
    tail = block[len(block) - len(block) % 64 :].ljust(64, b"\0")
    text, padded = np.frombuffer(block, np.uint8), np.frombuffer(tail, np.uint8)
    return regular_lines(text, padded, ord(separator), fields)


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
