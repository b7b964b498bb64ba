"""Labels that are kept apart, though they may be one label typed in two ways."""

import unicodedata
from collections.abc import Collection
from typing import Any

from goodfit.findings import SIMILAR_LABELS, Finding

_MOST_LABELS = 2000  # more than this are IDs that no one has typed


def similar_labels(column: str, labels: Collection[Any]) -> list[Finding]:
    seen: dict[str, str] = {}
    for label in labels if len(labels) <= _MOST_LABELS else ():
        # "a" and "A" are more often two alleles or two items than a slip.
        if isinstance(label, str) and len(label) > 1:
            folded = "".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".\0")
            if (other := seen.setdefault(folded, label)) != label:
                message = f"{other!r} and {label!r} in {column!r} count as different labels."
                return [SIMILAR_LABELS.found(message, column=column, labels=[other, label])]
    return []
