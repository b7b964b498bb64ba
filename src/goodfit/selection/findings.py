"""The findings about a comparison of models, for one set of rows and for groups alike."""

from functools import partial

import numpy as np

from goodfit import findings as kinds
from goodfit.arrays import Bools, Floats
from goodfit.errors import listed, quoted
from goodfit.families.normal import KNOWN_ERRORS
from goodfit.findings import Finding, Severity
from goodfit.metrics import likelihood
from goodfit.rules import Described, Flags, Rule
from goodfit.selection.ranking import CRITERION_NAMES, Ranking
from goodfit.solvers.given import GivenSolution


def _rows_needed(ranking: Ranking, model: int) -> Floats:
    t = ranking.moments[model]
    corrected = ranking.criterion == "aicc" and t.family != KNOWN_ERRORS
    return np.asarray(
        t.p + 2 if ranking.criterion == "cv" else likelihood.charged(t) + 2 * corrected
    )


def _failed(ranking: Ranking, model: int) -> Bools:
    solution = list(ranking.solutions.values())[model]
    return ranking.of_groups(~solution.converged & (solution.rows.n > 0))


def _lacks_rows(ranking: Ranking, model: int) -> Bools:
    too_few = (ranking.n < _rows_needed(ranking, model)) & ~_failed(ranking, model)
    return np.asarray(too_few & ~ranking.ranked[:, model])


def reason_unranked(ranking: Ranking, model: int) -> str:
    solution = list(ranking.solutions.values())[model]
    if isinstance(solution, GivenSolution):
        return solution.reason
    if _lacks_rows(ranking, model)[0]:
        return f"it needs at least {_rows_needed(ranking, model)[0]:.0f} rows"
    if _failed(ranking, model)[0]:
        return "it did not converge"
    if ranking.criterion == "cv":
        return "some rows cannot be predicted without them"
    return "its likelihood is undefined"


def _unranked(model: int, ranking: Ranking) -> Described:
    name, reason = ranking.names[model], reason_unranked(ranking, model)
    message = f"{name!r} cannot be ranked by {CRITERION_NAMES[ranking.criterion]}: {reason}"
    message += f", and there are {ranking.n[0]}." if _lacks_rows(ranking, model)[0] else "."
    message += "" if ranking.decided[0] else " With fewer than two models to rank, nothing wins."
    return message, {"model": name, "reason": reason}


def _too_close(ranking: Ranking) -> Described:
    close = [model for model in ranking.order[0] if ranking.close[0, model]]
    leaders, gap = [ranking.names[model] for model in close], float(ranking.deltas[0, close[-1]])
    message = (
        f"The data cannot separate {quoted(leaders)}: they are only {gap:.2g} apart in "
        f"{'cv_rmse' if ranking.criterion == 'cv' else CRITERION_NAMES[ranking.criterion]}."
    )
    if ranking.outsearched[0].any():
        message = (
            f"The data cannot separate {quoted(leaders)}: they are {gap:.2g} apart in "
            f"{CRITERION_NAMES[ranking.criterion]}, which does not charge for a search."
        )
    return message, {"models": leaders, "delta": gap}


def _lead_from_search(ranking: Ranking) -> Described:
    rival = next(model for model in ranking.order[0] if ranking.outsearched[0, model])
    best, other = ranking.names[ranking.winners[0]], ranking.names[rival]
    p_value = float(ranking.chances[0, rival])
    message = (
        f"{best!r} chose a frequency or a place from many, and noise alone could give it this "
        f"lead over {other!r} (p = {p_value:.2g}, allowing for the search)."
    )
    advice = f"Prefer {other!r}, or fix the frequency or place if it was known beforehand."
    return message, {"model": best, "rival": other, "p_value": p_value, "advice": advice}


def ranking_rules(ranking: Ranking) -> list[Rule[Ranking]]:
    """Return the rules that need no second look at the rows."""

    def otherwise_unranked(ranking: Ranking, model: int) -> Bools:
        return ~(ranking.ranked[:, model] | _lacks_rows(ranking, model))

    causes = (kinds.TOO_FEW_ROWS, _lacks_rows), (kinds.NOT_RANKED, otherwise_unranked)
    rules: list[Rule[Ranking]] = [
        Rule(kind, partial(applies, model=model), partial(_unranked, model))
        for model in range(len(ranking.solutions))
        for kind, applies in causes
    ]
    return [
        *rules,
        Rule(kinds.TOO_CLOSE, lambda r: r.close.sum(axis=1) > 1, _too_close),
        Rule(kinds.LEAD_FROM_SEARCH, lambda r: r.outsearched.any(axis=1), _lead_from_search),
    ]


def winner_rule(ranking: Ranking, checks: Flags) -> Rule[Ranking]:
    """`checks` says which groups' winners fail each check of their residuals."""
    doubts = [
        (kind.code, ranking.of_groups(applies) & (ranking.winners == model))
        for model, solution in enumerate(ranking.solutions.values())
        for kind, applies in (solution.flags if model in ranking.winners else ())
        if kind.severity.at_least(Severity.WARNING) and kind is not kinds.TOO_FEW_ROWS
    ]
    doubts += [(kind.code, applies) for kind, applies in checks]

    def describe(ranking: Ranking) -> Described:
        best = ranking.names[ranking.winners[0]]
        codes = list(dict.fromkeys(code for code, applies in doubts if applies[0]))
        message = f"Even the best model, {best!r}, fails its checks: {listed(codes)}."
        return message, {"model": best, "codes": codes}

    return Rule(
        kinds.WINNER_DOUBTFUL, lambda _: np.any([flags for _, flags in doubts], axis=0), describe
    )


def general_findings(ranking: Ranking, same_weights: bool) -> list[Finding]:
    """Return the findings that are about the data or the models, rather than one group."""
    found, solutions = [], list(ranking.solutions.values())
    if not ranking.same_scale:
        scales = list(dict.fromkeys(solution.response.name for solution in solutions))
        cv = ranking.criterion == "cv"
        how = "the errors are measured" if cv else "the Jacobian puts every likelihood"
        found.append(
            kinds.RESPONSE_TRANSFORMED.found(
                f"The responses differ ({listed(scales)}); {how} on the original scale.",
                advice="Compare rmse_original; sigma and R² are each on their own model's scale.",
                responses=scales,
            )
        )
    if (
        ranking.as_counts
        and ranking.cv_errors is None
        and not all(s.family.is_discrete for s in solutions)
    ):
        message = (
            "y is whole numbers, so a continuous model is scored by the probability that it "
            "gives to y ± ½."
        )
        found.append(
            kinds.READ_AS.found(
                message,
                advice="That makes the criteria comparable; they can differ from a fit's own.",
            )
        )
    if not same_weights:
        found.append(kinds.WEIGHTS_DIFFER.found("The fits weight the rows differently."))
    return [*found, *solutions[0].rows.findings]
