import os
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from goodfit.kernels import compiled

compiled.CHECK_ALL = True

ROOT = Path(__file__).parent.parent
BENCHMARKS = ROOT / "benchmarks"


@pytest.fixture(scope="session")
def reference():
    """The folder of NIST's and R's results, which is not part of this repository."""
    folder = Path(os.environ.get("GOODFIT_REFERENCE", ROOT.parent / "shared" / "reference"))
    if not folder.is_dir():
        reason = f"no reference data in {folder}; set GOODFIT_REFERENCE"
        if os.environ.get("GOODFIT_REQUIRE_REFERENCE"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder


@pytest.fixture(scope="session")
def calibration():
    return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "calibration.py")))


@pytest.fixture(scope="session")
def criteria():
    return SimpleNamespace(**runpy.run_path(str(BENCHMARKS / "criteria_study.py")))


@pytest.fixture
def mtcars(reference):
    return pd.read_csv(reference / "r" / "mtcars.csv")


@pytest.fixture
def table():
    """Sound data for `y ~ x + z`, with three rival predictions."""
    rng, n = np.random.default_rng(1), 120
    x, z = rng.uniform(1, 10, n), rng.normal(size=n)
    f = 1 + 2 * x + z
    rivals = {
        name: f + sd * rng.normal(size=n) for name, sd in {"a": 0.5, "b": 0.55, "c": 2}.items()
    }
    columns = {"x": x, "z": z, "y": f + rng.normal(size=n), "w": rng.uniform(0.5, 2, n)}
    labels = {"site": np.arange(n) % 12, "half": np.arange(n) // 60, "t": rng.permutation(n)}
    return pd.DataFrame({**columns, **rivals, **labels})


@pytest.fixture
def on_dask():
    import dask
    import dask.dataframe as dd

    with dask.config.set(scheduler="synchronous"):
        # The second partition is empty.
        yield lambda frame: dd.from_map(
            lambda rows: frame[rows], [slice(50), slice(0), slice(50, None)], meta=frame[:0]
        )


@pytest.fixture
def frame():
    chance = np.random.default_rng(7)
    a, b, g = chance.uniform(1, 5, 40), chance.normal(size=40), np.resize(list("pqr"), 40)
    y = 10 + 2 * a - b + (g == "q") + chance.normal(size=40)
    columns = {"a": a, "b": b, "g": g, "y": y, "w": chance.uniform(0.5, 3, 40)}
    return pd.DataFrame(columns, index=chance.permutation(40) + 100)


@pytest.fixture(scope="module")
def data():
    rng, n = np.random.default_rng(5), 90
    frame = pd.DataFrame({"x": rng.uniform(1, 9, n), "w": rng.uniform(0.5, 3, n)})
    frame = frame.assign(g=rng.choice(list("abc"), n), h=rng.choice(["u", "v"], n))
    frame = frame.assign(z=frame.x + rng.normal(size=n), site=rng.integers(0, 12, n))
    return frame.assign(y=20 + frame.x * (frame.g == "b") - frame.z + rng.normal(size=n))
