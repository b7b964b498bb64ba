"""Time every feature beside its peers: python benchmarks/run.py [SUITE ...] [--only TEXT]

All data are simulated. The table goes to standard output as Markdown.
"""

import argparse
import compileall
import importlib
import tempfile
import warnings
from pathlib import Path

from harness import HEADER, measure

import goodfit

SUITES = (
    "small",
    "scoring",
    "linear",
    "curves",
    "families",
    "verdict",
    "groups",
    "files",
    "commands",
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="*", help=", ".join(SUITES))
    parser.add_argument("--only", default="", help="only the jobs whose name has this text")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    compileall.compile_dir(Path(goodfit.__file__).parent, quiet=1)
    for suite in arguments.suites or SUITES:
        print(f"\n### {suite.capitalize()}\n\n{HEADER}")
        with tempfile.TemporaryDirectory() as folder:
            for job in importlib.import_module(f"jobs.{suite}").jobs(Path(folder)):
                if arguments.only in job.name:
                    print(measure(job), flush=True)


if __name__ == "__main__":
    main()
