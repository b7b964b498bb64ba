"""How much a summary shows, and how much work it may cause."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from goodfit.errors import GoodfitError
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis

Value = TypeVar("Value")

# Printing may cost many passes over so few rows.
MANY_PASSES_ROWS = 20_000


@dataclass(frozen=True)
class Detail:
    full: bool = False
    diagnosis: Diagnosis | GroupedDiagnosis | None = None
    level: float = 0.95

    @property
    def most_rows(self) -> int:
        return 200 if self.full else 20


def if_available(value: Callable[[], Value]) -> Value | None:
    """Printing must not fail because the rows have changed, or could be read only once."""
    try:
        return value()
    except GoodfitError:
        return None
