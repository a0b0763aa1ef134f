"""Which run and rank a process gets from its scheduler. test_torchrun.py has the real launcher."""

import sys
import time
import uuid

import pytest

from harness import json_lines

SLURM = {"SLURM_JOB_ID": 77, "SLURM_CLUSTER_NAME": "alps", "ENVIRONMENT": "BATCH"}
STEP = {**SLURM, "SLURM_STEP_ID": 0}
WORKER = {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "n0", "MASTER_PORT": 29500, "RANK": 1}
WORKER |= {"WORLD_SIZE": 2, "GROUP_WORLD_SIZE": 2}
UNIQUE = {**WORKER, "TORCHELASTIC_RUN_ID": str(uuid.UUID(int=5))}


def identity(daemon, env, *launcher):
    daemon.run(*launcher, "job", "emit=1", env=env)
    event = daemon.events()[-1]
    return event["run"], event.get("rank")


def runs(daemon):
    return json_lines(daemon.xlact("runs", "-o", "json").stdout)


@pytest.mark.parametrize(
    ("env", "expected"),
    [
        ({**SLURM, "SLURM_PROCID": 0}, ("77@alps", None)),
        ({**STEP, "SLURM_PROCID": 0}, ("77@alps", 0)),
        ({**STEP, "SLURM_PROCID": 3, "SLURM_RESTART_COUNT": 2}, ("77-r2@alps", 3)),
        ({**STEP, "SLURM_ARRAY_JOB_ID": 70, "SLURM_CLUSTER_NAME": "andes"}, ("77@andes", None)),
        ({**STEP, "SLURM_PROCID": 0, **WORKER}, ("77@alps", 1)),
    ],
    ids=["batch script", "task", "requeued", "array on another cluster", "torchrun in a task"],
)
def test_a_slurm_job_is_one_run_that_its_number_finds(daemon, env, expected):
    assert identity(daemon, env) == identity(daemon, env, "xlact", "run") == expected
    assert daemon.counts("run", "--run", 77) == {expected[0]: 2}
    assert [run["processes"] for run in runs(daemon)] == [2]


def test_an_id_that_was_given_or_has_reached_every_node_stands(daemon):
    def launched(env, worker):
        words = [f"{name}={value}" for name, value in worker.items()]
        run, _ = identity(daemon, env, "xlact", "run", "env", *words)
        assert (runs(daemon)[0]["run"], runs(daemon)[0]["exit_status"]) == (run, 0)
        return run

    shared = UNIQUE["TORCHELASTIC_RUN_ID"]
    assert launched({"XLACT_RUN": "mine"}, UNIQUE) == "mine"
    assert launched({}, {**UNIQUE, "GROUP_WORLD_SIZE": 1}) != shared
    assert launched({}, {**UNIQUE, **STEP}) not in (shared, "77@alps")
    assert launched({}, UNIQUE) == shared
    assert len(runs(daemon)) == 4


def test_launches_that_share_an_address_are_told_apart_by_their_minute(daemon):
    before = time.time()
    key, minute = identity(daemon, WORKER, "setsid", "--wait")[0].split("-")
    assert (before - 1) // 60 <= int(minute) <= time.time() // 60
    assert identity(daemon, {**WORKER, "TORCHELASTIC_RESTART_COUNT": 1})[0].startswith(key)
    for name in ("TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "WORLD_SIZE"):
        assert not identity(daemon, {**WORKER, name: 9})[0].startswith(key)


def test_a_launcher_follows_its_workers_into_each_restart(daemon):
    ids = [str(uuid.UUID(int=i)) for i in (1, 2)]
    script = "; ".join(f"TORCHELASTIC_RUN_ID={each} job emit=2" for each in ids) + "; exit 3"
    done = daemon.xlact("run", "sh", "-c", script, status=3)
    assert done.stderr.startswith("xlact: 2 compilations")
    found = {run["run"]: (run["state"], run.get("exit_status")) for run in runs(daemon)}
    assert found == {ids[0]: ("complete", None), ids[1]: ("complete", 3)}


CROWDING = """
import contextlib, os, signal, socket, subprocess
launcher = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
launcher.connect("\\0xlact-run-" + os.environ["XLACT_RUN"])
os.kill(os.getppid(), signal.SIGSTOP)
with contextlib.suppress(BlockingIOError):
    for _ in range(1000):
        launcher.send(b"a stranger's run")
subprocess.run(["env", "TORCHELASTIC_RUN_ID={}", "job", "emit=2"])
os.kill(os.getppid(), signal.SIGCONT)
"""


def test_strangers_on_its_socket_do_not_keep_a_launcher_from_its_workers(daemon):
    shared = UNIQUE["TORCHELASTIC_RUN_ID"]
    daemon.xlact("run", sys.executable, "-I", "-c", CROWDING.format(shared))
    assert [(run["run"], run["exit_status"]) for run in runs(daemon)] == [(shared, 0)]
