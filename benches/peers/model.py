"""poolcast's pool model in SimPy, for pending.formula on one-slot nodes. Times are whole milliseconds.

Prints the node-hours, the mean wait in seconds, and the seconds that the simulation alone took.
"""

import csv
import sys
import time
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass

import simpy

PERIOD, INTERVAL, BOOT_TIME, AFTERMATH = 30_000, 300_000, 180_000, 7_200_000
WINDOW, CAP = 10, 20

Process = Generator[simpy.Event, None, None]
Task = tuple[int, int]


@dataclass(slots=True, eq=False)
class Node:
    number: int
    requested: float
    idle_since: float = 0
    is_draining: bool = False


class Pool:
    def __init__(self, tasks: list[Task]) -> None:
        self.env = simpy.Environment(tasks[0][0])
        self.done = self.env.event()
        self.queue: deque[Task] = deque()
        self.counted: list[Node] = []
        self.idle: dict[int, Node] = {}
        self.unfinished = len(tasks)
        self.pending = self.requests = 0
        self.billed: float = 0
        self.waited: float = 0
        self.env.process(self.submit(tasks))
        self.env.process(self.autoscale())

    def submit(self, tasks: list[Task]) -> Process:
        for task in tasks:
            yield self.env.timeout(task[0] - self.env.now)
            self.pending += 1
            if self.idle:
                self.env.process(self.work(self.idle.pop(min(self.idle)), task))
            else:
                self.queue.append(task)

    def boot(self, node: Node) -> Process:
        # The boot is shorter than the interval, so no node is removed while it boots.
        yield self.env.timeout(BOOT_TIME)
        yield from self.work(node, self.queue.popleft() if self.queue else None)

    def work(self, node: Node, task: Task | None) -> Process:
        while task:
            self.waited += self.env.now - task[0]
            yield self.env.timeout(task[1])
            self.pending -= 1
            self.unfinished -= 1
            task = self.queue.popleft() if self.queue and not node.is_draining else None
        if node.is_draining:
            self.billed += self.env.now - node.requested
        else:
            node.idle_since = self.env.now
            self.idle[node.number] = node
        if not self.unfinished and not self.done.triggered:
            self.done.succeed()

    def autoscale(self) -> Process:
        samples: deque[int] = deque(maxlen=WINDOW)
        target = 0
        while True:
            latest = samples[-1] if samples else 0
            tasks = latest if len(samples) < 0.7 * WINDOW else max(latest, sum(samples) / len(samples))
            target = int(min(CAP, tasks if tasks > 0 else target / 2))
            self.resize(target)
            for _ in range(INTERVAL // PERIOD):
                yield self.env.timeout(PERIOD)
                # The sample comes after everything else of its instant.
                if self.env.peek() == self.env.now:
                    yield self.env.timeout(0)
                samples.append(self.pending)

    def resize(self, target: int) -> None:
        while len(self.counted) < target:
            self.requests += 1
            self.counted.append(Node(self.requests, self.env.now))
            self.env.process(self.boot(self.counted[-1]))
        if len(self.counted) > target:
            self.counted.sort(key=self.removal_order, reverse=True)
            for node in self.counted[target:]:
                node.is_draining = True
                if self.idle.pop(node.number, None):
                    self.billed += self.env.now - node.requested
            del self.counted[target:]

    def removal_order(self, node: Node) -> tuple[int, float, int]:
        return (0, node.idle_since, -node.number) if node.number in self.idle else (1, 0, -node.number)

    def run(self) -> None:
        self.env.run(self.done)
        self.env.run(self.env.now + AFTERMATH)
        self.billed += sum(self.env.now - node.requested for node in self.counted)


def main() -> None:
    with open(sys.argv[1], newline="") as file:
        rows = csv.reader(file)
        next(rows)
        tasks = [(round(float(submit) * 1000), round(float(duration) * 1000)) for _, submit, duration, _ in rows]
    start = time.perf_counter()
    pool = Pool(tasks)
    pool.run()
    print(pool.billed / 3_600_000, pool.waited / len(tasks) / 1000, time.perf_counter() - start)


if __name__ == "__main__":
    main()
