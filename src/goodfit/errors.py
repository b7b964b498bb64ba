"""The errors and warnings that goodfit raises, and the phrases they share."""

import difflib
from collections.abc import Iterable, Sequence


class GoodfitError(ValueError):
    """The input cannot be used. The message names the cause and the mend."""


class UndefinedWarning(RuntimeWarning):
    """A bare number is NaN. The message says why."""


def listed(items: Sequence[object], most: int = 8, last: str = "and") -> str:
    """Return "a, b and c", cut short after `most` items."""
    words = [str(item) for item in items[:most]]
    if len(items) > most:
        words.append(f"{len(items) - most:,} more")
    if len(words) < 2:
        return "".join(words)
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def quoted(names: Iterable[object], most: int = 8, last: str = "and") -> str:
    """Return "'a', 'b' and 'c'"; repr keeps control characters out of terminals."""
    return listed([repr(name) for name in names], most, last)


def counted(count: int, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def nearest(name: str, candidates: Iterable[str], cutoff: float = 0.6) -> str | None:
    """Return the candidate that `name` is most likely a misspelling of."""
    by_folded = {candidate.strip().casefold(): candidate for candidate in candidates}
    matches = difflib.get_close_matches(name.strip().casefold(), by_folded, 1, cutoff)
    return by_folded[matches[0]] if matches else None


def unknown(what: str, name: str, candidates: Sequence[str]) -> GoodfitError:
    """Return the error for a name that is not among `candidates`."""
    guess = nearest(name, candidates)
    hint = f" Did you mean {guess!r}?" if guess else ""
    choices = f" Choose from {quoted(candidates, 20, 'or')}." if candidates else ""
    return GoodfitError(f"There is no {what} {name!r}.{hint}{choices}")


def p_text(p_value: float) -> str:
    return "p < 1e-15" if p_value < 1e-15 else f"p = {p_value:.2g}"
