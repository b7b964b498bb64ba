"""Findings as rules: where each applies, across all groups at once, and what it says for one.

A single result and a grouped one read the same rules, so they cannot disagree.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from goodfit.arrays import anywhere
from goodfit.findings import Finding, Kind

Subject = TypeVar("Subject")
Described = tuple[str, dict[str, Any]]  # the message; and the evidence, with any advice of its own


@dataclass(frozen=True)
class Rule(Generic[Subject]):
    kind: Kind
    applies: Callable[[Subject], Any]  # a flag per group
    # The message and the evidence, given a subject with one group.
    describe: Callable[[Subject], Described]


Flags = list[tuple[Kind, Any]]


def flags_of(rules: Iterable[Rule[Subject]], subject: Subject) -> Flags:
    return [(rule.kind, rule.applies(subject)) for rule in rules]


def findings_of(rules: Iterable[Rule[Subject]], subject: Subject) -> list[Finding]:
    """Return what the rules find in a subject with one group."""
    found = []
    for rule in rules:
        if anywhere(rule.applies(subject)):
            message, evidence = rule.describe(subject)
            found.append(rule.kind.found(message, **evidence))
    return found


def code_lists(flags: Sequence[tuple[Kind, Any]], groups: int) -> tuple[list[str], Any]:
    """Return the distinct lists of codes ("a, b"), and which of them each group has."""
    patterns = np.zeros(groups, np.int64)
    codes = list(dict.fromkeys(kind.code for kind, applies in flags if anywhere(applies)))
    for kind, applies in flags:
        if kind.code in codes:
            patterns |= np.asarray(applies, np.int64) << codes.index(kind.code)
    distinct = np.flatnonzero(np.bincount(patterns))
    places = np.zeros(distinct.max(initial=0) + 1, np.int64)
    places[distinct] = np.arange(len(distinct))
    texts = [", ".join(c for bit, c in enumerate(codes) if mask >> bit & 1) for mask in distinct]
    return texts, places[patterns]
