"""Which plots apply to each type of result, and what the report says about each."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from goodfit.errors import GoodfitError
from goodfit.report import scatter
from goodfit.report.plots import bars, curves, groups, single_views
from goodfit.report.plots.abscissa import common_predictor
from goodfit.report.plots.canvas import COLOURS, Canvas
from goodfit.report.plots.scene import Scene
from goodfit.report.plots.view import View, Views
from goodfit.results.comparison import Comparison
from goodfit.results.diagnosis import Diagnosis, GroupedDiagnosis
from goodfit.results.fit import Fit
from goodfit.results.grouped_comparisons import GroupedComparison
from goodfit.results.grouped_fits import GroupedFit
from goodfit.results.grouped_scores import ColumnScores, GroupedScore
from goodfit.results.predictions import GroupedPredictionComparison, PredictionComparison
from goodfit.results.score import Score
from goodfit.selection.ranking import CRITERION_NAMES

_WINS = "How many groups each model wins."


def views_of(result: Any) -> tuple[Views, str | None]:
    """Return the plots that apply and, if the rows are out of reach, why."""
    match result:
        case Fit() | Score():
            scene = Scene(result, result.solution() if isinstance(result, Fit) else None)
            return single_views.views(scene), scene.why_no_rows
        case Diagnosis() if isinstance(result.result, Fit | Score):
            scene = Scene(result.result)
            found = single_views.views(scene)
            if "residuals" in found:
                checks = single_views.residual_views(scene, drifts=result.order == "row")
                found = {**checks, **found, **checks}
            return found, scene.why_no_rows
        case Diagnosis() | GroupedDiagnosis():
            return views_of(result.result)
        case Comparison():
            return _comparison(result), None
        case PredictionComparison():
            return _predictions(result), None
        case GroupedComparison():
            return _grouped_comparison(result), None
        case GroupedPredictionComparison():
            return _grouped_predictions(result), None
        case GroupedFit():
            return _grouped_fit(result), None
        case GroupedScore() | ColumnScores():
            return _grouped_score(result)
    raise GoodfitError(f"A {type(result).__name__} is not a result. Plot a score or a fit.")


def _predictions(result: PredictionComparison) -> Views:
    if not result.n:
        return {}
    scenes = {name: Scene(result.scores[name]) for name in result.ranking[: groups.MOST_PANELS]}
    paired = "Each R² minus the best one. An interval that reaches zero may be chance."
    panels = partial(groups.multiples, scenes, None, "Observed against predicted values")
    return {
        "differences": View(partial(bars.differences, result), paired),
        "ranking": View(partial(bars.scores, result)),
        "observed": View(panels, "Perfect predictions would lie on the line.", False),
    }


def _grouped_predictions(result: GroupedPredictionComparison) -> Views:
    scores = {"groups": View(partial(groups.rival_scores, result), "Each group's R² by model.")}
    wins = {"wins": View(partial(bars.wins, result), _WINS)}
    own = scores | wins if len(result) <= bars.MOST_ROWS else wins | scores
    return own | _predictions(result.overall)


def _ranked(result: Any) -> View:
    caption = f"Each group's {scatter.headline(result)[0]}, from best to worst."
    return View(partial(groups.ranking, result), caption)


def _grouped_score(result: GroupedScore | ColumnScores) -> tuple[Views, str | None]:
    def draw(canvas: Canvas) -> None:
        places, how = groups.shown_places(result)
        rows = {}
        if isinstance(result, GroupedScore):
            filled = [place for place in places if result.n[place]]
            rows = dict(zip(filled, result.solutions(filled), strict=True))
        scenes = {groups.name_at(result, p): Scene(result.at(p), rows.get(p)) for p in places}
        groups.multiples(scenes, None, f"Observed against predicted {how}", canvas)

    found = {"ranking": _ranked(result)}
    whole = result.pooled if isinstance(result, GroupedScore) else result.at(int(result.n.argmax()))
    if not (why := Scene(whole).why_no_rows):
        found["groups"] = View(draw, "Perfect predictions would lie on the line.", False)
    return found, why


def _grouped_fit(result: GroupedFit) -> Views:
    solution = result.solution()
    column = None if solution.mean.predictors.labels else common_predictor([solution])
    places, how = groups.shown_places(result)
    scenes = {groups.name_at(result, place): Scene(result.at(place)) for place in places}
    title = f"{result.model}, {how}"
    caption = "Each group's data and fit, with {level} bands." if column else "Each group's fit."
    found = {"groups": View(partial(groups.multiples, scenes, column, title), caption, False)}

    def overlay(column: str, canvas: Canvas) -> None:
        filled = {name: scene for name, scene in scenes.items() if scene.result.n}
        series = [curves.Series(name, s, s.cells[0].rows) for name, s in filled.items()]
        curves.fit(series, column, title, canvas)

    if column and len(result) <= len(COLOURS):
        found["fit"] = View(partial(overlay, column))
    ranking = {"ranking": _ranked(result)}
    return found | ranking if len(result) <= groups.MOST_PANELS else ranking | found


def _shared_column(fits: Mapping[str, Any]) -> str | None:
    """Return the column along which all these models can be drawn as single curves."""
    solutions = [fit.solution() for fit in fits.values()]
    responses = {s.response.name: s.response.columns for s in solutions}
    comparable = len(responses) == 1 or all(len(columns) == 1 for columns in responses.values())
    # With trials a curve is of proportions, and without them of counts.
    comparable &= len({solution.rows.selection.trials is None for solution in solutions}) == 1
    if not comparable or any(solution.mean.predictors.labels for solution in solutions):
        return None
    return common_predictor(solutions)


def _rivals(fits: Mapping[str, Fit], column: str) -> curves.Rivals:
    shown = next(fit for fit in fits.values() if column in fit.predictors)
    return curves.Rivals(Scene(shown), {name: fit.solution() for name, fit in fits.items()})


def _same_groups(fits: Sequence[GroupedFit]) -> bool:
    return len({(fit.by, len(fit)) for fit in fits}) == 1


def _comparison(result: Comparison) -> Views:
    weights = {"weights": View(partial(bars.weights, result), "How the models rank.")}
    fits: dict[str, Any] = {
        f"{name} ({bars.standing(result, name)})": result.fits[name]
        for name in result.ranking[: len(COLOURS)]
    }
    column = _shared_column(fits)
    grouped = [fit for fit in fits.values() if isinstance(fit, GroupedFit)]
    criterion = CRITERION_NAMES[result.criterion]
    which = f"The best {len(fits)} of {len(result.fits)}" if len(fits) < len(result.fits) else "The"
    title, caption = f"{which} models, ranked by {criterion}", "The data and each model's curve."
    found: Views = {}
    if column and not grouped:
        found["models"] = View(
            partial(curves.overlaid, _rivals(fits, column), column, title), caption
        )
    elif column and _same_groups(grouped) and column in grouped[0].at(0).predictors:
        draw = partial(_models_by_group, grouped[0], fits, column, title)
        found["models"] = View(draw, caption, False)
    found |= weights
    if isinstance(winner := result.fits.get(result.best or ""), Fit):
        scene = Scene(winner)
        own = single_views.views(scene)
        found |= {k: v if k == "residuals" else v._replace(caption="") for k, v in own.items()}
    return found


def _models_by_group(
    leader: GroupedFit | GroupedComparison,
    fits: Mapping[str, Any],
    column: str,
    title: str,
    canvas: Canvas,
) -> None:
    places, how = groups.shown_places(leader)
    panels = {}
    for place in places:
        own = {n: fit.at(place) if isinstance(fit, GroupedFit) else fit for n, fit in fits.items()}
        rivals, detail = _rivals(own, column), ""
        if isinstance(leader, GroupedFit):
            rivals = rivals._replace(scene=Scene(leader.at(place)))
        else:
            best = leader.at(place).best
            detail = (
                f"best: {best.removeprefix(rivals.response).lstrip(' =')}" if best else "no winner"
            )
        panels[groups.name_at(leader, place)] = detail, rivals
    groups.rival_multiples(panels, column, f"{title}, {how}", canvas)


def _grouped_comparison(result: GroupedComparison) -> Views:
    wins = {"wins": View(partial(bars.wins, result), _WINS)}
    leaders = sorted(result.fits, key=lambda name: -result.wins[name])[: len(COLOURS)]
    fits = {name: result.fits[name] for name in leaders}
    if not (column := _shared_column(fits)):
        return wins
    draw = partial(_models_by_group, result, fits, column, "The models")
    panels = {"groups": View(draw, "Each group's data, and each model's curve.", False)}
    return panels | wins if len(result) <= groups.MOST_PANELS else wins | panels
