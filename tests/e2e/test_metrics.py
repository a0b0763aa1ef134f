"""`xlact metrics`: printed, in a file and served, and judged by Prometheus's own promtool."""

import contextlib
import http.client
import json
import os
import re
import signal
import socket

import pytest

import examples
import wire
from harness import TIMEOUT_S, eventually
from stories import Run
from wire import field

COUNT = 'xlact_compile_duration_seconds_count{framework="other"}'


def parse(text):
    pairs = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(pairs)) == len(pairs)
    return {series: float(value) for series, value in pairs}


def printed(client):
    return parse(client.xlact("metrics").stdout)


class Exporter:
    def __init__(self, client, address="0", wrapper=()):
        self.process = client.start(*wrapper, "xlact", "metrics", "--listen", address)
        said = self.process.line(self.process.stderr)
        host, port = re.fullmatch(r"xlact: serving http://(.*):(\d+)/metrics", said).groups()
        self.address = (host, int(port))

    def ask(self, method="GET", path="/metrics", **options):
        connection = http.client.HTTPConnection(*self.address, timeout=TIMEOUT_S)
        with contextlib.closing(connection):
            connection.request(method, path, **options)
            response = connection.getresponse()
            return response, response.read().decode()

    def scrape(self):
        return parse(self.ask()[1])

    def shows(self, series, value):
        """A scrape may be shared with one that has only just ended."""
        return eventually(lambda: (found := self.scrape()).get(series) == value and found)

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.process.finish()


def emit(daemon, count):
    daemon.job(f"emit={count}", f"flush={TIMEOUT_S * 1000}")


def test_activity_is_counted_under_labels_that_name_nobody(daemon):
    empty = printed(daemon)
    run = Run(daemon, "secret-run", "secret-name", program="secret.py")
    run.process(
        run.recompiled("secret", 3, each=2, under="secret::scope"),
        run.compiled("secret", 20, 21, hit=True),
        run.compiled("secret", 30, 100, "dtype", error="secret"),
        run.compiled("secret", 1, 1.01, "shape", eager=True),
        run.remarked("GRAPH_BREAK", "secret", text="secret"),
        run.event(wire.REMARK, field(1, 4242), 5, "secret", details=field(3, 7)),
    )
    run.process(
        run.event(
            wire.COMPILATION, field(3, 2**63 - 1), 5, "secret", details=field(6, field(1, 99))
        ),
        run.event(wire.COMPILATION, field(3, 2**64 - 5), 5, "secret"),
        more=field(4, 'secret"\n'),
    )
    text = daemon.xlact("metrics").stdout
    assert daemon.run("promtool", "check", "metrics", stdin=text).stderr == ""
    assert "secret" not in text and str(daemon.db.parent) not in text

    metrics = parse(text)
    assert metrics.keys() == empty.keys()
    duration, jax = "xlact_compile_duration_seconds", 'framework="jax"'
    buckets = {"0.01": 1, "0.1": 1, "1": 2, "5": 5, "15": 5, "60": 5, "300": 6, "1800": 6}
    assert {k: v for k, v in metrics.items() if v and "{" in k and 'other",le' not in k} == {
        f'xlact_compilations_total{{{jax},cause="first"}}': 2,
        f'xlact_compilations_total{{{jax},cause="shape"}}': 2,
        f'xlact_compilations_total{{{jax},cause="dtype"}}': 1,
        f'xlact_compilations_total{{{jax},cause="eager"}}': 1,
        **{f'{duration}_bucket{{{jax},le="{le}"}}': n for le, n in buckets.items()},
        f'{duration}_bucket{{{jax},le="+Inf"}}': 6,
        f"{duration}_sum{{{jax}}}": 77.01,
        f"{duration}_count{{{jax}}}": 6,
        f"xlact_persistent_cache_hits_total{{{jax}}}": 1,
        f"xlact_compilation_failures_total{{{jax}}}": 1,
        'xlact_remarks_total{warning="GRAPH_BREAK"}': 1,
        'xlact_remarks_total{warning="other"}': 7,
        'xlact_compilations_total{framework="other",cause="other"}': 1,
        'xlact_compilations_total{framework="other",cause="none"}': 1,
        f'{duration}_sum{{framework="other"}}': 86400,
        COUNT: 2,
    }
    page = (examples.ROOT / "docs/metrics.md").read_text()
    assert set(re.findall(r"# TYPE (\w+)", text)) == set(re.findall(r"`(xlact_\w+)`", page))


def test_health_is_what_status_says(machine):
    settings = machine.directory / "xlactd.conf"
    settings.write_text("max-age = 2h\n")
    daemon = machine.daemon("--max-size=64M", "--config", settings)
    wire.deliver(daemon, wire.producer(1) + wire.chunk(6) + wire.event(wire.COMPILATION, b""))
    daemon.tail()
    expected = {
        "xlact_up": 1,
        "xlact_storing": 1,
        "xlact_all_users": 1,
        "xlact_activity_current": 1,
        "xlact_store_damaged": 0,
        "xlact_reload_failed": 0,
        "xlact_listeners": 1,
        "xlact_dropped_events_total": 5,
        "xlact_stored_events": 2,
        "xlact_stored_processes": 1,
        "xlact_store_max_size_bytes": 64 << 20,
        "xlact_store_max_age_seconds": 7200,
    }
    assert expected.items() <= printed(daemon).items()
    settings.write_text("max-age = soon\n")
    daemon.process.send_signal(signal.SIGHUP)
    eventually(lambda: printed(daemon)["xlact_reload_failed"] == 1)


def test_counters_outlast_retention_and_restarts_and_begin_again_at_zero(daemon):
    emit(daemon, 100)
    exporter = Exporter(daemon)
    assert printed(daemon)[COUNT] == exporter.scrape()[COUNT] == 100

    daemon.xlact("vacuum", "--max-age=1us")
    daemon.stop()
    assert printed(daemon) == exporter.shows("xlact_up", 0) == {"xlact_up": 0}
    daemon.launch()
    emit(daemon, 10)
    for metrics in (printed(daemon), exporter.shows(COUNT, 110)):
        assert (metrics[COUNT], metrics["xlact_stored_events"]) == (110, 10)
        assert metrics["xlact_activity_gaps_total"] == 0

    # After 110, Prometheus would take the store's 10 for a reset and 10 new compilations.
    exporter.stop()
    exporter = Exporter(daemon)
    (memory,) = daemon.state.glob("*.metrics-*")
    memory.write_text("damaged")
    assert printed(daemon)[COUNT] == exporter.scrape()[COUNT] == 0
    emit(daemon, 3)
    assert printed(daemon)[COUNT] == 3

    emit(daemon, 4)
    daemon.xlact("vacuum", "--max-age=1us")
    metrics = printed(daemon)
    assert (metrics[COUNT], metrics["xlact_activity_gaps_total"]) == (3, 1)
    assert printed(daemon)["xlact_activity_gaps_total"] == 1

    daemon.stop()
    for path in daemon.db.parent.glob(f"{daemon.db.name}*"):
        path.unlink()
    emit(daemon.launch(), 2)
    assert printed(daemon)[COUNT] == 2
    exporter.shows(COUNT, 2)
    exporter.stop()


@pytest.mark.unsanitized
def test_a_scrape_reads_at_most_a_million_events(daemon):
    assert printed(daemon)[COUNT] == 0
    emit(daemon, 1_000_005)
    seen = [printed(daemon) for _ in range(2)]
    assert [(m[COUNT], m["xlact_activity_current"]) for m in seen] == [(10**6, 0), (10**6 + 5, 1)]
    assert Exporter(daemon).scrape()[COUNT] == 0


def test_a_daemon_that_is_away_or_frozen_is_down_and_none_is_started(person, daemon):
    done = person.xlact("metrics")
    assert parse(done.stdout) == {"xlact_up": 0} and "no daemon answers" in done.stderr
    person.run("promtool", "check", "metrics", stdin=done.stdout)
    assert not person.state.exists()
    with daemon.frozen():
        done = daemon.xlact("metrics")
    assert parse(done.stdout) == {"xlact_up": 0} and "has not answered" in done.stderr


@pytest.mark.root
def test_a_user_counts_only_their_own(daemon):
    alice, bob = daemon.user(5001), daemon.user(5002)
    emit(alice, 3)
    emit(bob, 4)
    seen = [printed(alice), printed(bob)]
    assert [(m[COUNT], m["xlact_all_users"]) for m in seen] == [(3, 0), (4, 0)]
    assert printed(daemon)[COUNT] == 7

    done = alice.xlact("metrics", env={"XDG_STATE_HOME": bob.state.parent}, status=1)
    assert "cannot keep the counters" in done.stderr and done.stdout == ""


def test_a_file_is_replaced_whole_and_others_can_read_it(daemon):
    path = daemon.home / "textfiles/xlact.prom"
    assert "cannot write" in daemon.xlact("metrics", "-o", path, status=1).stderr
    path.parent.mkdir()
    assert daemon.xlact("metrics", "-o", path, umask=0o022).stdout == ""
    with path.open() as opened_before:
        emit(daemon, 2)
        daemon.xlact("metrics", "-o", path, umask=0o022)
        assert (parse(opened_before.read())[COUNT], parse(path.read_text())[COUNT]) == (0, 2)
    assert list(path.parent.iterdir()) == [path] and path.stat().st_mode & 0o777 == 0o644


def test_the_server_is_on_loopback_and_answers_only_small_requests_for_metrics(daemon):
    exporter = Exporter(daemon, ":0")
    assert exporter.address[0] == "127.0.0.1"
    response, text = exporter.ask(path="/metrics?x=1")
    assert response.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    daemon.run("promtool", "check", "metrics", stdin=text)
    assert parse(text)["xlact_up"] == 1

    assert exporter.ask("HEAD")[0].status == 200
    assert exporter.ask(path="/other")[0].status == 404
    assert exporter.ask("POST")[0].status in (405, 501)
    assert exporter.ask(body="x")[0].status == 413
    assert exporter.ask(headers={"X": "x" * 8200})[0].status in (400, 413)

    taken = daemon.xlact("metrics", "--listen", exporter.address[1], status=1)
    assert "Address already in use" in taken.stderr
    exporter.stop()


def test_clients_that_say_nothing_do_not_keep_a_scrape_out(daemon):
    exporter = Exporter(daemon, wrapper=["prlimit", "--nofile=512"])
    with contextlib.ExitStack() as stack:
        idle = []
        for i in range(700):
            idle.append(stack.enter_context(socket.create_connection(exporter.address, TIMEOUT_S)))
            if i % 100 == 99:
                assert exporter.scrape()["xlact_up"] == 1
        assert idle[0].recv(1) == b""
        assert len(os.listdir(f"/proc/{exporter.process.pid}/fd")) < 280
        exporter.stop()


def test_wrong_usage_is_refused(person):
    for address in ("65536", "::1:80", "host", "127.0.0.1:"):
        said = person.xlact("metrics", "--listen", address, status=2).stderr
        assert f"cannot read the address '{address}'" in said
    assert "either write" in person.xlact("metrics", "--serve", "-o", "file", status=2).stderr


@pytest.mark.unsanitized
def test_the_alerts_of_the_docs_fire_when_they_should(daemon):
    rules = examples.block("docs/metrics.md", "groups:").text
    (daemon.home / "rules.yml").write_text(rules)
    daemon.run("promtool", "check", "rules", daemon.home / "rules.yml")
    troubles = {
        "XlactNotRecording": ("xlact_storing", "1x60", "0x60"),
        "XlactDroppingEvents": ("xlact_dropped_events_total", "5x60", "0+1x60"),
        "XlactNotForwarding": ("xlact_forward_lag_seconds", "5x60", "0+60x60"),
        "XlactRecompileStorm": ('xlact_remarks_total{warning="RECOMPILE_STORM"}', "5x60", "0+1x60"),
        "XlactMostlyCompiling": (
            'xlact_compile_duration_seconds_sum{framework="jax"}',
            "0+20x60",
            "0+50x60",
        ),
    }
    assert list(troubles) == re.findall(r"alert: (\w+)", rules)
    assert {series for series, *_ in troubles.values()} <= printed(daemon).keys()
    firing = 'count by (alertname) (ALERTS{alertstate="firing"})'
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": series, "values": values}],
            "promql_expr_test": [{"expr": firing, "eval_time": "1h", "exp_samples": fired}],
        }
        for alert, (series, well, unwell) in troubles.items()
        for values, fired in [
            (well, []),
            (unwell, [{"labels": f'{{alertname="{alert}"}}', "value": 1}]),
        ]
    ]
    path = daemon.home / "tests.yml"
    path.write_text(json.dumps({"rule_files": ["rules.yml"], "tests": tests}))
    daemon.run("promtool", "test", "rules", path)


@pytest.mark.unsanitized
def test_the_unit_is_sound_and_hardened(person):
    units = person.machine.prefix / "lib/systemd/system"
    unit = units / "xlact-metrics.service"
    assert person.run("systemd-analyze", "verify", "--recursive-errors=no", unit).stderr == ""
    person.run("systemd-analyze", "security", "--offline=true", "--threshold=11", unit)
