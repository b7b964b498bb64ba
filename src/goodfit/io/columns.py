"""What a column can hold, and how a name finds its column."""

from collections.abc import Sequence
from enum import Enum

from goodfit.errors import GoodfitError, quoted, unknown

FIRST_LOOK = 200  # rows that show whether a column of text is plainly one of words


class ColumnKind(Enum):
    NUMBER = "number"
    TRUTH = "truth"  # 0 or 1, but in a formula a factor
    DATE = "date"
    LABEL = "label"


class Names(tuple[str, ...]):
    """A file's column names, and a sentence on where they came from."""

    origin = ""


def find_column(name: str, columns: Sequence[str]) -> str:
    """Return the column called `name`, or else the one that differs only in case and spaces."""
    if name in columns:
        return name
    folded = name.strip().casefold()
    matches = [column for column in columns if column.strip().casefold() == folded]
    if len(matches) > 1:
        raise GoodfitError(f"{name!r} could mean {quoted(matches, last='or')}. Spell it exactly.")
    if not matches:
        raise GoodfitError(f"{unknown('column', name, columns)}{getattr(columns, 'origin', '')}")
    return matches[0]
