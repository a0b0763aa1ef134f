"""The real torchrun, with two nodes on loopback that each have a host name and a daemon."""

import json
import socket

import pytest

pytestmark = [pytest.mark.unsanitized, pytest.mark.root]

COMPILING = """
import os, torch
step = torch.compile(lambda x: x + 1, backend="eager", dynamic=False)
for size in range(2, 5 if os.environ["RANK"] == "1" else 3):
    step(torch.ones(size))
"""


def on_host(name):
    return ["unshare", "--uts", "sh", "-c", 'hostname "$0" && exec "$@"', name]


@pytest.fixture
def nodes(machine):
    return {host: machine.daemon(name=host, wrapper=on_host(host)) for host in ("n0", "n1")}


@pytest.fixture
def torchrun(torch_jobs):
    return [torch_jobs.python, "-m", "torch.distributed.run"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def launch(nodes, torchrun, around, arguments, dynamic=False):
    """Returns the study of both nodes' stores."""
    port, agents = free_port(), []
    for i, (host, daemon) in enumerate(nodes.items()):
        meeting = [f"--node-rank={i}", "--master-addr=127.0.0.1", f"--master-port={port}"]
        if dynamic:
            meeting = ["--rdzv-backend=c10d", f"--rdzv-endpoint=127.0.0.1:{port}"]
            meeting += ["--local-addr=127.0.0.1", f"--rdzv-conf=is_host={int(i == 0)}"]
        command = [*around, *torchrun, "--nnodes=2", *meeting, *arguments]
        agents.append(daemon.start(*on_host(host), *command, env={"TMPDIR": daemon.home}))
    reading = ["--since=-1d"]
    for agent, daemon in zip(agents, nodes.values()):
        agent.finish()
        daemon.xlact("sync")
        daemon.xlact("export", f"{daemon.db}.db")
        reading.append(f"--db={daemon.db}.db")
    assert len(daemon.xlact("runs", "-o", "json", *reading).stdout.splitlines()) == 1
    return json.loads(daemon.xlact("report", "-o", "json", *reading).stdout)


@pytest.mark.parametrize(
    ("around", "within", "dynamic"),
    [(["xlact", "run"], [], True), ([], ["xlact", "run"], False), ([], [], False)],
    ids=["around the launcher", "around each worker", "no xlact run"],
)
def test_two_nodes_are_one_run_of_four_ranks(nodes, torchrun, around, within, dynamic):
    workers = ["--nproc-per-node=2", "--no-python", *within, "job", "emit=3"]
    study = launch(nodes, torchrun, around, workers, dynamic)
    hosts = {row["rank"]: row["host"] for row in study["ranks"] if row["compilations"] == 3}
    assert sorted(hosts) == [0, 1, 2, 3] and hosts[0] == hosts[1] != hosts[2] == hosts[3]
    run = study["run"]
    assert (run["hosts"], run["state"]) == (2, "complete")
    assert run.get("exit_status") == (0 if around or within else None)


def test_what_torch_compiles_has_its_rank(nodes, torchrun, machine):
    (machine.directory / "train.py").write_text(COMPILING)
    study = launch(nodes, torchrun, ["xlact", "run"], ["train.py"])
    assert {row["rank"]: row["recompilations"] for row in study["ranks"]} == {0: 0, 1: 2}
    assert study["run"]["program"] == "train.py"


def test_one_node_keeps_its_run_through_a_restart_and_not_into_the_next_launch(daemon, torchrun):
    script = 'job emit=1; test "$TORCHELASTIC_RESTART_COUNT" = 1'
    options = [f"--master-port={free_port()}", "--max-restarts=1", "--no-python"]
    for _ in range(2):
        command = [*torchrun, *options, "sh", "-c", script]
        daemon.run(*command, env={"TMPDIR": daemon.home})
    assert list(daemon.counts("run").values()) == [2, 2]
