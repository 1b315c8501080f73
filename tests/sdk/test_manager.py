"""The example manager against `serve`."""

import os
import re
import runpy
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from clients import connect
from service import ENVIRONMENT, KEY, serving, until

pytest.importorskip("azure.batch.aio")
import poolcast
from azure.batch import models

MANAGER = Path(__file__).parents[2] / "examples/batch_manager.py"
OWN_FORMULA = "$TargetDedicatedNodes = 0;"


@contextmanager
def managing(service, state, *flags):
    command = [sys.executable, MANAGER, "p", "--max-nodes", "8", "--state", state, "--pause", "0.05", *flags]
    environment = {**os.environ, **ENVIRONMENT, "AZURE_BATCH_ENDPOINT": service.endpoint}
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        finally:
            process.terminate()


def pool_with_a_job(service):
    sdk = connect(service.endpoint, "poolcast", KEY)
    sdk.create(OWN_FORMULA)
    return sdk


def task(name, slots, minutes, after=None):
    depends_on = models.BatchTaskDependencies(task_ids=[after]) if after else None
    return models.BatchTaskCreateOptions(
        id=name, command_line=f"sleep {minutes}m", required_slots=slots, depends_on=depends_on
    )


def done(sdk):
    return sdk.tasks("state eq 'completed'")


@pytest.mark.parametrize("flags", [[], ["--spot"]])
def test_it_survives_faults_and_a_kill_and_hands_an_empty_pool_back(tmp_path, flags, capfd):
    faults = "quota = 4\nspot_quota = 4\nstart_failure_share = 0.3\nspot_gaps = ['30m..50m']"
    (tmp_path / "faults.toml").write_text(faults)
    state = tmp_path / "state.json"
    work = [task(f"t{number}", 1 + number % 3, 10 + 3 * number) for number in range(12)]
    work.append(task("last", 4, 10, after="t11"))
    with serving("--pool", tmp_path / "faults.toml") as service:
        sdk = pool_with_a_job(service)
        sdk.client.create_tasks("j", [*work, task("oversized", 8, 1), task("blocked", 1, 1, after="oversized")])
        with managing(service, state, *flags) as manager:
            until(lambda: len(done(sdk)) >= 2 or manager.poll())
            manager.kill()
        assert not sdk.pool().enable_auto_scale
        with managing(service, state, *flags) as manager:
            until(lambda: (len(done(sdk)) == len(work) and not sdk.nodes()) or manager.poll())
        assert manager.returncode == 0
        assert {task.execution_info.result for task in done(sdk)} == {"success"}
        # Only a preemption may interrupt a task.
        assert flags or {task.execution_info.requeue_count for task in done(sdk)} == {0}
        assert (sdk.pool().auto_scale_formula, sdk.nodes(), state.exists()) == (OWN_FORMULA, [], False)
        assert [task.id for task in sdk.tasks("state eq 'active'")] == ["blocked", "oversized"]
    # Each of the two runs names it once.
    assert re.findall(r"task (\S+) fits no node", capfd.readouterr().err) == ["j/oversized"] * 2
    assert ", 0 answered with an error" in service.summary


def test_without_faults_it_uses_the_node_hours_that_a_simulation_predicts(tmp_path):
    sizes = [(4, 180), (4, 120), (2, 150), (2, 150), (4, 90), (4, 60)]
    with serving() as service:
        sdk = pool_with_a_job(service)
        with managing(service, tmp_path / "state.json") as manager:
            sdk.client.create_tasks("j", [task(f"t{number}", *size) for number, size in enumerate(sizes)])
            until(lambda: (len(done(sdk)) == len(sizes) and not sdk.nodes()) or manager.poll())
    rows = [{"submit": 0, "slots": slots, "duration": f"{minutes}m"} for slots, minutes in sizes]
    formula = runpy.run_path(str(MANAGER))["FORMULA"]
    predicted = poolcast.simulate(formula, tasks=rows, slots=4, embedded=True, interval="1m").node_hours.total
    used = float(re.search(r"^p +([\d.]+)", service.summary, re.MULTILINE)[1])
    assert used == pytest.approx(predicted, rel=0.1)


def test_tasks_that_leave_gaps_get_their_nodes_and_no_spot_node_outlasts_the_manager(tmp_path):
    (tmp_path / "calm.toml").write_text("preemption_rate = 0")
    with serving("--pool", tmp_path / "calm.toml") as service:
        sdk = pool_with_a_job(service)
        # Their 24 slots would fill 6 nodes, but each leaves no room for another.
        sdk.client.create_tasks("j", [task(f"t{number}", 3, 45) for number in range(8)])
        with managing(service, tmp_path / "state.json", "--spot") as manager:
            until(lambda: len(sdk.tasks("state eq 'running'")) == 8 or done(sdk) or manager.poll())
            assert not done(sdk)
        assert manager.returncode == 0
        assert [task.execution_info.requeue_count for task in done(sdk)] == [0] * 8
        assert (sdk.pool().auto_scale_formula, sdk.nodes()) == (OWN_FORMULA, [])


def test_it_refuses_the_state_of_another_pool_and_ends_with_its_own(tmp_path):
    state = tmp_path / "state.json"
    state.write_text('{"found": {"url": "https://elsewhere.invalid/pools/q"}}')
    with serving() as service:
        sdk = pool_with_a_job(service)
        with managing(service, state) as manager:
            assert manager.wait() == 1
        assert sdk.pool().enable_auto_scale and "elsewhere" in state.read_text()
        state.unlink()
        with managing(service, state) as manager:
            until(lambda: not sdk.pool().enable_auto_scale)
            sdk.client.begin_delete_pool("p")
            assert manager.wait() == 1
