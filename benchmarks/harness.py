"""Times goodfit beside its peers in one run, and checks that their answers agree."""

import contextlib
import gc
import math
import threading
import time
import tracemalloc
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import psutil


@dataclass
class Job:
    """Each function returns the numbers that all of them must agree on."""

    name: str
    ours: Callable
    peers: dict[str, Callable]
    # The least ratio to each named peer. "fastest" stands for the fastest of them all.
    targets: dict[str, float] = field(default_factory=lambda: {"fastest": 2})
    limit: Callable | None = None  # merely reading the input
    within: float = 1.3  # of the limit
    either: bool = False  # input dominates, so either the targets or the limit will do
    tolerance: float = 1e-6
    repeats: dict[str, float] = field(default_factory=dict)  # a peer that did 1/this of the work


def best_times(functions, seconds):
    """Take turns, so that a noisy moment hits all alike, and keep each one's best time."""
    best, spent = [math.inf] * len(functions), [0.0] * len(functions)
    answers = [None] * len(functions)
    for turn in range(2000):
        going = [
            i for i in range(len(functions)) if turn < 2 + 3 * (best[i] < 0.5) or spent[i] < seconds
        ]
        going = [i for i in going if turn == 0 or best[i] < 5]
        for i in going:
            # Several in a row if quick, since a peer's idle threads keep spinning for a while.
            for _ in range(1 + 4 * (best[i] < 0.1)):
                start = time.perf_counter()
                answers[i] = functions[i]()
                elapsed = time.perf_counter() - start
                best[i], spent[i] = min(best[i], elapsed), spent[i] + elapsed
        if not going:
            break
    return best, answers


def peak_memory(function):
    """Return the rise in resident memory during one call, or the traced peak if that is more."""
    process, done = psutil.Process(), threading.Event()
    gc.collect()
    before = peak = process.memory_info().rss

    def watch():
        nonlocal peak
        while not done.wait(0.001):
            with contextlib.suppress(psutil.Error):
                peak = max(peak, sum(p.memory_info().rss for p in (process, *process.children())))

    watcher = threading.Thread(target=watch)
    watcher.start()
    tracemalloc.start()
    try:
        function()
        traced = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        done.set()
        watcher.join()
    return max(peak - before, traced)


def duration(seconds):
    unit, size = next((u, s) for u, s in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= s)
    return f"{seconds / (size or 1e-6):.3g} {unit}"


HEADER = "| job | goodfit | extra MB | peers (their time over goodfit's) | agree | target |\n|---|--:|--:|---|---|---|"


def measure(job, seconds=0.25):
    """Return the job's row of the table."""
    job.ours()
    memory = peak_memory(job.ours)
    functions = [job.ours, *job.peers.values(), *filter(None, [job.limit])]
    (ours, *times), (answer, *answers) = best_times(functions, seconds)
    ratios = {
        name: t * job.repeats.get(name, 1) / ours for name, t in zip(job.peers, times, strict=False)
    }
    agree = all(
        np.allclose(np.ravel(answer)[: np.size(theirs)], np.ravel(theirs), job.tolerance, 1e-9)
        for theirs in answers[: len(job.peers)]
        if theirs is not None
    )
    reached = {**ratios, "fastest": min(ratios.values(), default=math.inf)}
    misses = [f"{least:g}× {name}" for name, least in job.targets.items() if reached[name] < least]
    notes = [f"{name} {ratio:.3g}×" for name, ratio in ratios.items()]
    if job.limit:
        notes.append(f"{ours / times[-1]:.2f}× the time of reading")
        if ours > job.within * times[-1]:
            misses = [] if job.either and not misses else [*misses, f"{job.within:g}× reading"]
        elif job.either:
            misses = []
    verdict = f"**misses** {', '.join(misses)}" if misses else "met"
    cells = (
        job.name,
        duration(ours),
        f"{memory / 1e6:.0f}",
        ", ".join(notes),
        "yes" if agree else "**NO**",
    )
    return f"| {' | '.join(cells)} | {verdict} |"


def count(n):
    return f"{n:,}" if n < 100_000 else f"{n:.0e}".replace("e+0", "e")
