"""Where a small command's time goes, and how long the very first run takes.

python benchmarks/startup.py
"""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter

from jobs.commands import CURVE, PUROMYCIN

COMMAND = ["-m", "goodfit", "compare", PUROMYCIN, "rate ~ conc", "rate ~ log(conc)", CURVE]


def run(*options, **environment):
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *options, *COMMAND],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=True,
    )
    return time.perf_counter() - start, done.stderr


def main():
    with tempfile.TemporaryDirectory() as empty:
        print(f"First run, with nothing compiled: {run(NUMBA_CACHE_DIR=empty)[0]:.1f} s")
    print(f"Later runs: {min(run()[0] for _ in range(6)):.2f} s, of which imports take:")
    imports = Counter()
    for own, package in re.findall(
        r"import time: +(\d+) \| +\d+ \| +(\w+)", run("-X", "importtime")[1]
    ):
        imports[package] += int(own) / 1e6
    for package, seconds in imports.most_common(6):
        print(f"  {package}: {seconds:.2f} s")
    print(f"  all: {imports.total():.2f} s")


if __name__ == "__main__":
    main()
