"""However the rows arrive, the answer is the same."""

import itertools
import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from oracles import exact_score

import goodfit as gf

N, CUTS = 3000, [0, 0, 700, 700, 1900, 2990, 3000]
LINEAR = "y ~ x*level + poly(z, 2) + ns(t, 3) + scale(w)"
CURVE = "signal = a*exp(-k*(x - 1e9)) + c"


@pytest.fixture(scope="module")
def table():
    """Simulated rows at an offset of 1e9, with gaps, and a level that only the last rows have."""
    rng = np.random.default_rng(7)
    x, level = rng.uniform(0, 5, N), rng.choice(["a", "b"], N)
    level[-10:] = "c"
    y = 1e9 + x + 2 * (level == "b") + rng.normal(size=N)
    frame = pd.DataFrame(
        {"x": x + 1e9, "y": y, "f": y + rng.normal(size=N), "level": level, "one": 1}
    )
    frame = frame.assign(z=rng.normal(size=N), t=rng.normal(size=N), w=rng.uniform(1, 2, N))
    frame = frame.assign(
        signal=4 * np.exp(-x) + 1e9 + rng.normal(0, 0.1, N), key=rng.choice(["p", "q", None], N)
    )
    frame.loc[[5, 800], "z"] = np.nan
    return frame


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, processes=True, **options) as cluster, Client(cluster) as client:
        yield client


def parts(table):
    return [table[a:b] for a, b in itertools.pairwise(CUTS)]


@pytest.fixture(params=["polars", "chunks", "lazy", "csv", "parquet", "dask"])
def routed(request, table, tmp_path, monkeypatch):
    monkeypatch.setattr("goodfit.data.rows.HELD_CELLS", 5000)
    monkeypatch.setattr("goodfit.api.scoring._LOADED_CELLS", 0)
    monkeypatch.setattr("goodfit.data.streams._BATCH_ROWS", 400)
    if request.param == "dask":
        request.getfixturevalue("client")
        return dd.from_map(pd.DataFrame.copy, parts(table), meta=table[:0])
    if request.param == "chunks":
        for place, part in enumerate(parts(table)):
            part.to_parquet(tmp_path / f"{place}.parquet")
        return str(tmp_path / "*.parquet")
    if request.param in ("csv", "parquet"):
        getattr(table, f"to_{request.param}")(
            path := tmp_path / f"all.{request.param}", index=False
        )
        return path
    return pl.from_pandas(table).lazy() if request.param == "lazy" else pl.from_pandas(table)


def answers(data):
    found = {}
    for by in (None, "key", "one"):
        results = {
            "score": gf.score("y", "f", data, weights="w", by=by),
            "line": gf.fit(
                LINEAR if by != "key" else "y ~ x", data, weights="1/w", by=by, cov="HC1"
            ),
            "curve": gf.fit(CURVE, data, weights="w", by=by),
        }
        for name, result in results.items():
            for key, one in result.items() if by else [(None, result)]:
                numbers = [one.n, one.r2, one.rss, one.mae]
                if name != "score":
                    numbers += [one.aicc, *one.params.values(), *one.std_errors.values()]
                found[name, by, str(key)] = numbers
    found["compare"] = list(gf.compare(["y ~ x", "y ~ x + z", "y ~ x + t"], data).weights.values())
    found["cluster"] = list(gf.fit("y ~ x", data, cluster="level").std_errors.values())
    return found


def test_the_route_does_not_change_the_answer(table, routed):
    expected, found = answers(table), answers(routed)
    assert found.keys() == expected.keys() and ("curve", "key", "None") in found
    for name, numbers in found.items():
        assert numbers == pytest.approx(expected[name], rel=1e-10, abs=0), name
    for name in ("score", "line", "curve"):
        assert found[name, "one", "1"] == pytest.approx(found[name, None, "None"], rel=1e-10, abs=0)
    exact = exact_score(table.y, table.f, table.w)["r2"]
    assert found["score", None, "None"][1] == pytest.approx(float(exact), rel=1e-12, abs=0)


def test_each_group_is_checked_and_tabulated_as_it_is_alone(table, routed):
    fits = gf.fit(CURVE, routed, by="key")
    checks, limits = fits.diagnose("t"), fits.table("parameters", level=0.9)
    scores = gf.score("y", "f", routed, by="key").diagnose()
    for key in "pq":
        own = table[table.key == key]
        alone = gf.fit(CURVE, own)
        pairs = (checks, alone.diagnose("t")), (scores, gf.score("y", "f", own).diagnose())
        for found, expected in pairs:
            assert list(found[key].table()["p_value"]) == pytest.approx(
                list(expected.table()["p_value"]), rel=1e-4, nan_ok=True
            )
        lows = [low for at, low in zip(limits["key"], limits["low"], strict=True) if at == key]
        assert lows == pytest.approx([low for low, _ in alone.intervals(0.9).values()], rel=1e-6)


def test_batches_and_dask_arrays(table, client):
    expected = gf.score("y", "f", table, weights="w").r2
    tuples = ((part.y, part.f, part.w) for part in parts(table))
    y, f, w = (
        da.from_array(table[c].to_numpy(), size)
        for c, size in zip("yfw", (500, 700, 900), strict=True)
    )
    scores = (
        gf.score("y", "f", iter(parts(table)), weights="w"),
        gf.score(tuples),
        gf.score(y, f, weights=w),
    )
    assert [score.r2 for score in scores] == pytest.approx([expected] * 3, rel=1e-12, abs=0)
    X = table[["x", "t"]].to_numpy()
    assert gf.ols(da.from_array(X, (400, 1)), y).params == pytest.approx(
        gf.ols(X, table.y).params, rel=1e-12, abs=0
    )


def test_a_worker_killed_mid_run_changes_nothing(table, client, tmp_path):
    def die_once(part, marker=tmp_path / "died"):
        if len(part) > 1000 and not marker.exists():
            marker.touch()
            os._exit(1)
        return part

    calm, shaken = (
        dd.from_map(f, parts(table), meta=table[:0]) for f in (pd.DataFrame.copy, die_once)
    )
    assert gf.fit("y ~ x + level", shaken).to_dict() == gf.fit("y ~ x + level", calm).to_dict()
    assert (tmp_path / "died").exists()


def big_job(threads=None):
    rng = np.random.default_rng(8)
    x, noise = rng.uniform(0, 5, (2, 1_200_000))
    data = {
        "x": x,
        "y": np.exp(-x) + noise,
        "few": rng.integers(0, 9, len(x)),
        "many": rng.integers(0, 50_000, len(x)),
    }
    return [
        gf.score("y", "x", data, threads=threads).r2,
        *(gf.score("y", "x", data, by=by, threads=threads).r2.tolist() for by in ("few", "many")),
        dict(gf.fit("y ~ x + C(few)", data, threads=threads).std_errors),
        dict(gf.fit("y = a*exp(-k*x) + c", data, threads=threads).params),
    ]


def test_threads_do_not_change_a_result():
    with ThreadPoolExecutor(3) as pool:
        one, two, five = pool.map(big_job, [1, 2, 5])
    assert one == two == five


def in_child(path):
    return big_job(), gf.fit("y ~ x", path, by="key").table()["r2"].to_list()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_works(table, tmp_path):
    table.to_csv(path := tmp_path / "table.csv", index=False)
    expected, context = in_child(path), multiprocessing.get_context("fork")
    answers = context.Queue()
    child = context.Process(target=lambda: answers.put(in_child(path)), daemon=True)
    child.start()
    assert answers.get(timeout=60) == expected


def test_a_file_that_changed_is_noticed(table, tmp_path, monkeypatch):
    monkeypatch.setattr("goodfit.data.rows.HELD_CELLS", 0)
    table.to_parquet(path := tmp_path / "table.parquet")
    fits = gf.fit("y ~ x", path), gf.fit("y ~ x", pl.scan_parquet(path))
    table.assign(y=table.y + 1).to_parquet(path)
    for fit in fits:
        with pytest.raises(gf.GoodfitError, match="changed"):
            fit.table("rows")
