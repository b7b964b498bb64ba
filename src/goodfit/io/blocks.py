"""Runs of rows, whose columns can be had as polars series."""

import re
import unicodedata
from collections.abc import Callable, Set
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import polars as pl

from goodfit.arrays import Ints
from goodfit.frozen import lazy
from goodfit.io import totals
from goodfit.io.layout import Row
from goodfit.io.spelling import Stored

Types = dict[int, type[pl.DataType]]
Cells = dict[int, pl.Series]
_IN_NUMBERS = b"0123456789.,+-eE"
_SPACES = "[\0\u00a0\u202f]"  # look like a space, or like nothing


def _visible(label: str) -> str:
    return unicodedata.normalize("NFC", re.sub(_SPACES, " ", label).strip())


def _tidy(labels: pl.Series) -> pl.Series:
    # Most labels are plain ASCII with no space at either end, which is far quicker to see.
    if not labels.str.contains(r"^[^!-~]|[^!-~]$|[^ -~]|^$").any():
        return labels
    label = pl.first().str.replace_all(_SPACES, " ").str.strip_chars().str.normalize("NFC")
    return labels.to_frame().select(pl.when(label != "").then(label)).to_series()


@dataclass
class Block:
    """Rows of a frame. Other blocks make their frame when they know which columns are wanted."""

    numbers: int | Ints  # a lone int is the first of consecutive numbers
    height: int
    frame: Callable[[Types], Cells]  # gives the columns as those types, or else as text
    split: Callable[[], list[Row]] = list
    tail: list[Row] = field(default_factory=list)
    has_word: bool = False
    empty: list[int] = field(default_factory=list)
    comments: list[int] = field(default_factory=list)
    first_comment: str = ""
    last: int = 0  # the last line that is not empty

    @lazy
    def claims(self) -> bool:
        """Whether a row may be labelled as a total."""
        return self.has_word

    def each_number(self) -> Ints:
        first = self.numbers
        return np.arange(first, first + self.height) if isinstance(first, int) else first

    def read(self, types: Types, labels: list[int]) -> tuple[Cells, Cells]:
        """Return values, and labels less the differences of spaces and accents that do not show."""
        cells = self.frame(types | dict.fromkeys(labels, pl.String))
        return cells, {i: _tidy(cells[i].cast(pl.String)) for i in labels}


class SplitBlock(Block):
    """Rows that were split in Python."""

    def __init__(
        self, rows: list[Row], groups: Set[str] = frozenset(), is_last: bool = False
    ) -> None:
        self.rows, self.is_last, self.tail = rows, is_last, rows[-20:]
        self.numbers = np.array([row.number for row in rows], dtype=np.int64)
        self._groups = groups

    @lazy
    def claims(self) -> bool:
        columns = zip_longest(*(row.cells for row in self.rows), fillvalue="")
        wordy = (
            cells
            for cells in columns
            if "".join(cells).encode(errors="replace").translate(None, _IN_NUMBERS)
        )
        words = set[str]().union(*wordy) - self._groups
        return any(totals.label_of(word) for word in words if word.strip("0123456789.,+-"))

    def read(self, types: Types, labels: list[int]) -> tuple[Cells, Cells]:
        def column(i: int, text: Callable[[str], str]) -> pl.Series:
            return pl.Series([text(row.cells[i]) or None for row in self.rows], dtype=pl.String)

        return (
            {i: column(i, lambda c: c.unmarked() if type(c) is Stored else c) for i in types},
            {i: column(i, _visible) for i in labels},
        )
