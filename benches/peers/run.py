#!/usr/bin/env python3
"""Prints the tables of docs/performance.md. Needs Linux, a C compiler, make, npm, Chromium and SimPy."""

import http.client
import json
import math
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
POOLCAST = ROOT / "target/release/poolcast"
FORMULA = HERE / "pending.formula"
MILLION = 1_000_000
EPOCH = 1_767_571_200
ROUNDS = 9

Command = list[str | Path]


@dataclass
class Timing:
    seconds: float
    peak_bytes: int
    output: str


def run_once(command: Command, expected_status: int = 0) -> Timing:
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=output, stderr=errors)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if os.waitstatus_to_exitcode(status) != expected_status:
            errors.seek(0)
            sys.exit(f"this failed: {' '.join(map(str, command))}\n{errors.read(2_000)}")
        output.seek(0)
        return Timing(seconds, usage.ru_maxrss * 1024, output.read(1_000_000))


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


def alike_tasks(count: int, column: str, value: Callable[[int], object]) -> Iterator[str]:
    """Tasks of a minute, one each 10 s, that differ only in one more column."""
    yield f"id,submit,duration,{column}"
    for number in range(count):
        yield f"task-{number},{EPOCH + 10 * number},60,{value(number)}"


def pipeline(count: int) -> Iterator[str]:
    """A Nextflow trace in which a sample arrives each 10 s, and passes through ten processes."""
    chance = random.Random(1)
    yield "name,submit,start,complete,realtime"
    for sample in range(count // 10):
        submit = 1000 * (EPOCH + 10 * sample)
        for process in range(10):
            run = chance.randint(30_000, 210_000)
            yield f"STEP{process} (s{sample}),{submit},{submit + 500},{submit + 500 + run},{run}"
            submit += 500 + run + chance.randint(100, 4_000)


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


def row(work: str, measured: str) -> None:
    print(f"| {work} | {measured} |", flush=True)


def spoken(seconds: float) -> str:
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.0f} ms"


def evaluations(nanoseconds: dict[str, float]) -> None:
    print("| One evaluation | 10 samples | 120 samples |\n|---|---:|---:|")
    for name in [name.removesuffix(" 10") for name in nanoseconds if name.endswith(" 10")]:
        print(f"| {name} | {nanoseconds[f'{name} 10']:,.0f} ns | {nanoseconds[f'{name} 120']:,.0f} ns |")
    print("\n| Work | Measured |\n|---|---|")


def against_simpy(workload: Path, simulation_seconds: float) -> None:
    new_pool = write(workload.with_name("new-pool.toml"), ["pool_age = 0", "interval = '5m'"])
    simulate: Command = [POOLCAST, "simulate", FORMULA, "--tasks", workload, "--pool", new_pool, "--format", "json"]
    ours, theirs = measure(simulate, [sys.executable, HERE / "model.py", workload])
    summary, (hours, wait, seconds) = json.loads(ours.output), map(float, theirs.output.split())
    if not (math.isclose(summary["node_hours"]["total"], hours) and math.isclose(summary["wait_seconds"]["mean"], wait)):
        sys.exit(f"SimPy disagrees: {theirs.output} against {ours.output}")
    for part, own, other in [("simulation", simulation_seconds, seconds), ("whole process", ours.seconds, theirs.seconds)]:
        measured = f"{spoken(own)} against SimPy's {spoken(other)}: {other / own:.0f}×"
        row(f"100,000 tasks, {part}", measured)


def syncing(nanoseconds: dict[str, float]) -> None:
    for name, work in [
        ("next", "`sync` of 100,000 tasks on 5,000 nodes"),
        ("first", "The same as a first snapshot"),
        ("shuffled", "The same with the tasks in another order"),
    ]:
        small, large = (nanoseconds[f"sync {name} {count}"] / 1e9 for count in (100_000, MILLION))
        factor = large / small
        measured = f"{spoken(small)}, and {factor:.1f}× that for ten times the size"
        row(work, measured)


def inference(trace: Path, nanoseconds: dict[str, float]) -> None:
    inferring, simulating = nanoseconds["inference"] / 1e9, nanoseconds["pipeline"] / 1e9
    measured = f"{spoken(inferring)}, against {spoken(simulating)} to simulate them as recorded"
    row("Inferring the links of 1,000,000 tasks", measured)
    memory("Its peak memory, with the simulation", run_once([POOLCAST, "simulate", FORMULA, "--tasks", trace]))


def scaling(work: str, small: Command, large: Command) -> Timing:
    tenth, whole = measure(small, large)
    factor = whole.seconds / tenth.seconds
    row(work, f"{spoken(whole.seconds)}, {factor:.1f}× the time of a tenth")
    return whole


def memory(work: str, run: Timing, task_count: int = MILLION) -> None:
    each = run.peak_bytes / task_count
    row(work, f"{each:.0f} bytes per task")


def million_tasks(scratch: Path) -> None:
    deep: Command = ["--slots", "16", "-e", FORMULA.read_text().replace("min(20,", "min(5000,")]
    cases: list[tuple[str, float, list[int], Command]] = [
        ("steady", 10.0, [1], [FORMULA]),
        ("deep queue on 5,000 nodes", 0.001, [1, 2, 4, 8, 16], deep),
    ]
    for name, gap, slots, more in cases:
        small, large = (write(scratch / f"{count}.csv", tasks(count, gap, slots)) for count in (100_000, MILLION))
        simulate: Command = ["simulate", *more, "--interval", "5m", "--tasks"]
        whole = scaling(f"1,000,000 tasks, {name}", [POOLCAST, *simulate, small], [POOLCAST, *simulate, large])
        memory("Its peak memory", whole)


def distinct_tasks(scratch: Path) -> None:
    def own_memory(count: int) -> Path:
        return write(scratch / "memory.csv", alike_tasks(count, "memory", lambda number: 2**30 + number))

    chain = write(scratch / "chain.csv", alike_tasks(MILLION, "dependsOn", lambda n: f"task-{n - 1}" if n else ""))
    simulate: Command = [POOLCAST, "simulate", FORMULA, "--node-memory", "16GB", "--tasks"]
    memory("Memory, 1,000,000 tasks in a chain", run_once([*simulate, chain]))
    memory("Memory, each with its own memory need", run_once([*simulate, own_memory(MILLION)]))
    why: Command = [POOLCAST, "why", "--node-memory", "1GB", "--slots", "4", "--tasks", own_memory(4 * MILLION)]
    run = run_once(["prlimit", f"--as={4 * 2**30}", *why], expected_status=1)
    memory("Memory, `why` on 4,000,000 such tasks that fit nowhere, under a 4 GB cap", run, 4 * MILLION)
    why[3] = "16GB"
    memory("Memory, the same where they fit", run_once(["prlimit", f"--as={4 * 2**30}", *why]), 4 * MILLION)

    pool = write(scratch / "pool.toml", ["inter_node_communication = true"])
    simulate = [POOLCAST, "simulate", FORMULA, "--pool", pool, "--tasks"]
    small, large = (
        write(scratch / f"{count}.csv", alike_tasks(count, "instances", lambda number: number + 1))
        for count in (10_000, 100_000)
    )
    scaling("100,000 tasks, each with another `instances`", [*simulate, small], [*simulate, large])


def other_commands(scratch: Path) -> None:
    small, large = (write(scratch / f"{count}.csv", samples(count)) for count in (105_120, 1_051_200))
    replay: Command = [POOLCAST, "replay", FORMULA, "--interval", "5m", "--samples"]
    scaling("`replay` of a year", [*replay, small], [*replay, large])
    sizes = [f"array{cpus},V{cpus},{cpus},{8 * cpus}gb,1000000,g" for cpus in (2, 8, 16, 44)]
    buckets = write(scratch / "buckets.csv", ["nodearray,vm_size,ncpus,mem,available_count,placement_group", *sizes])
    small, large = (write(scratch / f"{count}.txt", jobs(count)) for count in (10_000, 100_000))
    why: Command = [POOLCAST, "why", "--pool", buckets, "--tasks"]
    scaling("`why` on 100,000 jobs", [*why, small], [*why, large])


def served(count: int) -> tuple[float, float]:
    """Seconds for a new `serve` to take so many tasks in collections, and to list them."""
    key = "cG9vbGNhc3Q="
    environment = {"AZURE_BATCH_ACCESS_KEY": key}
    with subprocess.Popen([POOLCAST, "serve"], env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        assert server.stdout
        connection = http.client.HTTPConnection(server.stdout.readline().decode().strip().partition("//")[2])

        def call(target: str, body: object = None) -> Any:
            target += "" if "?" in target else "?api-version=2025-06-01"
            method, text = ("POST", json.dumps(body)) if body else ("GET", None)
            connection.request(method, target, text, {"Authorization": f"Bearer {key}"})
            return json.loads(connection.getresponse().read() or "null")

        call("/pools", {"id": "p", "vmSize": "standard_d4s_v3", "enableAutoScale": True, "autoScaleFormula": FORMULA.read_text()})
        call("/jobs", {"id": "j", "poolInfo": {"poolId": "p"}})
        start = time.perf_counter()
        for first in range(0, count, 100):
            collection = [{"id": f"task-{number}", "commandLine": "sleep 120"} for number in range(first, first + 100)]
            call("/jobs/j/addtaskcollection", {"value": collection})
        added, listed, link = time.perf_counter(), 0, "/jobs/j/tasks"
        while link:
            page = call(link)
            listed += len(page["value"])
            link = urlsplit(page.get("odata.nextLink", ""))._replace(scheme="", netloc="").geturl()
        end = time.perf_counter()
        server.terminate()
        server.communicate()
    if listed != count:
        sys.exit(f"`serve` lists {listed} of {count} tasks")
    return added - start, end - added


def serving() -> None:
    tenths, wholes = zip(*[(served(10_000), served(100_000)) for _ in range(ROUNDS)])
    adding, listing = map(min, zip(*wholes))
    row("`serve` takes 100,000 tasks in collections", spoken(adding))
    factor = listing / min(seconds for _, seconds in tenths)
    row("It lists them", f"{spoken(listing)}, {factor:.1f}× the time of a tenth")


def tuning(workload: Path) -> None:
    formula = "cap = 20;" + FORMULA.read_text().replace("min(20,", "min(cap,")
    tune: Command = ["tune", "-e", formula, "--tasks", workload, "--vary", "cap=15..134", "--format", "json"]
    one, two = measure(*(["env", f"RAYON_NUM_THREADS={threads}", POOLCAST, *tune] for threads in (1, 2)))
    if one.output != two.output:
        sys.exit("the number of threads changed the answer")
    factor = one.seconds / two.seconds
    row("`tune` on 2 cores", f"{spoken(two.seconds)} against {spoken(one.seconds)} on 1: {factor:.2f}×")


def recommending() -> None:
    examples = ROOT / "examples"
    inputs: Command = ["--tasks", examples / "pipeline.trace.txt", "--prices", examples / "prices.csv"]
    pipeline_run, daily_run = measure(
        [POOLCAST, "recommend", examples / "nextflow.config", *inputs],
        [POOLCAST, "recommend", examples / "queue.formula", "--workload", "daily", "--slots", "4"],
    )
    row("`recommend` on `examples/nextflow.config`", spoken(pipeline_run.seconds))
    row("`recommend` on `daily`", spoken(daily_run.seconds))


def from_python(scratch: Path) -> None:
    package = scratch / "package"
    install: Command = [sys.executable, "-m", "pip", "install", "--quiet", "--target", package, ROOT / "bindings/python"]
    subprocess.run(install, check=True)
    formulas = {"the formula above": FORMULA, "`examples/queue.formula`": ROOT / "examples/queue.formula"}
    run = run_once(["env", f"PYTHONPATH={package}", sys.executable, HERE / "compiled.py", *formulas.values()])
    for name, microseconds in zip(formulas, map(float, run.output.split())):
        row(f"One evaluation from Python, of {name}", f"{microseconds:.1f} µs")


def playground() -> None:
    npm: Command = ["npm", "--silent", "--prefix", ROOT / "playground"]
    run_once([*npm, "ci"])
    run_once([*npm, "run", "build"])
    size, median, longest, recommending_ms = map(float, run_once([*npm, "run", "bench"]).output.split())
    row("The playground, after gzip", f"{size / 1e6:.2f} MB")
    row("From a key to its results there, on `daily`", f"{median:.0f} ms, at worst {longest:.0f} ms")
    row("A recommendation there, on the opening example", spoken(recommending_ms / 1000))


def build(crate: Path) -> None:
    subprocess.run(["cargo", "build", "--release", "--quiet", "--target-dir", crate / "target"], cwd=crate, check=True)


def main() -> None:
    build(ROOT)
    build(HERE)
    with tempfile.TemporaryDirectory() as directory:
        workload = write(Path(directory) / "tasks.csv", tasks(100_000, 10.0, [1]))
        trace = write(Path(directory) / "trace.csv", pipeline(MILLION))
        lines = run_once([HERE / "target/release/peers", workload, trace]).output.splitlines()
        nanoseconds = {name: float(value) for name, value in (line.split("\t") for line in lines)}
        evaluations(nanoseconds)
        against_simpy(workload, nanoseconds["simulation"] / 1e9)
        syncing(nanoseconds)
        inference(trace, nanoseconds)
        million_tasks(Path(directory))
        tuning(workload)
        recommending()
        distinct_tasks(Path(directory))
        other_commands(Path(directory))
        serving()
        from_python(Path(directory))
        playground()


if __name__ == "__main__":
    main()
