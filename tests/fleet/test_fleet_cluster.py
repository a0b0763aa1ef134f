"""Hosts, forwarders and sharded servers together."""

import json
import random
import signal

import pytest
from clickhouse import CLUSTER, ZooKeeper, cluster
from fleets import ALL_KINDS, forward, host, imported, rows

from harness import eventually
from stories import Run
from wire import field

pytestmark = pytest.mark.root

# Of two shards, each gets two of these.
HOSTS = ["node0", "node1", "node2", "node3"]


def train(hosts, slow):
    """All compile the step together, and then one rank compiles it again and again."""
    start_s = None
    for rank, daemon in enumerate(hosts):
        run = Run(daemon, "training")
        start_s = run.start_s = start_s or run.start_s
        again = run.recompiled("attend", 12, start=20, each=3) if rank == slow else b""
        run.process(run.compiled("step", 1, 6), again, more=run.member + field(7, rank + 1))


def stored(servers, table="events_local"):
    return [server.rows(f"SELECT count() FROM xlact.{table}")[0][0] for server in servers]


@pytest.mark.unsanitized
def test_every_event_is_read_once_though_forwarders_and_shards_are_killed(machine, room, launch):
    shards = launch(*cluster(room, shards=2))
    hosts = [host(machine, name) for name in HOSTS]
    flags = ["--cluster", CLUSTER]
    for shard in shards:
        forward(hosts[0], shard.url, *flags)

    def start_forwarder(i):
        arguments = ["--clickhouse", shards[i % 2].url, *flags, "--interval", "20ms"]
        with (machine.directory / "forwarders.log").open("a") as log:
            return hosts[i].start("xlact", "forward", *arguments, stderr=log)

    forwarders = [start_forwarder(i) for i in range(len(hosts))]
    load = ["pace_us=500", "distinct=100000000", "sent"]
    jobs = [
        daemon.start("job", *load, env={"XLACT_RUN": "load", "RANK": rank})
        for rank, daemon in enumerate(hosts)
    ]
    generator = random.Random(8)
    for turn in range(16):
        before = sum(stored(shards))
        eventually(lambda before=before: sum(stored(shards)) > before)
        i = generator.randrange(len(hosts))
        forwarders[i].kill()
        forwarders[i].finish(-signal.SIGKILL)
        forwarders[i] = start_forwarder(i)
        if turn % 5 == 2:
            shard = generator.choice(shards)
            shard.kill()
            shard.start()
        if turn == 8:
            train(hosts, slow=2)
    sent = {}
    for name, job, forwarder in zip(HOSTS, jobs, forwarders):
        job.send_signal(signal.SIGUSR1)
        sent[name] = int(job.finish())
        forwarder.kill()
        forwarder.wait()

    # Each server is a destination with a cursor of its own, so all is sent at least twice.
    for shard in shards:
        shard.sql("SYSTEM STOP MERGES")
    for daemon in hosts:
        for shard in shards:
            forward(daemon, shard.url, *flags)
    assert min(stored(shards)) > 0
    assert sum(stored(shards)) > 2 * sum(sent.values())

    reader, fleet, local = hosts[0], ["--fleet", shards[1].url], imported(*hosts)
    numbers = {name: [] for name in HOSTS}
    for event in rows(reader, "query", "--run", "load", ALL_KINDS, *fleet):
        numbers[event["host"]].append(event["compile_count"])
    assert numbers == {name: [*range(1, sent[name] + 1)] for name in HOSTS}
    totals = rows(reader, "query", "--run", "load", "--count-by", "host", *fleet)
    assert {total["host"]: total["count"] for total in totals} == sent

    for run in ("load", "training"):
        for form in ("short", "json"):
            report = ["report", "--run", run, "-o", form]
            assert reader.xlact(*report, *fleet).stdout == reader.xlact(*report, *local).stdout
    report = json.loads(reader.xlact("report", "--run", "training", "-o", "json", *fleet).stdout)
    assert [(each["host"], each["rank"]) for each in report["stragglers"]] == [("node2", 2)]

    shards[0].kill()
    assert "ClickHouse" in reader.xlact("report", *fleet, status=1).stderr


def test_with_no_zookeeper_a_shard_without_tables_is_named(machine, room, launch):
    first, _ = launch(*cluster(room, shards=2))
    hosts = [host(machine, name) for name in HOSTS]
    train(hosts, slow=0)
    flags = ["--cluster", CLUSTER, "--patience", "1ms"]
    failures = "".join(forward(daemon, first.url, *flags, status=None).stderr for daemon in hosts)
    assert "forward once to each of the servers" in failures
    refused = forward(
        hosts[0], f"{first.url}?database=b", "--cluster", "typo", *flags[2:], status=1
    )
    assert "no cluster 'typo'" in refused.stderr


@pytest.mark.unsanitized
def test_with_zookeeper_one_forwarder_sets_up_every_replica(machine, room, launch):
    (keeper,) = launch(ZooKeeper(room / "keeper").configure())
    servers = launch(*cluster(room, shards=2, replicas=2, more=keeper.settings))
    hosts = [host(machine, name) for name in HOSTS]
    train(hosts, slow=0)
    arguments = ["forward", "--cluster", CLUSTER, "--once", "--clickhouse"]
    for forwarder in [
        daemon.start("xlact", *arguments, server.url) for daemon, server in zip(hosts, servers)
    ]:
        forwarder.finish()

    def has_replicated(table):
        counts = stored(servers, table)
        return counts[0] == counts[1] > 0 and counts[2] == counts[3] > 0

    eventually(lambda: has_replicated("events_local") and has_replicated("processes_local"))
    servers[0].kill()
    report = ["report", "-o", "json"]
    assert (
        hosts[0].xlact(*report, "--fleet", servers[3].url).stdout
        == hosts[0].xlact(*report, *imported(*hosts)).stdout
    )
