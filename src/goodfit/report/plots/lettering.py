"""Words on axes. A user's label is never read as mathematics, and never crowds out the plot."""

import textwrap
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes

from goodfit.data.labels import spelling
from goodfit.report.characters import visible

LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def fitted(text: str, width: int, lines: int = 1) -> str:
    """Return the text on at most so many lines. The middle goes first: names differ at the end."""
    text = visible(text)
    if len(text) > (room := width * lines):
        text = f"{text[: room // 2]}…{text[len(text) - (room - 1) // 2 :]}"
    return "\n".join(textwrap.wrap(text, width)) if len(text) > width else text


def told_apart(names: Sequence[str], width: int, lines: int = 1) -> list[str]:
    """Fit some names. Where they are too long, the words that all begin or end with go first."""
    if len(set(names)) > 1 and max(map(len, names)) > width * lines:
        words = [name.split(" ") for name in names]
        start = _shared_start(words)
        end = _shared_start([own[start:][::-1] for own in words])
        middles = [" ".join(own[start : len(own) - end]) for own in words]
        names = [f"{'… ' * bool(start)}{middle}{' …' * bool(end)}" for middle in middles]
    return [fitted(name, width, lines) for name in names]


def _shared_start(lists: Sequence[Sequence[str]]) -> int:
    same = [len(set(words)) == 1 for words in zip(*lists, strict=False)]
    return [*same, False].index(False)


def key_name(key: Any) -> str:
    parts = key if isinstance(key, tuple) else (key,)
    return ", ".join("(missing)" if part is None else spelling(part) for part in parts)


def name_axes(ax: Axes, x: str | None = None, y: str | None = None, width: int = 40) -> None:
    if x is not None:
        ax.set_xlabel(fitted(x, width * 3 // 2, 2), **LITERAL)
    if y is not None:
        ax.set_ylabel(fitted(y, width, 2), **LITERAL)


def name_rows(ax: Axes, names: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top down."""
    lines = 2 if len(names) < 9 else 1
    ax.set_yticks(range(len(names)), told_apart(names, 30, lines), **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)


def value_rows(ax: Axes, values: Sequence[str]) -> None:
    """Write each row's value in the right margin, where it can collide with nothing."""
    where = ("axes fraction", "data")
    for row, value in enumerate(values):
        ax.annotate(value, (1, row), (6, 0), where, "offset points", va="center", size=9, **LITERAL)


def remark(ax: Axes, text: str) -> None:
    """Write in the middle of axes that have nothing else to show."""
    ax.text(0.5, 0.5, fitted(text, 24, 4), transform=ax.transAxes, ha="center", va="center")
    ax.set(xticks=[], yticks=[])
