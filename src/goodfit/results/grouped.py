"""Results with a group axis. They stay in arrays until one group is asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.data.keys import Keys
from goodfit.data.labels import Labels
from goodfit.errors import GoodfitError, counted, listed, quoted, unknown
from goodfit.findings import Finding
from goodfit.results.base import Result
from goodfit.results.frames import records
from goodfit.stats import rules
from goodfit.stats.rules import Flags

One = TypeVar("One", bound=Result)


class UnknownGroup(GoodfitError, KeyError):
    __str__ = GoodfitError.__str__


class Grouped(Result, Mapping[Any, One]):
    """A mapping from each group's key to its own result."""

    _keys: Keys

    @abstractmethod
    def at(self, place: int) -> One:
        """Return the group in this row of `table()`."""

    @property
    @abstractmethod
    def flags(self) -> Flags:
        """For each kind of finding, which groups have it."""

    @abstractmethod
    def _group_columns(self) -> dict[str, Any]: ...

    @abstractmethod
    def _general_findings(self) -> Sequence[Finding]: ...

    @property
    def by(self) -> tuple[str, ...]:
        return self._keys.names

    def key_at(self, place: int) -> Any:
        return self._keys[[place]].values[0]

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[Any]:
        return iter(self._keys.values)

    def __contains__(self, key: object) -> bool:
        return self._keys.place(key) is not None

    def __getitem__(self, key: Any) -> One:
        if (place := self._keys.place(key)) is None:
            some = quoted(self._keys[:5].values)
            raise UnknownGroup(f"There is no group {key!r}. The first keys are {some}.")
        return self.at(place)

    __eq__, __hash__ = object.__eq__, object.__hash__

    def _unwrap(self, values: Any) -> Any:
        view = values.view()
        view.flags.writeable = False
        return view

    @cached_property
    def findings(self) -> tuple[Finding, ...]:
        """Each kind of finding once, with how many groups have it."""
        general = self._general_findings()
        where: dict[kinds.Kind, Any] = {}
        for kind, applies in self.flags:
            where[kind] = where.get(kind, np.zeros(len(self), bool)) | applies
        found = []
        for kind, applies in where.items():
            places = np.flatnonzero(applies)
            if len(places) and kind.code not in (finding.code for finding in general):
                examples = self._keys[places[:5]].values
                names = listed(
                    [repr(key) for key in examples] + [""] * (len(places) - len(examples)), 3
                )
                message = (
                    f"{len(places):,} of {counted(len(self), 'group')} ({names}): {kind.meaning}"
                )
                found.append(kind.found(message, groups=len(places), examples=examples))
        return (*found, *general)

    def columns(self, kind: str | None = None) -> dict[str, Any]:
        if kind not in (None, "groups"):
            raise unknown("table", str(kind), ["groups"])
        texts, places = rules.code_lists(self.flags, len(self))
        return self._keyed(
            {**self._group_columns(), "findings": Labels(places, np.array(texts, object))}
        )

    def _keyed(self, columns: dict[str, Any], groups: Any = slice(None)) -> dict[str, Any]:
        names = [f"{name}_key" if name in columns else name for name in self.by]
        return {**dict(zip(names, self._keys[groups].columns, strict=True)), **columns}

    def _contents(self) -> dict[str, Any]:
        return {"by": self.by, "groups": records(self.columns())}
