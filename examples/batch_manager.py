#!/usr/bin/env python3
"""Runs an Azure Batch pool from outside, on the slots that its tasks need. `docs/manager.md` explains it.

It needs azure-batch 16, and AZURE_BATCH_ENDPOINT, AZURE_BATCH_ACCOUNT and AZURE_BATCH_ACCESS_KEY.
"""

import argparse
import json
import logging
import os
import re
import signal
import sys
import threading
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from pathlib import Path

from azure.batch import BatchClient, models
from azure.core.credentials import AzureNamedKeyCredential
from azure.core.exceptions import AzureError, ResourceNotFoundError
from poolcast import Action, Autoscaler, Formula, Kind, Node, NodeState, Task, TaskState

FORMULA = """
maxNodes = 10;
usesSpot = 0;
bySlots = ceil($PendingTaskSlots / $TaskSlotsPerNode);
// Tasks that wait beside ready nodes do not fit their free slots. Such gaps never waste over half of the nodes.
forQueue = $ActiveTasks > 0 ? $UsableNodeCount + ceil($ActiveTaskSlots / $TaskSlotsPerNode) : 0;
nodes = min(maxNodes, 2 * bySlots, max(bySlots, forQueue));
$TargetDedicatedNodes = usesSpot ? 0 : nodes;
$TargetLowPriorityNodes = usesSpot ? nodes : 0;
$NodeDeallocationOption = taskcompletion;
"""

# Any other state is one on the way up.
NODE_STATES: dict[str, NodeState] = {
    "idle": "ready",
    "running": "ready",
    "offline": "draining",
    "starttaskfailed": "setup_failed",
    "unusable": "unhealthy",
    "unknown": "unhealthy",
    "preempted": "preempted",
    "deallocated": "deallocated",
    "leavingpool": "removing",
}

# Only in these can a node's scheduling be changed.
UP = ("idle", "running", "offline")

log = logging.getLogger("manager")


@dataclass
class Found:
    """The pool as it was before the manager took it over."""

    url: str
    formula: str | None
    interval_seconds: float
    dedicated: int
    low_priority: int

    def can_take_back(self, target: str) -> bool:
        """Whether the pool's own formula sizes this kind of node, and lets their tasks finish."""
        code = re.sub("//.*", "", self.formula or "")
        return "taskcompletion" in code and re.search(rf"\${target}(Nodes)?\s*=[^=]", code) is not None


class Manager:
    def __init__(self, client: BatchClient, pool_id: str, state_file: Path, values: dict[str, int]) -> None:
        """Takes the pool over, or carries on from the state file. `values` are for the formula's constants."""
        self.client = client
        self.pool_id = pool_id
        self.state_file = state_file
        self.left_out: set[str] = set()
        pool, now = self.read_pool()
        saved = json.loads(state_file.read_text()) if state_file.exists() else {}
        if saved and saved["found"]["url"] != pool.url:
            sys.exit(f"{state_file} belongs to {saved['found']['url']}; give this pool a state file of its own")
        self.found = Found(**saved["found"]) if saved and not pool.enable_auto_scale else as_found(pool)
        log.info("%s %s", "carrying on with" if saved else "taking over", pool_id)
        if not self.found.formula:
            log.info("it has no formula of its own, so it will go back to the size that it had")

        formula = Formula(
            FORMULA,
            set=values,
            slots=pool.task_slots_per_node,
            inter_node_communication=bool(pool.enable_inter_node_communication),
            interval="1m",
        )
        self.autoscaler = Autoscaler.restore(saved["autoscaler"]) if saved else Autoscaler(formula, now)
        self.autoscaler.replace_formula(formula)
        # Azure forgets a pool's formula when autoscaling is turned off, so it is saved first.
        self.save()
        if pool.enable_auto_scale:
            client.disable_pool_auto_scale(pool_id)

    def save(self) -> None:
        draft = self.state_file.with_suffix(".draft")
        draft.write_text(json.dumps({"found": asdict(self.found), "autoscaler": self.autoscaler.save()}))
        draft.replace(self.state_file)

    def read_pool(self) -> tuple[models.BatchPool, datetime]:
        """With the time by the service's own clock."""
        dates: list[str] = []
        pool = self.client.get_pool(
            self.pool_id, raw_response_hook=lambda reply: dates.append(reply.http_response.headers["Date"])
        )
        return pool, parsedate_to_datetime(dates[-1])

    def run_a_round(self) -> None:
        pool, now = self.read_pool()
        is_steady = pool.allocation_state == "steady"
        # The nodes come first, so that the tasks of a drained node are complete.
        nodes = list(self.client.list_nodes(self.pool_id))
        tasks = list(self.read_tasks())
        leaving = self.leaving_nodes()
        for notice in self.autoscaler.sync(now, [as_node(node, node.id in leaving) for node in nodes], tasks):
            log.info(notice)
        left_out = set(self.autoscaler.status().unschedulable_tasks)
        for name in sorted(left_out - self.left_out):
            log.warning("task %s fits no node of this pool, so it gets none", name)
        self.left_out = left_out
        if is_steady and pool.resize_errors:
            for request in self.autoscaler.status().requests:
                log.warning("%d nodes will not come: %s", request.count, pool.resize_errors[0].code)
                self.autoscaler.request_refused(now, request.kind, request.count)

        actions = self.autoscaler.poll(now).actions
        drainable = {node.id for node in nodes if node.state in UP and node.scheduling_state != "disabled"}
        # A multi-instance task is listed on its first node alone, so each node's own count is asked too.
        removable = {node.id for node in nodes if not node.running_tasks_count and node.state != "leavingpool"}
        drains = [action for action in actions if action.order == "drain_node" and action.node in drainable]
        removals = [action for action in actions if action.order == "delete_node" and action.node in removable]
        additions = [action for action in actions if action.order == "add_nodes"]
        # Batch runs one resize at a time, which either adds nodes or removes up to 100.
        resize = (removals[:100] or additions) if is_steady else []
        for action in actions:
            if action in drains or action in resize:
                log.info("%s %s, since %s", action.order, action.node or action.count, action.reason)
            else:
                self.autoscaler.put_off(now, action)
        self.save()

        finishing = models.BatchNodeDisableSchedulingOptions(node_disable_scheduling_option="taskcompletion")
        for action in drains:
            self.client.disable_node_scheduling(self.pool_id, action.node or "", finishing)
        if resize and removals:
            ids = [action.node or "" for action in resize]
            options = models.BatchNodeRemoveOptions(node_ids=ids, node_deallocation_option="taskcompletion")
            self.client.begin_remove_nodes(self.pool_id, options)
        elif resize:
            self.grow(pool, resize)

    def leaving_nodes(self) -> set[str]:
        return {node.id for node in self.autoscaler.status().nodes if node.state in ("draining", "removing")}

    def grow(self, pool: models.BatchPool, additions: list[Action]) -> None:
        added: dict[Kind | None, int] = {action.kind: action.count for action in additions}
        dedicated = pool.current_dedicated_nodes + added.get("dedicated", 0)
        self.resize(dedicated, pool.current_low_priority_nodes + added.get("low_priority", 0))

    def resize(self, dedicated: int, low_priority: int) -> None:
        options = models.BatchPoolResizeOptions(
            target_dedicated_nodes=dedicated,
            target_low_priority_nodes=low_priority,
            node_deallocation_option="taskcompletion",
        )
        self.client.begin_resize_pool(self.pool_id, options)

    def read_tasks(self) -> Iterator[Task]:
        """All but those that cannot start yet, because of their job or of a dependency."""
        fields = ["id", "state", "requiredSlots", "multiInstanceSettings", "dependsOn", "executionInfo", "nodeInfo"]
        for job in self.client.list_jobs(filter=f"executionInfo/poolId eq '{self.pool_id}'", select=["id", "state"]):
            if job.state in ("completed", "deleting"):
                continue
            tasks = list(self.client.list_tasks(job.id, select=fields))
            succeeded = {task.id.lower() for task in tasks if has_succeeded(task)}
            for task in tasks:
                if task.state != "active" or (job.state == "active" and succeeded.issuperset(dependencies(task))):
                    yield as_task(job.id, task)

    def hand_back(self) -> bool:
        """Gives the pool its own formula back, or its old size. Returns False while a resize keeps it from that."""
        pool, _ = self.read_pool()
        if pool.allocation_state != "steady":
            return False
        leaving = self.leaving_nodes()
        for node in self.client.list_nodes(self.pool_id):
            if node.id in leaving and node.state in UP and node.scheduling_state == "disabled":
                self.client.enable_node_scheduling(self.pool_id, node.id)

        # Nodes that the pool's own formula would keep for ever, or remove with their tasks, are removed here.
        found = self.found
        targets = (pool.target_dedicated_nodes or 0, pool.target_low_priority_nodes or 0)
        dedicated = targets[0] if found.can_take_back("TargetDedicated") else found.dedicated
        low_priority = targets[1] if found.can_take_back("TargetLowPriority") else found.low_priority
        if (dedicated, low_priority) != targets:
            log.info("going back to %d dedicated and %d spot nodes, as their tasks finish", dedicated, low_priority)
            self.resize(dedicated, low_priority)
            return False
        if found.formula:
            interval = timedelta(seconds=found.interval_seconds)
            options = models.BatchPoolEnableAutoScaleOptions(
                auto_scale_formula=found.formula, auto_scale_evaluation_interval=interval
            )
            self.client.enable_pool_auto_scale(self.pool_id, options)
        self.state_file.unlink()
        log.info("handed %s back", self.pool_id)
        return True


def as_found(pool: models.BatchPool) -> Found:
    formula = pool.auto_scale_formula if pool.enable_auto_scale else None
    interval = pool.auto_scale_evaluation_interval or timedelta(minutes=15)
    targets = (pool.target_dedicated_nodes or 0, pool.target_low_priority_nodes or 0)
    return Found(pool.url, formula, interval.total_seconds(), *targets)


def as_node(node: models.BatchNode, is_leaving: bool) -> Node:
    state = NODE_STATES.get(node.state, "booting")
    # A node that boots cannot be disabled. If it gets a task just before its removal, `taskcompletion` saves that.
    if (state == "ready" and node.scheduling_state == "disabled") or (state == "booting" and is_leaving):
        state = "draining"
    return Node(node.id, state, "dedicated" if node.is_dedicated else "low_priority")


def has_succeeded(task: models.BatchTask) -> bool:
    return task.state == "completed" and task.execution_info is not None and task.execution_info.result == "success"


def dependencies(task: models.BatchTask) -> Iterator[str]:
    if task.depends_on:
        yield from (name.lower() for name in task.depends_on.task_ids or [])
        for span in task.depends_on.task_id_ranges or []:
            yield from map(str, range(span.start, span.end + 1))


def as_task(job_id: str, task: models.BatchTask) -> Task:
    state: TaskState = "queued" if task.state == "active" else "running"
    if task.state == "completed":
        state = "succeeded" if has_succeeded(task) else "failed"
    node = task.node_info.node_id if task.node_info and state != "queued" else None
    instances = task.multi_instance_settings.number_of_instances if task.multi_instance_settings else None
    return Task(f"{job_id}/{task.id}", state, node, slots=task.required_slots or 1, instances=instances or 1)


def main() -> None:
    parser = argparse.ArgumentParser(description="Runs an Azure Batch pool until Ctrl-C or SIGTERM.")
    parser.add_argument("pool_id")
    parser.add_argument("--max-nodes", type=int, required=True)
    parser.add_argument("--spot", action="store_true", help="use spot nodes, not dedicated ones")
    parser.add_argument("--state", type=Path, required=True, help="the file that lets it carry on after a restart")
    parser.add_argument("--pause", type=float, default=15, help="seconds between rounds")
    arguments = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    log.setLevel(logging.INFO)

    stop = threading.Event()

    def on_signal(*_: object) -> None:
        if stop.is_set():
            sys.exit("stopped before the pool was handed back; it keeps its size until the manager runs again")
        log.info("handing the pool back; another Ctrl-C stops at once")
        stop.set()

    for name in signal.Signals:
        if name.name in ("SIGINT", "SIGTERM", "SIGHUP"):
            signal.signal(name, on_signal)
    credential = AzureNamedKeyCredential(os.environ["AZURE_BATCH_ACCOUNT"], os.environ["AZURE_BATCH_ACCESS_KEY"])
    client = BatchClient(os.environ["AZURE_BATCH_ENDPOINT"], credential)
    values = {"maxNodes": arguments.max_nodes, "usesSpot": int(arguments.spot)}
    try:
        manager = Manager(client, arguments.pool_id, arguments.state, values)
    except (AzureError, OSError) as error:
        sys.exit(f"cannot take the pool over: {error}")
    while True:
        try:
            if not stop.is_set():
                manager.run_a_round()
            elif manager.hand_back():
                return
        except AzureError as error:
            if isinstance(error, ResourceNotFoundError) and not client.pool_exists(arguments.pool_id):
                sys.exit(f"the pool {arguments.pool_id} has been deleted")
            # The autoscaler gives again any order that has had no effect.
            log.warning("this round failed: %s", error)
        time.sleep(arguments.pause)


if __name__ == "__main__":
    main()
