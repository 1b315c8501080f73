#!/usr/bin/env python3
"""Prints the tables of docs/performance.md. Needs Linux, a C compiler, make, and `pip install simpy`."""

import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
POOLCAST = ROOT / "target/release/poolcast"
FORMULA = HERE / "pending.formula"
EPOCH = 1_767_571_200
ROUNDS = 9

Command = list[str | Path]


@dataclass
class Timing:
    seconds: float
    peak_bytes: int
    output: str


def run_once(command: Command) -> Timing:
    with tempfile.TemporaryFile("w+") as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            sys.exit(f"this failed: {' '.join(map(str, command))}")
        output.seek(0)
        return Timing(seconds, usage.ru_maxrss * 1024, output.read(100_000))


def measure(*commands: Command) -> list[Timing]:
    """The fastest run of each command. They take turns, so that a noisy moment hits all alike."""
    rounds = [[run_once(command) for command in commands] for _ in range(ROUNDS)]
    return [min(runs, key=lambda run: run.seconds) for runs in zip(*rounds)]


def write(path: Path, lines: Iterable[str]) -> Path:
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


def tasks(count: int, mean_gap: float, slots: list[int]) -> Iterator[str]:
    chance, submit = random.Random(1), float(EPOCH)
    yield "id,submit,duration,requiredSlots"
    for number in range(count):
        yield f"task-{number},{submit:.3f},{chance.expovariate(1 / 120):.3f},{chance.choice(slots)}"
        submit += chance.expovariate(1 / mean_gap)


def samples(count: int) -> Iterator[str]:
    yield "time,ActiveTasks,RunningTasks"
    for number in range(count):
        yield f"{time.strftime('%Y-%m-%dT%H:%M:%SZ', time.gmtime(EPOCH + 30 * number))},{number % 37},{number % 11}"


def jobs(count: int) -> Iterator[str]:
    chance = random.Random(1)
    for number in range(count):
        select = f"{chance.randint(1, 3)}:ncpus={chance.randint(1, 44)}:mem={chance.randint(1, 100)}gb"
        place = chance.choice(["free", "scatter", "scatter:excl"])
        yield f"Job Id: {number}.head\n    job_state = Q\n    queue = workq\n    qtime = Mon Mar  2 09:00:00 2026"
        yield f"    Resource_List.select = {select}\n    Resource_List.place = {place}\n"


def row(work: str, measured: str, target: str, is_met: bool) -> None:
    print(f"| {work} | {measured} | {target} | {'met' if is_met else '**missed**'} |", flush=True)


def spoken(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def evaluations(nanoseconds: dict[str, float]) -> None:
    print("| One evaluation | 10 samples | 120 samples |\n|---|---:|---:|")
    for name in [name.removesuffix(" 10") for name in nanoseconds if name.endswith(" 10")]:
        print(f"| {name} | {nanoseconds[f'{name} 10']:,.0f} ns | {nanoseconds[f'{name} 120']:,.0f} ns |")
    print("\n| Work | Measured | Target | |\n|---|---|---|---|")
    for window in (10, 120):
        peer = min(("LuaJIT", "fasteval", "cel", "rhai"), key=lambda name: nanoseconds[f"{name} {window}"])
        factor = nanoseconds[f"{peer} {window}"] / nanoseconds[f"poolcast {window}"]
        row(f"One evaluation, {window} samples", f"{factor:.1f}× as fast as {peer}", "2×", factor >= 2)


def against_simpy(workload: Path, simulation_seconds: float) -> None:
    simulate: Command = [POOLCAST, "simulate", FORMULA, "--tasks", workload, "--interval", "5m", "--format", "json"]
    ours, theirs = measure(simulate, [sys.executable, HERE / "model.py", workload])
    summary, (hours, wait, seconds) = json.loads(ours.output), map(float, theirs.output.split())
    if not (math.isclose(summary["node_hours"]["total"], hours) and math.isclose(summary["wait_seconds"]["mean"], wait)):
        sys.exit(f"SimPy disagrees: {theirs.output} against {ours.output}")
    for part, own, other, target in [("simulation", simulation_seconds, seconds, 50), ("whole process", ours.seconds, theirs.seconds, 25)]:
        measured = f"{spoken(own)} against SimPy's {spoken(other)}: {other / own:.0f}×"
        row(f"100,000 tasks, {part}", measured, f"{target}×", other / own >= target)


def scaling(work: str, small: Command, large: Command, task_count: int = 0) -> None:
    tenth, whole = measure(small, large)
    factor = whole.seconds / tenth.seconds
    row(work, f"{spoken(whole.seconds)}, {factor:.1f}× the time of a tenth", "at most 13×", factor <= 13)
    if task_count:
        each = whole.peak_bytes / task_count
        row("Its peak memory", f"{each:.0f} bytes a task", "at most 300", each <= 300)


def all_scaling(scratch: Path) -> None:
    deep: Command = ["--slots", "16", "-e", FORMULA.read_text().replace("min(20,", "min(5000,")]
    for name, gap, slots, more in [("steady", 10.0, [1], [FORMULA]), ("deep queue on 5,000 nodes", 0.001, [1, 2, 4, 8, 16], deep)]:
        files = [write(scratch / f"{count}.csv", tasks(count, gap, slots)) for count in (100_000, 1_000_000)]
        small, large = ([POOLCAST, "simulate", *more, "--interval", "5m", "--tasks", file] for file in files)
        scaling(f"1,000,000 tasks, {name}", small, large, 1_000_000)
    files = [write(scratch / f"{count}.csv", samples(count)) for count in (105_120, 1_051_200)]
    small, large = ([POOLCAST, "replay", FORMULA, "--interval", "5m", "--samples", file] for file in files)
    scaling("`replay` of a year", small, large)
    sizes = [f"array{cpus},V{cpus},{cpus},{8 * cpus}gb,1000000,g" for cpus in (2, 8, 16, 44)]
    buckets = write(scratch / "buckets.csv", ["nodearray,vm_size,ncpus,mem,available_count,placement_group", *sizes])
    files = [write(scratch / f"{count}.txt", jobs(count)) for count in (10_000, 100_000)]
    small, large = ([POOLCAST, "why", "--pool", buckets, "--tasks", file] for file in files)
    scaling("`why` on 100,000 jobs", small, large)


def cores(workload: Path) -> None:
    formula = "cap = 20;" + FORMULA.read_text().replace("min(20,", "min(cap,")
    tune: Command = [POOLCAST, "tune", "-e", formula, "--tasks", workload, "--vary", "cap=15..134", "--format", "json"]
    one, two = measure(*(["env", f"RAYON_NUM_THREADS={threads}", *tune] for threads in (1, 2)))
    if one.output != two.output:
        sys.exit("the number of threads changed the answer")
    factor = one.seconds / two.seconds
    row("`tune` on 2 cores", f"{spoken(two.seconds)} against {spoken(one.seconds)} on 1: {factor:.2f}×", "1.7×", factor >= 1.7)


def main() -> None:
    for crate in (ROOT, HERE):
        subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir", crate / "target"], cwd=crate, check=True)
    with tempfile.TemporaryDirectory() as directory:
        workload = write(Path(directory) / "tasks.csv", tasks(100_000, 10.0, [1]))
        lines = run_once([HERE / "target/release/peers", workload]).output.splitlines()
        nanoseconds = {name: float(value) for name, value in (line.split("\t") for line in lines)}
        evaluations(nanoseconds)
        against_simpy(workload, nanoseconds["simulation"] / 1e9)
        all_scaling(Path(directory))
        cores(workload)


if __name__ == "__main__":
    main()
