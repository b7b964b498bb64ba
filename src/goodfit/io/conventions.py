"""Which decimal mark and which order of day and month a column uses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from goodfit.io.spelling import is_value, mark_shown, order_shown

_ENOUGH_CELLS = 1000


@dataclass(frozen=True)
class Question:
    option: str
    shown_by: Callable[[str], str | None]
    # Patterns that spare a search of a large file the cells that cannot answer it.
    relevant: str
    doubtful: str


DECIMAL = Question("decimal", mark_shown, r"[.,]\d", r"^\W*[1-9]\d{0,2}[.,]\d{3}\W*$")
DATES = Question("dates", order_shown, r"^\s*\d\d?[-/.]\d\d?[-/.]", r"^\s*((0?\d|1[012])[-/.]){2}")


class Conventions:
    """Answers from a column's own cells, or else from the other columns if they agree.

    An answer is never revised, so all batches and passes read a cell alike, and a later cell
    that contradicts it is an error.
    """

    def __init__(
        self, sample: Sequence[Sequence[str]], scan: Callable[[], Iterator[dict[int, pl.Series]]]
    ) -> None:
        self._sample = sample
        self._scan = scan
        self._answers: dict[tuple[str, int], tuple[str | None, bool]] = {}

    def answer(self, question: Question, column: int) -> tuple[str | None, bool]:
        """Return the convention, or None, and whether the column itself shows it."""
        key = question.option, column
        if key not in self._answers:
            self._answers[key] = self._search(question, column)
        return self._answers[key]

    def _search(self, question: Question, column: int) -> tuple[str | None, bool]:
        for columns in self._evidence(question):
            if own := _first_shown(question, columns.get(column, ())):
                return own, True
            others = {
                _first_shown(question, cells)
                for cells in columns.values()
                # Among words, "1,2" is a label and shows nothing.
                if 2 * sum(map(is_value, filter(None, cells))) > sum(map(bool, cells))
            } - {None}
            if others:
                return others.pop() if len(others) == 1 else None, False
        return None, False

    def _evidence(self, question: Question) -> Iterator[dict[int, Sequence[str]]]:
        yield dict(enumerate(self._sample))
        for columns in self._scan():
            yield {column: _telling(question, cells) for column, cells in columns.items()}


def _first_shown(question: Question, cells: Sequence[str]) -> str | None:
    return next(filter(None, map(question.shown_by, cells)), None)


def _telling(question: Question, cells: pl.Series) -> list[str]:
    cells = cells.filter(cells.str.contains(question.relevant))
    cells = cells.filter(~cells.str.contains(question.doubtful))
    return [cell.strip() for cell in cells.head(_ENOUGH_CELLS)]
