"""What only a real process, a terminal or a cluster can show."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import polars as pl
import pytest

from goodfit.cli import warm_up
from goodfit.kernels.threads import limited_to

PUROMYCIN = str(Path(__file__).parents[2] / "examples" / "puromycin.csv")
PIPES = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}


def loaded_by(*commands):
    code = (
        f"import sys; from goodfit.cli import run; assert not any(map(run, {commands!r})); "
        "print(*sys.modules, file=sys.stderr)"
    )
    environment = {**os.environ, "PYTHONIOENCODING": "ascii"}
    return subprocess.run([sys.executable, "-c", code], env=environment, check=True, **PIPES)


def test_looking_things_up_loads_nothing_heavy():
    done = loaded_by(["--help"], ["fit", "--help"], ["models"], ["explain", "outlier"])
    assert not {"numpy", "numba", "polars", "scipy", "matplotlib"} & set(done.stderr.split())
    assert "R^2" in done.stdout
    # A metric's meaning stands beside its formula, which is written with NumPy.
    done = loaded_by(["explain", "r2"])
    assert not {"numba", "polars", "scipy", "matplotlib"} & set(done.stderr.split())
    assert "1 - rss/tss" in done.stdout


def test_a_fit_loads_only_what_it_uses_and_prints_in_ascii():
    done = loaded_by(["fit", PUROMYCIN, "rate ~ conc"])
    assert not {"pandas", "matplotlib", "jinja2", "dask", "scipy.stats"} & set(done.stderr.split())
    assert "R^2 is 0.691" in " ".join(done.stdout.split())
    assert "\x1b" not in done.stdout


@pytest.mark.parametrize(
    ("models", "threads", "statuses"),
    [(["y ~ x", "y = a*x"], 2, [0]), (["y ~ x"], 1, []), (["y"], 2, []), ([], 2, [])],
)
def test_a_second_process_shares_the_compiling(monkeypatch, models, threads, statuses):
    started = []

    class Watched(subprocess.Popen):
        def __enter__(self):
            started.append(self)
            return self

    monkeypatch.setattr(subprocess, "Popen", Watched)
    with limited_to(threads), ExitStack() as stack:
        warm_up.start(models, stack)
        assert [helper.wait() for helper in started] == statuses


def test_a_closed_pipe_is_no_error():
    with subprocess.Popen([sys.executable, "-m", "goodfit", "models"], **PIPES) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == ("", 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("work", ["time.sleep(60)", "hashlib.pbkdf2_hmac('sha1', b'', b'', 10**9)"])
def test_ctrl_c_leaves_no_file_even_inside_a_native_call(tmp_path, work):
    code = f"""if True:
        import hashlib, signal, time
        from goodfit.cli import interrupts
        from goodfit.report.atomic import replacing
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with interrupts.prompt(), replacing('table.csv') as draft:
            draft.write_text('half')
            print(flush=True)
            {work}
    """
    with subprocess.Popen([sys.executable, "-c", code], cwd=tmp_path, **PIPES) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.1)
            process.send_signal(signal.SIGINT)
            assert (process.wait(5), process.stderr.read()) == (130, "")
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(("setting", "coloured"), [("", True), ("1", False)])
def test_no_color(goodfit, monkeypatch, setting, coloured):
    monkeypatch.setattr("goodfit.cli.console.is_terminal", lambda stream: True)
    monkeypatch.setattr("goodfit.cli.console._obeys_escapes", lambda: True)
    monkeypatch.setenv("NO_COLOR", setting)
    assert ("\x1b[" in goodfit("fit puromycin.csv 'rate ~ conc'").out) == coloured


def test_workers_give_the_local_answers(goodfit):
    distributed = pytest.importorskip("distributed")
    plate = pl.read_csv("plate.csv").filter(pl.col("compound") != "F")
    for part in range(3):
        plate.gather_every(3, part).write_csv(f"part{part}.csv", separator=";", decimal_comma=True)
    lines = {
        "score 'part*.csv' --y signal --predicted dose --by compound": "rss",
        "fit 'part*.csv' 'signal ~ dose + compound'": "estimate",
        "fit 'part*.csv' 'signal = logistic4(dose)' --by compound": "rss",
    }
    # Workers on threads start at once, and still receive their tasks pickled over the loopback.
    with distributed.LocalCluster(
        n_workers=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
    ) as cluster:
        for line, column in lines.items():
            assert goodfit(f"{line} --out here.csv").status == 0
            run = goodfit(f"{line} --out there.csv --scheduler {cluster.scheduler_address}")
            assert run.status == 0, run.err
            here, there = (
                pl.read_csv(name)[column].to_list() for name in ("here.csv", "there.csv")
            )
            assert there == pytest.approx(here, rel=1e-10)
        assert sum(worker.state.executed_count for worker in cluster.workers.values()) > 9
