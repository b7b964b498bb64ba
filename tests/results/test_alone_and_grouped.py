"""A group's metrics and findings are those of the same rows alone. All data are simulated."""

import numpy as np
import pandas as pd
import pytest

import goodfit as gf
from goodfit.metrics.metric import METRICS


@pytest.fixture(scope="module")
def table():
    rng, parts = np.random.default_rng(3), []
    shapes = {
        "line": lambda x: x + rng.normal(size=len(x)),
        "bent": lambda x: np.sin(x) + rng.normal(0, 0.05, len(x)),
        "constant": lambda x: np.full(len(x), 0.1),
        "zero": np.zeros_like,
        "exact": lambda x: 1 + 2 * x,
        "huge": lambda x: 1e200 * (x + rng.normal(size=len(x))),
        "tiny": lambda x: 1e-200 * (x + rng.normal(size=len(x))),
    }
    for name, shape in shapes.items():
        for n in (1, 2, 4, 40):
            x = np.linspace(1, 9, n)
            y = shape(x)
            parts.append(
                pd.DataFrame(
                    {"g": f"{name} {n}", "x": x, "y": y, "f": 0.9 * y, "site": np.arange(n) // 20}
                )
            )
    found = pd.concat(parts, ignore_index=True)
    found.loc[20, "y"] = np.nan
    return found


VERBS = {
    "fit": lambda data, **by: gf.fit("y ~ x", data, **by),
    "score": lambda data, **by: gf.score(
        "y", "f", data, missing="drop", baseline=1, n_params=2, **by
    ),
    "compare": lambda data, **by: gf.compare(["y ~ x", "y ~ 1", "y ~ x + I(x^2)"], data, **by),
    "cv": lambda data, **by: gf.compare(["y ~ x", "y ~ 1"], data, criterion="cv", **by),
    "predictions": lambda data, **by: gf.compare_predictions(
        "y", ["f", "x"], data, missing="drop", cluster="site", **by
    ),
}


@pytest.mark.parametrize("verb", VERBS.values(), ids=VERBS)
def test_each_group_has_the_findings_that_it_has_alone(table, verb):
    columns = verb(table, by="g").table()
    for key, codes in zip(columns["g"], columns["findings"], strict=True):
        alone = {finding.code for finding in verb(table[table.g == key]).findings}
        assert set(filter(None, codes.split(", "))) == alone, key


@pytest.mark.parametrize("verb", [VERBS["fit"], VERBS["score"]], ids=["fit", "score"])
def test_a_metric_is_the_same_as_a_number_and_in_an_array(table, verb):
    grouped = verb(table, by="g")
    for name in filter(lambda name: hasattr(grouped, name), METRICS):
        numbers = [getattr(one, name) for one in grouped.values()]
        assert numbers == pytest.approx(
            getattr(grouped, name).tolist(), rel=1e-14, abs=0, nan_ok=True
        ), name
