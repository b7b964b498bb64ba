"""One kind of plot that a particular result offers."""

from collections.abc import Callable
from typing import NamedTuple

from goodfit.report.plots.canvas import Canvas


class View(NamedTuple):
    draw: Callable[[Canvas], None]
    caption: str = ""  # those that have one appear in the report; it may name the {level}
    fits_one_axes: bool = True


# By kind. The first is the default.
Views = dict[str, View]
