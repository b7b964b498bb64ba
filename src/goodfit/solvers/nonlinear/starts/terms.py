"""Sums of alike terms, built one term at a time from the residuals.

Random draws must place every peak at once, which is hopeless beyond a few. This is matching pursuit
(Mallat and Zhang 1993), with all the terms so far refitted after each new one.
"""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from goodfit.arrays import Floats, Ints
from goodfit.kernels.segments import group_of_rows
from goodfit.models.curve import Curve
from goodfit.models.equation import Equation
from goodfit.models.expression import Expression, Item
from goodfit.models.spec import Constraints
from goodfit.models.symmetry import separate_terms
from goodfit.solvers.nonlinear.problems import SCREEN, Effort, InMemory, Limits, of_arrays
from goodfit.solvers.nonlinear.starts.best import Best, narrow
from goodfit.solvers.nonlinear.starts.random_starts import Draws, draw

_GLANCE, _REFIT, _POLISH = Effort(10, 10, 1e-3), Effort(8, 8, 1e-2), Effort(60, 60, 1e-6)
_LEVEL = "(level)"
_WINDOWS = 1 / 256, 1 / 64, 1 / 16, 1 / 4, 1  # as shares of the rows
_FEWEST_ROWS, _DRAWS, _DRAWS_FOR_WAVES, _GLANCES = 5, 24, 150, 4
_MOST_FAILURES = 3


class Term(NamedTuple):
    alone: Curve  # the term plus a constant
    places: Ints  # where each parameter of that is in the whole curve; -1 for the constant
    own: Ints  # the places of the parameters that no other term has
    amplitudes: Ints  # and of the linear ones among them


def terms_of(curve: Curve) -> list[Term]:
    """Return the terms that can be switched on one by one, if some of them are alike."""
    searched = tuple(name for name, flag in zip(curve.names, curve.searched, strict=True) if flag)
    return _terms(curve.form.expression, curve.names, curve.linear, searched)


@lru_cache(maxsize=64)
def _terms(
    expression: Expression, names: tuple[str, ...], linear: int, searched: tuple[str, ...]
) -> list[Term]:
    usable = [
        term
        for term in separate_terms(expression)
        if term.expression.columns
        and set(term.own) & set(names[:linear])
        and set(term.own) & set(searched)
    ]
    shapes = [term.shape for term in usable]
    if len(set(shapes)) == len(shapes):
        return []
    found = []
    # A term of its own kind is usually a background, so it comes first.
    for term in sorted(usable, key=lambda term: shapes.count(term.shape) > 1):
        last = len(term.expression.items) - 1
        level = Item("param", (), _LEVEL), Item("+", (last, last + 1))
        whole = Expression((*term.expression.items, *level))
        params = tuple(sorted(whole.params, key=lambda name: name not in names[:linear]))
        alone = Curve.of(Equation(whole, params), Constraints())
        places = np.array([names.index(name) if name in names else -1 for name in alone.names])
        own = np.array([names.index(name) for name in term.own])
        found.append(Term(alone, places, own, own[own < linear]))
    return found


def grow(problem: InMemory, groups: Ints, best: Best, terms: list[Term]) -> None:
    """Offer `best` the fit that comes of adding the terms in turn."""
    curve, count = problem.curve, 16
    base = np.tile(curve.start, (len(groups), 1))
    drawn = draw(problem, groups, Draws(0, count), base, np.ones((count, len(curve.names)), bool))
    params = narrow(problem, groups, drawn, SCREEN, 1)[0][:, 0]
    params = _without(problem, groups, params, terms)
    for turn, term in enumerate(terms):
        params = _with_term(problem, groups, params, term, turn, turn == 0)
        params = _without(problem, groups, params, terms[turn + 1 :])
    best.offer(groups, *narrow(problem, groups, params[:, None], _POLISH, 1))


def repair(problem: InMemory, groups: Ints, best: Best, terms: list[Term]) -> None:
    """Move the terms that do least to where the residuals need one, for as long as that helps."""
    failures = np.zeros(len(groups), np.int64)
    for turn in range(2 * len(terms) + _MOST_FAILURES):
        params, before = best.params[groups], best.rss[groups]
        losses = [
            problem.descend(groups, params, SCREEN, _switched_off(problem.curve, [term])).rss
            for term in terms
        ]
        chosen = np.argsort(losses, axis=0)[failures % len(terms), np.arange(len(groups))]
        for place in np.unique(chosen):
            term, at = terms[place], chosen == place
            rest = _without(problem, groups[at], params[at], [term])
            params[at] = _with_term(problem, groups[at], rest, term, len(terms) + turn, False)
        params = problem.descend(groups, params, _REFIT).params
        glanced = problem.descend(groups, params, _GLANCE)
        # Polishing many terms is dear, so it is kept for what has nearly caught up.
        near = glanced.rss < 1.02 * before
        if near.any():
            found = narrow(problem, groups[near], glanced.params[near, None], _POLISH, 1)
            best.offer(groups[near], *found)
        gained = best.rss[groups] < before * (1 - 0.1 / problem.sizes[groups])
        failures = np.where(gained, 0, failures + 1)
        going = failures < min(_MOST_FAILURES, len(terms))
        groups, failures = groups[going], failures[going]
        if not len(groups):
            return


def _switched_off(curve: Curve, terms: list[Term]) -> Limits:
    lower, upper = curve.lower.copy(), curve.upper.copy()
    for term in terms:
        lower[term.amplitudes] = upper[term.amplitudes] = 0
    return lower, upper


def _without(problem: InMemory, groups: Ints, params: Floats, terms: list[Term]) -> Floats:
    """Return the fit of all the other terms."""
    return problem.descend(groups, params, _REFIT, _switched_off(problem.curve, terms)).params


@np.errstate(all="ignore")
def _with_term(
    problem: InMemory, groups: Ints, params: Floats, term: Term, seed: int, is_first: bool
) -> Floats:
    """Return the parameters with a term that was off fitted to the residuals."""
    curve, real = problem.curve, term.places >= 0
    columns, errors, roots, starts = problem.residuals(groups, params)
    errors = np.nan_to_num(errors, nan=0.0, posinf=0.0, neginf=0.0)
    lower = np.where(real, curve.lower[term.places], -np.inf)
    upper = np.where(real, curve.upper[term.places], np.inf)
    alone = replace(term.alone, lower=lower, upper=upper)
    weights = np.square(roots / roots.max())
    whole = of_arrays(alone, columns, errors, starts, weights)
    rows, bounds = _windows(columns[alone.form.columns[0]], errors * roots, starts)
    near = of_arrays(alone, {n: x[rows] for n, x in columns.items()}, errors[rows], bounds)
    # What the terms have in common, such as one width, has been settled by the first.
    common = real & ~np.isin(term.places, term.own) & (not is_first)
    base = np.where(common, params[:, term.places], np.nan).repeat(len(_WINDOWS), axis=0)
    random = Draws(seed, _DRAWS_FOR_WAVES if alone.periodic else _DRAWS)
    keep = np.ones((random.count, len(real)), bool)
    drawn = draw(near, np.arange(len(base)), random, base, keep)
    each, best = np.arange(len(groups)), Best(whole)
    tried = narrow(whole, each, drawn.reshape(len(groups), -1, len(real)), SCREEN, _GLANCES)[0]
    best.offer(each, *narrow(whole, each, tried, _GLANCE, _GLANCES))
    taken = real & ~common
    params = params.copy()
    params[:, term.places[taken]] = np.nan_to_num(best.params[:, taken], nan=1.0)
    return params


def _windows(x: Floats, errors: Floats, starts: Ints) -> tuple[Ints, Ints]:
    """Return runs of rows of several lengths round each group's worst misfit, and their bounds.

    Draws take their sizes from the rows, so in a short run they make a narrow term in that place.
    """
    order, found = np.lexsort([x, group_of_rows(starts)]), []
    for rows in np.split(order, starts[1:-1]):
        sums = np.append(0, np.cumsum(errors[rows] - np.median(errors[rows])))
        for share in _WINDOWS:
            size = min(max(int(share * len(rows)), _FEWEST_ROWS), len(rows))
            core = (size + 1) // 2
            middle = int(np.abs(sums[core:] - sums[:-core]).argmax()) + core // 2
            first = min(max(middle - size // 2, 0), len(rows) - size)
            found.append(rows[first : first + size])
    return np.concatenate(found), np.append(0, np.cumsum([len(rows) for rows in found]))
