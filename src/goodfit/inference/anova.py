"""Where a linear model's R² comes from: sums of squares by term, from the cross-products alone."""

import math
from typing import Any

import numpy as np

from goodfit.arrays import Bools, Floats, Ints, lengths
from goodfit.families import distributions
from goodfit.frozen import lazy
from goodfit.inference.sandwich import wald_f
from goodfit.kernels.elimination import Solved
from goodfit.metrics import definitions as metrics
from goodfit.solvers.linear.passes import Products
from goodfit.solvers.linear.solution import LinearSolution
from goodfit.solvers.linear.solve import solve_products

_CELLS_AT_ONCE = 1 << 20


class TermSums:
    """Sums are about the mean if a constant is in the span, and about zero otherwise."""

    def __init__(self, solution: LinearSolution) -> None:
        self.solution, self.terms = solution, solution.mean.terms
        scales = solution.scales[0]
        origins = np.concatenate([[0.0], solution.mean.origins, [solution.response.origin]])
        # With a constant in the span the origins change no sum, and would only look like rounding.
        self._offsets = (solution.shifts[0] + origins * (not self.centred)) * scales / scales[0]
        self._products = solution.symmetric_products(0)
        self._owners = np.repeat(np.arange(len(self.terms)), [len(t.columns) for t in self.terms])
        self._all = np.arange(len(self._owners))

    def _solve(self, orders: Ints, present: Bools | None = None) -> Solved:
        """Solve with the design's columns in each of these orders, without the absent ones."""
        count, size = orders.shape
        places = np.column_stack([np.zeros(count, int), orders + 1, np.full(count, size + 1)])
        used = np.pad(
            np.ones(orders.shape, bool) if present is None else present,
            ((0, 0), (1, 1)),
            constant_values=True,
        )
        products = self._products[:, places[:, :, None], places[:, None, :]]
        products = products * (used[:, :, None] & used[:, None, :])
        offsets, ones = self._offsets[places] * used, np.ones(places.shape)
        high, low = np.ascontiguousarray(products)
        state, offsets = Products(high, low, np.zeros((0, 0))), np.ascontiguousarray(offsets)
        return solve_products(state, offsets, np.zeros(size + 2), ones, size + self.centred)[0]

    def _in_batches(self, count: int) -> list[slice]:
        step = max(1, _CELLS_AT_ONCE // (len(self._owners) + 2) ** 2)
        return [slice(start, start + step) for start in range(0, count, step)]

    @property
    def centred(self) -> bool:
        return bool(self.solution.solved.has_constant[0])

    @lazy
    def _full(self) -> Solved:
        return self._solve(self._all[None])

    @property
    def _kept(self) -> Bools:
        return np.asarray(self._full.kept[0, int(self.centred) :])

    @lazy
    def _total(self) -> float:
        return float(self._full.gains[0, 1:].sum()) or math.nan

    def _subsets(self, members: Bools) -> tuple[Floats, Floats]:
        """Return the share explained by each subset of the terms, and its rank."""
        explained, ranks = np.empty((2, len(members)))
        for batch in self._in_batches(len(members)):
            present = members[batch][:, self._owners]
            solved = self._solve(np.broadcast_to(self._all, present.shape), present)
            explained[batch] = solved.gains[:, 1:-1].sum(axis=1) / self._total
            ranks[batch] = solved.kept.sum(axis=1)
        return explained, ranks

    def _by_term(self, values: Any) -> Floats:
        return np.bincount(self._owners, values, len(self.terms)).astype(float)

    @lazy
    def within(self) -> Bools:
        """[i, j] says that term i is a margin of term j, as a is of a:b."""
        within = np.zeros((len(self.terms), len(self.terms)), bool)
        for j, outer in enumerate(self.terms):
            if len(outer.variables) > 1:
                within[:, j] = [term.variables < outer.variables for term in self.terms]
        return within

    def _dropped(self) -> tuple[Floats, Floats]:
        """Return what each term adds last, among the terms that do not contain it (type II)."""
        shares, df = np.empty(len(self.terms)), self._by_term(self._kept)
        slow = self.within.any(axis=1) | (not self._kept.all())
        spread, coordinates = (
            self._full.covariance_factor[0, :, int(self.centred) :],
            self._columns[:, -1],
        )
        for term in np.flatnonzero(~slow):
            directions = np.linalg.qr(spread[:, self._owners == term])[0]
            shares[term] = np.sum((coordinates @ directions) ** 2) / self._total
        having, itself = ~self.within[slow], np.identity(len(self.terms))[slow] > 0
        with_it, without = self._subsets(having), self._subsets(having & ~itself)
        df[slow] = with_it[1] - without[1]
        shares[slow] = np.where(df[slow] > 0, np.maximum(with_it[0] - without[0], 0), 0)
        return shares, df

    @lazy
    def _columns(self) -> Floats:
        """The design's columns and then y, along the orthonormal directions."""
        products = self._products[0, :-1, 1:]
        if not self.centred:
            products = products + np.outer(self._products[0, 0, :-1], self._offsets[1:])
        columns = self._full.basis[0] @ products
        # The size of y's coordinates is known without the cancellation in that product.
        columns[:, -1] = np.sqrt(self._full.gains[0, :-1]) * np.sign(columns[:, -1])
        columns[0] = 0
        return np.asarray(columns)

    def robust_f(self, given: Bools, added: Bools | None, df: float) -> float:
        """Return the Wald test of what some terms, or else all, add to the `given` ones."""
        assert self.solution.sandwich is not None
        columns = self._columns[:, :-1] / np.fmax(lengths(self._columns[:, :-1], 0), 1e-300)
        old = columns[:, given[self._owners]]
        new = columns if added is None else columns[:, added[self._owners]]
        new = new - old @ np.linalg.lstsq(old, new, 1e-12)[0]
        tested = np.linalg.svd(new, full_matrices=False)[0][:, : int(df)]
        coordinates = self._columns[:, -1] / self.solution.scales[0, -1]
        return wald_f(self.solution.sandwich, tested, coordinates)

    def _inflation(self) -> Floats:
        """Return Fox and Monette's (1992) generalised variance inflation of each term."""
        products = self._products[0, :-1, :-1]
        if self.centred:
            sums = products[0, 1:]
            products = products[1:, 1:] - np.outer(sums, sums / products[0, 0])
        else:
            lift = np.eye(len(products))
            lift[:, 0] += self._offsets[:-1]
            products = (lift @ products @ lift.T)[1:, 1:]
        spread = self._full.covariance_factor[0, :, int(self.centred) :]
        found = np.full(len(self.terms), np.nan)
        for term in np.unique(self._owners[self._kept]):
            own = np.flatnonzero((self._owners == term) & self._kept)
            blocks = products[np.ix_(own, own)], spread[:, own].T @ spread[:, own]
            found[term] = math.exp(sum(np.linalg.slogdet(block)[1] for block in blocks))
        return found

    def _tests(
        self, shares: Floats, df: Floats, left: float, given: Bools
    ) -> tuple[Floats, Floats]:
        """Return F and p for what each term adds to those in its row of `given`."""
        solution = self.solution
        if solution.sandwich:
            f = np.array(list(map(self.robust_f, given, np.identity(len(df), bool), df)))
        elif solution.family.known_dispersion:
            f = shares * self._total / solution.scales[0, -1] ** 2 / df
        else:
            return distributions.f_test(shares, df, left, solution.df[0])
        return f, distributions.f_p_value(f, df, solution.df[0])

    @np.errstate(all="ignore")
    def table(self) -> dict[str, Any]:
        moments, itself = self.solution.moments, np.identity(len(self.terms), bool)
        left, whole = metrics.fvu(moments)[0], metrics.tss(moments)[0]
        if not self.centred:
            left = 1 - metrics.r2_uncentered(moments)[0]
            left = self._full.gains[0, -1] / self._total if left < 1e-3 else left
            whole += moments.in_units(moments.weight * moments.mean_y**2, 2)[0]
        shares = self._by_term(self._full.gains[0, 1:-1]) / self._total
        df, (dropped, dropped_df) = self._by_term(self._kept), self._dropped()
        f, p_value = self._tests(shares, df, left, np.tri(len(df), k=-1, dtype=bool))
        drop_f, drop_p_value = self._tests(dropped, dropped_df, left, ~(self.within | itself))
        return {
            "term": [term.name for term in self.terms],
            "df": df.astype(int),
            "sum_sq": shares * whole,
            "f": f,
            "p_value": p_value,
            "drop_df": dropped_df.astype(int),
            "drop_sum_sq": dropped * whole,
            "drop_f": drop_f,
            "drop_p_value": drop_p_value,
            "partial_r2": dropped / (dropped + left),
            "vif": self._inflation(),
        }

    def gains(self, places: Floats | Ints) -> Floats:
        """Return each term's share, as (order, term), when the terms enter by their `places`."""
        orders = np.argsort(places[:, self._owners], axis=1, kind="stable")
        gains = [
            self._solve(orders[batch]).gains[:, 1:-1] for batch in self._in_batches(len(orders))
        ]
        by_column = np.take_along_axis(np.concatenate(gains), np.argsort(orders, axis=1), axis=1)
        return np.asarray(
            by_column @ (self._owners[:, None] == np.arange(len(self.terms))) / self._total
        )
