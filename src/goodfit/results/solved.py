"""What one fit and a fit by groups share: the solution behind them."""

from goodfit.results.measured import Modelled, Number
from goodfit.solvers.solution import Solution


class Solved(Modelled[Number]):
    _solution: Solution
    _cluster: str | None

    def __init__(self, solution: Solution, cluster: str | None = None) -> None:
        self._set(_solution=solution, _totals=solution.totals, _cluster=cluster)
        self._set(_keys=solution.observations.keys, _from_pandas=solution.observations.from_pandas)

    def solution(self) -> Solution:
        """Return the internal view of the rows, once it is sure that they have not changed."""
        self._solution.observations.checked()
        return self._solution

    @property
    def model(self) -> str:
        return self._solution.model

    @property
    def kind(self) -> str:
        """One of "linear", "curve", or "predictions" for another library's model."""
        return self._solution.kind
