"""What every result can do. Views are drawn by `present`, which is loaded on first use."""

import dataclasses
import datetime
import math
import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from enum import Enum
from typing import Any, NoReturn

import numpy as np

from goodfit.findings import Finding


def _present() -> Any:
    import goodfit.present

    return goodfit.present


class Result(ABC):
    """A frozen value. What is costly is worked out on first use, and then kept."""

    _from_pandas = False

    def _set(self, **attributes: Any) -> None:
        self.__dict__.update(attributes)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise dataclasses.FrozenInstanceError(f"A result cannot be changed ({name!r}).")

    def __delattr__(self, name: str) -> NoReturn:
        self.__setattr__(name, None)

    @property
    @abstractmethod
    def findings(self) -> tuple[Finding, ...]: ...

    @abstractmethod
    def _contents(self) -> dict[str, Any]: ...

    @abstractmethod
    def columns(self, kind: str | None = None) -> dict[str, Any]:
        """Return `table(kind)` as a mapping from names to arrays or lists."""

    def to_dict(self) -> dict[str, Any]:
        """Return plain JSON types. What is undefined or infinite is None."""
        return dict(plain({**self._contents(), "findings": self.findings}))

    def table(self, kind: str | None = None) -> Any:
        """Return a polars DataFrame, or a pandas one if the input was pandas."""
        return self._frame(self.columns(kind))

    def _frame(self, columns: Mapping[str, Any]) -> Any:
        from goodfit.results.frames import frame

        return frame(columns, self._from_pandas)

    def plot(self, kind: str | None = None, *, ax: Any = None) -> Any:
        """Draw the result and return the matplotlib Figure."""
        return _present().plot(self, kind, ax)

    def report(self, path: str | os.PathLike[str]) -> None:
        """Write a self-contained HTML report."""
        _present().write_report(self, path)

    def to_markdown(self, kind: str | None = None) -> str:
        return str(_present().markdown(self.columns(kind)))

    def to_latex(self, kind: str | None = None) -> str:
        return str(_present().latex(self.columns(kind)))

    def __repr__(self) -> str:
        return str(_present().text(self))

    def _repr_html_(self) -> str:
        return str(_present().html(self))


class Frozen(dict[str, Any]):
    """A mapping by name that prints like a dict, and cannot be changed."""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("A result cannot be changed. Make a copy with dict().")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Frozen, (dict(self),)


def plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, Result):
        return value.to_dict()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if dataclasses.is_dataclass(value):
        return {
            field.name: plain(getattr(value, field.name)) for field in dataclasses.fields(value)
        }
    if hasattr(value, "_asdict"):
        return plain(value._asdict())
    if isinstance(value, np.ndarray | np.generic):
        return plain((value.astype(float) if value.dtype.kind == "f" else value).tolist())
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return value.isoformat() if isinstance(value, datetime.date) else str(value)
