"""The kernel cache, with tiny kernels."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numba
import pytest
from conftest import ROOT

from goodfit.kernels import cache
from goodfit.kernels.compiled import kernel
from goodfit.progress import LISTENER

HELPER = "\nfrom goodfit.kernels.compiled import inner\n\n@inner\ndef answer():\n    return {}\n"
TINY = """
from goodfit.kernels.compiled import kernel
from goodfit.kernels.lanes import answer

@kernel
def tiny() -> int:
    return answer()
"""


def doubled(x: float) -> float:
    return 2 * x


def compilations():
    """Use a kernel as a new process would. Return, for each compilation, whether it is kept."""
    heard = []
    token = LISTENER.set(SimpleNamespace(compiling=heard.append))
    try:
        assert kernel(doubled)(21.0) == 42
    finally:
        LISTENER.reset(token)
    return heard


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_an_upgrade_that_changes_only_a_helper_is_noticed(tmp_path):
    ignore = shutil.ignore_patterns("__pycache__")
    kernels = shutil.copytree(ROOT / "src", tmp_path / "src", ignore=ignore) / "goodfit/kernels"
    (kernels / "tiny.py").write_text(TINY)
    lanes = (kernels / "lanes.py").read_text("utf-8")
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "src"), "NUMBA_CACHE_DIR": ""}
    command = [sys.executable, "-Bc", "from goodfit.kernels.tiny import tiny; print(tiny())"]
    for version in (1, 2):
        (kernels / "lanes.py").write_text(lanes + HELPER.format(version), "utf-8")
        assert int(subprocess.check_output(command, env=environment, input=b"")) == version
        assert len(files_in(kernels / "__pycache__")) == 1


def flipped(content):
    middle = len(content) // 2
    return content[:middle] + bytes([content[middle] ^ 1]) + content[middle + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "cut": lambda content: content[:-1],
    "zeroed": lambda content: bytes(len(content)),
    "zeroed inside": lambda content: content[:500] + bytes(1000) + content[1500:],
    "one bit": flipped,
}


@pytest.mark.parametrize("damage", DAMAGES.values(), ids=DAMAGES)
def test_a_damaged_file_is_rebuilt(folder, damage):
    assert compilations() == [True]
    (file,) = files_in(folder)
    file.write_bytes(damage(file.read_bytes()))
    assert (compilations(), compilations()) == ([True], [])


def test_another_numba_compiles_again(folder, monkeypatch):
    compilations()
    monkeypatch.setattr(numba, "__version__", "0.0")
    assert compilations() == [True]


def test_a_process_that_outlives_an_upgrade_saves_nothing(folder, monkeypatch):
    monkeypatch.setattr(cache, "_AS_IMPORTED", "the release before")
    compilations()
    assert not files_in(folder)


@pytest.mark.parametrize("room", [0, 100])
def test_a_full_disk_runs_uncached_and_leaves_no_litter(folder, monkeypatch, room):
    def write_bytes(path, content, write=Path.write_bytes):
        write(path, content[:room])
        if len(content) > room:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "_folders", lambda: [folder])
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert compilations() == [room > 0]
    assert not files_in(folder)


def test_a_cache_that_has_become_read_only_is_still_read(folder, monkeypatch):
    compilations()
    monkeypatch.setattr(cache, "_is_writable", lambda folder: False)
    assert compilations() == []
