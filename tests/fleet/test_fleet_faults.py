"""Credentials, wrong addresses and failing servers, as a reader of a fleet meets them."""

import contextlib
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from clickhouse import PASSWORD, free_port
from fleets import forward, rows
from receiver import certify, pass_on, receiving, server_tls

import wire
from harness import Client


@pytest.fixture
def filled(daemon, fleet_url):
    wire.record(daemon, wire.compilation("f"))
    forward(daemon, fleet_url)
    return fleet_url


@contextlib.contextmanager
def serving(answer):
    """A server that says the same to everyone, and lists what it was asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.wfile.write(answer)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_an_account_that_may_only_read_gets_every_answer_with_no_daemon(machine, filled):
    reader = Client(machine, CLICKHOUSE_USER="reader", CLICKHOUSE_PASSWORD=PASSWORD)
    for question in (["runs"], ["report"], ["query", "-n", 1], ["query", "--count-by", "program"]):
        assert rows(reader, *question, "--fleet", filled)
    assert not list(reader.home.rglob("xlact.sock"))


@pytest.mark.root
def test_tls_is_verified_and_a_named_authority_replaces_the_systems(daemon, clickhouse, database):
    directory = daemon.machine.directory
    own, other = certify(directory, "own"), certify(directory, "other")
    system = directory / "certs"
    system.mkdir()
    shutil.copy(own[0], system / "ca-certificates.crt")
    subprocess.run(["openssl", "rehash", system], check=True)
    trusting = ["unshare", "--mount", "sh", "-c", 'mount --bind "$0" /etc/ssl/certs && exec "$@"']
    wire.record(daemon, wire.compilation("f"))

    with receiving(server_tls(*own)) as proxy:
        proxy.answer = lambda request: pass_on(request, clickhouse.port)
        url = f"{proxy.url}/?database={database}"
        reading = ["xlact", "runs", "--fleet", url]
        assert "certificate" in forward(daemon, url, status=1).stderr
        assert "certificate" in daemon.run(*reading, status=1).stderr
        daemon.run(*trusting, system, *reading, env={"SSL_CERT_FILE": other[0]}, status=1)
        assert not proxy.requests
        forward(daemon, url, env={"SSL_CERT_FILE": own[0]})
        assert "wire" in daemon.run(*trusting, system, *reading).stdout


@pytest.mark.parametrize("saved", ["{}", "{}\n", "\ufeff{}\r\n\r\n"])
def test_a_password_is_the_first_line_of_its_file(daemon, filled, saved):
    path = daemon.home / "password"
    path.write_bytes(saved.format(PASSWORD).encode())
    env = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD_FILE": path}
    assert "wire" in daemon.xlact("runs", "--fleet", filled, env=env).stdout


def test_a_password_may_come_through_a_pipe(daemon, filled):
    env = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD_FILE": "/dev/stdin"}
    done = daemon.xlact("query", "-o", "json", "--fleet", filled, env=env, stdin=PASSWORD)
    assert '"program"' in done.stdout


def test_a_wrong_password_is_named_and_not_shown(daemon, filled):
    env = {"CLICKHOUSE_USER": "reader", "CLICKHOUSE_PASSWORD": "hunter2"}
    refused = daemon.xlact("runs", "--fleet", filled, env=env, status=1).stderr
    assert "Wrong password" in refused
    assert "$CLICKHOUSE_PASSWORD" in refused
    assert "hunter2" not in refused


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("http://me:hunter2@127.0.0.1:1", "$CLICKHOUSE_PASSWORD"),
        ("http://127.0.0.1:1/?password=hunter2", "$CLICKHOUSE_PASSWORD"),
        ("127.0.0.1:1", "http://HOST:PORT"),
        ("file:///hunter2", "http://HOST:PORT"),
        ("http://127.0.0.1:1/?database=a`;DROP", "a database's name"),
    ],
)
def test_a_bad_url_is_wrong_usage(daemon, url, cause):
    refused = daemon.xlact("runs", "--fleet", url, status=2).stderr
    assert cause in refused
    assert "hunter2" not in refused


def test_what_a_fleet_cannot_do_is_refused(daemon, filled):
    assert "cannot be followed" in daemon.xlact("tail", "--fleet", filled, status=2).stderr
    for flag in ("--show-cursor", "--cursor-file=place"):
        assert "no cursor" in daemon.xlact("query", flag, "--fleet", filled, status=2).stderr
    assert "either" in daemon.xlact("runs", "--db", daemon.db, "--fleet", filled, status=2).stderr
    lookahead = daemon.xlact("query", "-g", "f(?!x)", "--fleet", filled, status=1)
    assert "(?!" in lookahead.stderr


def test_a_missing_server_or_database_is_named(daemon, fleet_url):
    nowhere = f"http://127.0.0.1:{free_port()}"
    assert f"no answer from ClickHouse at {nowhere}" in (
        daemon.xlact("report", "--fleet", nowhere, status=1).stderr
    )
    assert "xlact forward" in daemon.xlact("report", "--fleet", fleet_url, status=1).stderr


TOTAL = b"\0\1f" + (5).to_bytes(8, "little") + bytes(8)
OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (OK + b"\r\n" + TOTAL + b"Code: 241. DB::Exception: Memory limit\n", "says: Memory limit"),
        (OK + b"Content-Length: 99\r\n\r\n" + TOTAL, "no answer"),
        (OK + b"\r\n" + TOTAL + TOTAL[:-1], "cannot read the answer"),
        (OK + b"\r\n<html>Welcome</html>", "is it ClickHouse"),
        (OK + b"\r\n\0\xff\xff\xff\x7f", "cannot read the answer"),
        (b"HTTP/1.1 502 Bad Gateway\r\n\r\n\x1b[2Jgone", r"HTTP status 502: \x1b[2Jgone"),
        (b"HTTP/1.1 307 Moved\r\nLocation: /other\r\n\r\n", "HTTP status 307"),
    ],
)
def test_half_an_answer_is_no_answer(daemon, answer, cause):
    with serving(answer) as (url, asked):
        done = daemon.xlact("query", "--count-by", "name", "--fleet", url, status=1)
    assert cause in done.stderr
    assert (done.stdout, len(asked)) == ("", 1)


def test_text_that_another_writer_put_there_is_made_valid(daemon, clickhouse, database, filled):
    clickhouse.sql(
        rf"INSERT INTO {database}.events (kind, name, cause) VALUES ('newer', 'a\0\xff', 'newer')"
    )
    (event,) = rows(daemon, "query", "seq=0", "--fleet", filled)
    assert (event["kind"], event["name"], event["uid"]) == ("unknown", "a\ufffd\ufffd", 0)
    assert "cause" not in event
