"""What every result can do. Views are drawn by `report`, which is loaded on first use."""

import dataclasses
import datetime
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, NoReturn, cast

import numpy as np

from goodfit.arrays import read_only
from goodfit.errors import unknown
from goodfit.families.distributions import check_level
from goodfit.findings import Finding
from goodfit.models.spec import Spec

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# How to make each kind of table. The first is the default.
Tables = dict[str, Callable[[], dict[str, Any]]]


def _report() -> Any:
    import goodfit.report

    return goodfit.report


class Result(ABC):
    """A frozen value. What is costly is worked out on first use, and then kept."""

    spec: Spec  # what was asked for
    _from_pandas = False

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise dataclasses.FrozenInstanceError(f"A result cannot be changed ({name!r}).")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    @property
    @abstractmethod
    def findings(self) -> tuple[Finding, ...]:
        """What a reader of this result should know, each with its evidence and advice."""

    @property
    def subject(self) -> Any:
        """The result whose residuals speak for this one, if there is any."""
        return self if hasattr(self, "diagnose") else None

    @abstractmethod
    def _contents(self, level: float) -> dict[str, Any]: ...

    @abstractmethod
    def _tables(self, level: float) -> Tables: ...

    def to_dict(self, *, level: float = 0.95) -> dict[str, Any]:
        """Return the result in plain JSON types.

        Parameters
        ----------
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        dict
            What is undefined or infinite is None.
        """
        return dict(plain({**self._contents(level), "findings": self.findings}, level))

    def columns(self, kind: str | None = None, *, level: float = 0.95) -> dict[str, Any]:
        """Return a table without a data frame library.

        Parameters
        ----------
        kind : str, optional
            Which table. Each type of result has its own; a wrong name lists them.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        dict
            An array or a list for each column of `table(kind)`.
        """
        check_level(level)
        tables = self._tables(level)
        if kind not in (None, *tables):
            raise unknown("table", str(kind), list(tables))
        columns = tables[kind or next(iter(tables))]()
        return {name: read_only(column) for name, column in columns.items()}

    def table(self, kind: str | None = None, *, level: float = 0.95) -> Any:
        """Return one of the result's tables.

        Parameters
        ----------
        kind : str, optional
            Which table. Each type of result has its own; a wrong name lists them.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        DataFrame
            A polars one, or a pandas one if the input was pandas.
        """
        return self._frame(self.columns(kind, level=level))

    def _frame(self, columns: Mapping[str, Any]) -> Any:
        from goodfit.results.frames import frame

        return frame(columns, self._from_pandas)

    def plot(
        self, kind: str | None = None, *, ax: "Axes | None" = None, level: float = 0.95
    ) -> "Figure":
        """Draw the result.

        Parameters
        ----------
        kind : str, optional
            Which plot; by default the most telling one. A wrong name lists those that apply.
        ax : matplotlib.axes.Axes, optional
            Where to draw. Plots with several panels take none.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        matplotlib.figure.Figure
        """
        check_level(level)
        return cast("Figure", _report().plot(self, kind, ax, level))

    def report(self, path: str | os.PathLike[str], *, level: float = 0.95) -> None:
        """Write a self-contained HTML report, with figures and a paragraph of methods.

        Parameters
        ----------
        path : str or path
            The file to write. An earlier one is replaced only once the report is complete.
        level : float, default 0.95
            The coverage of the intervals.
        """
        check_level(level)
        _report().write_report(self, path, level)

    def to_markdown(self, kind: str | None = None, *, level: float = 0.95) -> str:
        """Return a table as Markdown.

        Parameters
        ----------
        kind : str, optional
            Which table. Each type of result has its own; a wrong name lists them.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        str
        """
        return str(_report().markdown(self.columns(kind, level=level)))

    def to_latex(self, kind: str | None = None, *, level: float = 0.95) -> str:
        """Return a table as LaTeX.

        Parameters
        ----------
        kind : str, optional
            Which table. Each type of result has its own; a wrong name lists them.
        level : float, default 0.95
            The coverage of the intervals.

        Returns
        -------
        str
        """
        return str(_report().latex(self.columns(kind, level=level)))

    def __repr__(self) -> str:
        return str(_report().text(self))

    def _repr_html_(self) -> str:
        return str(_report().html(self))


def plain(value: Any, level: float = 0.95) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Result):
        return value.to_dict(level=level)
    if isinstance(value, Mapping):
        return {str(key): plain(item, level) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, np.ndarray | np.number | np.bool_):
        return plain((value.astype(float) if value.dtype.kind == "f" else value).tolist())
    if isinstance(value, list | tuple):
        return [plain(item, level) for item in value]
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
