"""Results with a group axis. They stay in arrays until one group is asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, ClassVar, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.data.keys import Keys
from goodfit.data.labels import Labels
from goodfit.data.lookalikes import similar_labels
from goodfit.errors import GoodfitError, counted, listed, quoted
from goodfit.findings import Finding
from goodfit.frozen import lazy
from goodfit.models.spec import Spec
from goodfit.results.base import Result, Tables
from goodfit.results.frames import records
from goodfit.rules import Flags, code_lists

One = TypeVar("One", bound=Result)


class UnknownGroup(GoodfitError, KeyError):
    __str__ = GoodfitError.__str__


class Grouped(Result, Mapping[Any, One]):
    """A mapping from each group's key to its own result."""

    _keys: Keys
    _is_single: ClassVar[bool] = False

    @abstractmethod
    def at(self, place: int) -> One:
        """Return one group's own result.

        Parameters
        ----------
        place : int
            Its row in `table()`, from 0.
        """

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
        """The columns that tell the groups apart."""
        return self._keys.names

    def key_at(self, place: int) -> Any:
        """Return one group's key.

        Parameters
        ----------
        place : int
            Its row in `table()`, from 0.
        """
        return self._keys[[place]].values[0]

    def _spec_at(self, place: int) -> Spec:
        return self.spec._replace(group=(self.key_at(place),))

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

    @lazy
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
        for name, column in zip(self.by, self._keys.columns, strict=True):
            found += similar_labels(name, column.levels)
        return (*found, *general)

    def _tables(self, level: float) -> Tables:
        return {"groups": self._flagged_columns}

    def _flagged_columns(self) -> dict[str, Any]:
        texts, places = code_lists(self.flags, len(self))
        codes = Labels(places, np.array(texts, object))
        return self._keyed({**self._group_columns(), "findings": codes})

    def _keyed(self, columns: dict[str, Any], groups: Any = slice(None)) -> dict[str, Any]:
        names = [f"{name}_key" if name in columns else name for name in self.by]
        return {**dict(zip(names, self._keys[groups].columns, strict=True)), **columns}

    def _contents(self, level: float) -> dict[str, Any]:
        return {"by": self.by, "groups": records(self._flagged_columns())}
