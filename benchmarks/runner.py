"""Time each side of each workload in a process of its own, and print a Markdown table."""

import argparse
import math
import multiprocessing
import os
import resource
import sys
import time
import warnings
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from typing import NamedTuple

import psutil

import advtv_cvx
from benchmarks import command, conflicts, first_run, forests, pairs, released, workloads
from benchmarks.workloads import Side, Workload

WORKLOADS = [*workloads.WORKLOADS, *pairs.WORKLOADS, *conflicts.WORKLOADS, *forests.WORKLOADS]
COLUMNS = ["Work", "Ours", "Baseline", "Ratio", "Target", "Our bracket", "Key"]
REPEAT_SECONDS, MOST_REPEATS = 10, 5


class Result(NamedTuple):
    seconds: float
    megabytes: float = math.nan  # the whole process's peak, with Python, libraries and data
    rise: float = math.nan  # how far that is above the process once it has warmed up
    lower: float = math.nan
    upper: float = math.nan
    note: str = ""


def _measure(side: Side, pipe) -> None:
    warnings.simplefilter("ignore")
    os.environ["ADVTV_COMPILE"] = "always"  # or a small warm-up would load no kernel
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # some solvers print whatever they are told
    try:
        arrays = side.arrays()
    except OSError as error:  # its data or its device is missing
        pipe.send(Result(math.nan, note=str(error)))
        return
    assert side.is_released == Path(advtv_cvx.__file__).is_relative_to(released.FOLDER)
    side.run(*(side.warm_up() if side.warm_up else arrays))
    pipe.send(None)
    before = psutil.Process().memory_info().rss / 1e6
    times: list[float] = []
    while len(times) < MOST_REPEATS and sum(times) < REPEAT_SECONDS:
        answer, start = None, time.perf_counter()
        answer = side.run(*arrays)
        times.append(time.perf_counter() - start)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak *= 1e-6 if sys.platform == "darwin" else 1024e-6
    value = getattr(answer, "value", math.nan if answer is None else answer)
    bounds = (getattr(answer, name, value) for name in ("lower", "upper"))
    note = "" if getattr(answer, "certified", True) else "not certified"
    pipe.send(Result(min(times), peak, max(peak - before, 0.0), *bounds, note))


@cache
def measure(side: Side) -> Result:
    context = multiprocessing.get_context("spawn")
    mine, theirs = context.Pipe()
    process = context.Process(target=_measure, args=(side, theirs))
    try:
        with released.on_path() if side.is_released else nullcontext():
            process.start()
    except OSError as error:
        return Result(math.nan, note=str(error))
    theirs.close()
    try:
        if (missing := mine.recv()) is not None:
            return missing
        return mine.recv() if mine.poll(side.patience) else Result(side.patience, note="stopped")
    except EOFError:
        return Result(math.nan, note="crashed")
    finally:
        process.kill()
        process.join()


def _cell(result: Result) -> str:
    if math.isnan(result.seconds):
        return f"not run: {result.note}"
    if result.note == "stopped":
        return f"stopped at {result.seconds:g} s"
    return f"{result.seconds:.3g} s, {result.megabytes:,.0f} MB (+{result.rise:,.0f})"


def _line(cells: list[str]) -> str:
    return "| " + " | ".join(cells) + " |"


def row(workload: Workload) -> str:
    ours, key = measure(workload.ours), f"`{workload.key}`"
    if math.isnan(ours.seconds):
        return _line([workload.title, _cell(ours), "", "", "", "", key])
    answer = f"{ours.lower:.7f} to {ours.upper:.7f} {ours.note}".strip()
    answer = "" if math.isnan(ours.lower) else answer  # a job that has no bracket
    cells = ["", "", ""]
    if workload.baselines:
        results = {side.name: measure(side) for side in workload.baselines}
        best = min(results.values(), key=lambda r: math.inf if math.isnan(r.seconds) else r.seconds)
        if workload.same_answer and max(ours.lower - best.upper, best.lower - ours.upper) > 1e-4:
            answer += f", but the baseline has {best.lower:.7f}"
        ratio, target = best.seconds / ours.seconds, workload.speedup
        verdict = "met" if ratio >= target and not ours.note else "**missed**"
        cells = ["; ".join(f"{name}: {_cell(result)}" for name, result in results.items())]
        if target >= 1:
            cells += [
                f"{'over ' * (best.note == 'stopped')}{ratio:.3g}x",
                f"{target:g}x, {verdict}",
            ]
        else:
            cells += [f"{1 / ratio:.3g}x as long", f"at most {1 / target:g}x, {verdict}"]
    return _line([workload.title, _cell(ours), *cells, answer, key])


def main() -> None:
    keys = [workload.key for workload in WORKLOADS] + ["command"]
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("keys", nargs="*", help=f"run only these: {', '.join(keys)}")
    parser.add_argument("--data", help="a folder with mnist_train.npz")
    arguments = parser.parse_args()
    if unknown := set(arguments.keys) - set(keys):
        parser.error(f"unknown workloads: {', '.join(unknown)}")
    if arguments.data:
        os.environ["ADVTV_MNIST"] = arguments.data
    print(_line(COLUMNS) + "\n" + "|---" * len(COLUMNS) + "|")
    for workload in WORKLOADS:
        if workload.key in (arguments.keys or keys):
            print(row(workload), flush=True)
    if "command" in (arguments.keys or keys):
        for work, ours, name, baseline, target in [*command.measure(), first_run.measure()]:
            cells = [work, f"{ours:.2f} s", f"{name}: {baseline:.2f} s"]
            print(_line([*cells, f"{ours / baseline:.2g}x as long", target, "", "`command`"]))
