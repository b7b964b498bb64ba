import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def study():
    path = Path(__file__).parents[2] / "benchmarks" / "families_study.py"
    return SimpleNamespace(**runpy.run_path(str(path)))


@pytest.fixture(scope="session")
def drawn():
    """Simulated rows with a response for each family, named after it."""
    rng, n = np.random.default_rng(1), 90
    x, z, hours = rng.uniform(0, 2, n), rng.normal(size=n), rng.uniform(1, 5, n)
    mu, chance, tries = (
        np.exp(1 + 0.8 * x + 0.2 * z),
        1 / (1 + np.exp(1 - x)),
        rng.integers(3, 12, n),
    )
    columns = {
        "count": rng.poisson(mu),
        "events": rng.poisson(mu * hours),
        "clumped": rng.negative_binomial(3, 3 / (3 + mu)),
        "yes": rng.binomial(1, chance),
        "wins": rng.binomial(tries, chance),
        "amount": rng.gamma(4, mu / 4),
        "rough": mu + rng.standard_t(4, n),
    }
    others = {"g": np.resize(["a", "b", "c"], n), "w": rng.integers(1, 4, n), "dy": 0.5 + x}
    return pd.DataFrame({"x": x, "z": z, "hours": hours, "tries": tries, **others, **columns})
