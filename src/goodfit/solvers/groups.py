"""Work that takes one group at a time, for no more passes over the rows than the fit needed."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from goodfit.data.chunk import Chunk
from goodfit.progress import tracked
from goodfit.solvers.solution import Solution

Value = TypeVar("Value")


def each_group(
    solution: Solution, function: Callable[[Solution], Value], groups: Collection[int]
) -> dict[int, Value]:
    """Return the function's value for those of the `groups` that have rows, in their order."""
    wanted, found = frozenset(groups), {}
    for part in solution.rows.whole_groups(partial(_in_chunk, solution, function, wanted)):
        if not isinstance(part, int):
            found.update(part)
        elif part in wanted:
            found[part] = function(solution.group(part))
    return {group: found[group] for group in groups if group in found}


def _in_chunk(
    solution: Solution, function: Callable[[Solution], Value], wanted: frozenset[int], chunk: Chunk
) -> dict[int, Value]:
    here = replace(solution, rows=solution.rows.holding(chunk))
    groups = wanted.intersection(np.flatnonzero(np.diff(chunk.starts)).tolist())
    return {group: function(here.group(group)) for group in tracked(groups, "Groups", len(groups))}
