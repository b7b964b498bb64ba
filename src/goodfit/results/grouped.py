"""Results with a group axis. They stay in arrays until one group is asked for."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np

from goodfit import findings as kinds
from goodfit.data.keys import Keys
from goodfit.data.labels import Labels
from goodfit.data.lookalikes import similar_labels
from goodfit.errors import GoodfitError, counted, listed, quoted
from goodfit.findings import Finding
from goodfit.frozen import Frozen
from goodfit.metrics import rules
from goodfit.metrics.rules import Flags
from goodfit.results.base import Result, Tables, read_only
from goodfit.results.frames import records
from goodfit.solvers.solution import Solution

if TYPE_CHECKING:
    from goodfit.results.diagnosis import GroupedDiagnosis

One = TypeVar("One", bound=Result)


class Subject(NamedTuple):
    """Residuals to check."""

    solution: Solution
    places: Mapping[int, int]  # for some of the solution's groups, their rows of `table()`

    @classmethod
    def of(cls, solution: Solution, wanted: Any) -> "Subject":
        return cls(solution, {place: place for place in np.flatnonzero(wanted).tolist()})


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
        return read_only(values)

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
        for name, column in zip(self.by, self._keys.columns, strict=True):
            found += similar_labels(name, column.levels)
        return (*found, *general)

    def _tables(self, level: float) -> Tables:
        return {"groups": self._flagged_columns}

    def _flagged_columns(self) -> dict[str, Any]:
        texts, places = rules.code_lists(self.flags, len(self))
        codes = Labels(places, np.array(texts, object))
        return self._keyed({**self._group_columns(), "findings": codes})

    def _keyed(self, columns: dict[str, Any], groups: Any = slice(None)) -> dict[str, Any]:
        names = [f"{name}_key" if name in columns else name for name in self.by]
        return {**dict(zip(names, self._keys[groups].columns, strict=True)), **columns}

    def _contents(self, level: float) -> dict[str, Any]:
        return {"by": self.by, "groups": records(self._flagged_columns())}


class Checkable(Grouped[One]):
    @abstractmethod
    def _subjects(self) -> list[Subject]: ...

    def diagnose(self, order: Any = None) -> "GroupedDiagnosis":
        """Check each group's residuals, or those of its winner."""
        from goodfit.results.diagnosis import GroupedDiagnosis

        return GroupedDiagnosis(self, order)


class Contest(Checkable[One]):
    """Groups that each have a winner among the same models."""

    @property
    @abstractmethod
    def _winners(self) -> Labels: ...

    @property
    @abstractmethod
    def _rivals(self) -> Sequence[Solution]: ...

    @property
    def best(self) -> Mapping[Any, str | None]:
        """Each group's winner."""
        return Frozen(zip(self, self._winners.to_list(), strict=True))

    @property
    def wins(self) -> Mapping[str, int]:
        names = self._winners.levels.tolist()
        counts = np.bincount(self._winners.codes, minlength=len(names) + 1)[:-1]
        return Frozen(zip(names, counts.tolist(), strict=True))

    def _subjects(self) -> list[Subject]:
        self._rivals[0].observations.checked()
        winners = self._winners.codes
        return [Subject.of(rival, winners == place) for place, rival in enumerate(self._rivals)]
