"""`xlact forward --otlp`, judged by what a receiver decodes."""

import email.utils
import os
import signal
import threading

import pytest
from forwarding import Job, caught_up, evict_all, forwarding, lag
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.proto.logs.v1.logs_pb2 import SEVERITY_NUMBER_INFO, SEVERITY_NUMBER_WARN
from opentelemetry.proto.trace.v1.trace_pb2 import Span, Status
from receiver import Answer, attributes, certify, receiving, server_tls

import examples
import stories
import wire
from harness import TIMEOUT_S, eventually
from wire import field

OTLP = "OTEL_EXPORTER_OTLP_"


@pytest.fixture
def receiver():
    with receiving() as receiver:
        yield receiver


def once(client, receiver, *flags, **options):
    return client.xlact("forward", "--otlp", receiver.url, "--once", *flags, **options)


def both_signals(daemon):
    run = stories.Run(daemon, "both")
    run.process(run.compiled("step", 1, 2), run.remarked("SLOW_OPERATION", "step"))


def a_pass(name, tid=7, duration_us=10):
    scope = wire.frame(field(8, field(1, tid)))
    return scope + wire.event(wire.PASS, field(3, duration_us), more=wire.details(name))


def on_thread(tid, kind, name):
    return wire.frame(field(8, field(1, tid))) + wire.event(kind, b"", more=wire.details(name))


def test_a_compilation_is_a_span_with_every_field_of_the_event(daemon, receiver):
    run = stories.Run(daemon, "r1", "nightly")
    run.process(run.compiled("attend", 1, 3.5, "shape", under="train", key={"module": "ab"}))
    once(daemon, receiver)

    ((span, resource),) = receiver.spans()
    assert (span.name, span.kind) == ("attend", Span.SPAN_KIND_INTERNAL)
    assert span.start_time_unix_nano == (run.start_s + 1) * 10**9
    assert span.end_time_unix_nano - span.start_time_unix_nano == 2_500_000_000
    assert (len(span.trace_id), len(span.span_id), span.parent_span_id) == (16, 8, b"")
    assert span.status.code == Status.STATUS_CODE_UNSET

    (event,) = daemon.events()
    event["cache_key"] = '{"module":"ab"}'
    fields = {f"xlact.{k}": v for k, v in event.items() if k not in ("id", "time")}
    sent = {**attributes(span), **resource}
    assert {key: (sent[key], type(sent[key])) for key in fields} == {
        key: (value, type(value)) for key, value in fields.items()
    }
    assert {k: v for k, v in resource.items() if not k.startswith("xlact.")} == {
        "service.name": "train.py",
        "service.instance.id": event["producer"],
        "host.name": event["host"],
        "process.pid": os.getpid(),
        "process.user.id": os.getuid(),
        "telemetry.sdk.name": "xlact",
        "telemetry.sdk.language": "c",
        "telemetry.sdk.version": daemon.status()["version"],
    }
    assert resource["xlact.run_name"] == "nightly"
    assert [r.headers["Content-Type"] for r in receiver.requests] == ["application/x-protobuf"]


def test_a_failure_is_the_status_of_its_span(daemon, receiver):
    run = stories.Run(daemon, "r")
    run.process(run.compiled("step", 1, 2, error=b"out of \xff memory"))
    once(daemon, receiver)
    ((span, _),) = receiver.spans()
    assert (span.status.code, span.status.message) == (Status.STATUS_CODE_ERROR, "out of � memory")


def test_a_run_is_one_trace_on_all_hosts_and_a_repeat_is_the_same_span(machine, receiver):
    first, second = machine.daemon(name="a"), machine.daemon(name="b")
    Job(first, 1, "shared").compile(2).end()
    Job(second, 2, "shared").compile(1).end()
    Job(second, 3, "other").compile(1).end()
    once(first, receiver)
    once(second, receiver)
    once(first, receiver, env={"XLACT_FORWARD_STATE": machine.directory / "afresh"})

    spans = [span for span, _ in receiver.spans()]
    assert [span.trace_id == spans[0].trace_id for span in spans[:4]] == [True, True, True, False]
    assert len({span.span_id for span in spans[:4]}) == 4
    assert spans[4:] == spans[:2]


def test_passes_are_under_their_compilation_though_it_ends_in_a_later_batch(daemon, receiver):
    job = Job(daemon).send(a_pass("before") + on_thread(7, wire.START, "f") + a_pass("helper", 9))
    once(daemon, receiver)
    job.send(on_thread(8, wire.START, "g") + a_pass("of f") + a_pass("of g", 8) + a_pass("?", 9))
    once(daemon, receiver)
    job.send(on_thread(7, wire.COMPILATION, "f") + on_thread(9, wire.COMPILATION, "g"))
    job.send(a_pass("after")).end()
    once(daemon, receiver)

    names = {span.span_id: span.name for span, _ in receiver.spans()}
    parents = {s.name: s.parent_span_id and names[s.parent_span_id] for s, _ in receiver.spans()}
    orphans = dict.fromkeys(("before", "?", "f", "g", "after"), b"")
    assert parents == {"helper": "f", "of f": "f", "of g": "g", **orphans}


def test_remarks_clustering_losses_and_missing_hooks_are_logs(daemon, receiver):
    run = stories.Run(daemon, "r")
    run.process(
        run.compiled("step", 1, 2),
        run.remarked("GRAPH_BREAK", "step", at=3),
        run.event(wire.CLUSTERING, field(3, field(1, 2) + field(2, 1200)), 4, "graph"),
        run.event(wire.HOOK, b"", 5, "attached"),
        run.event(wire.HOOK, b"", 6, "passes", details=field(4, "no such symbol")),
        wire.chunk(9),
        whole=False,
    )
    once(daemon, receiver)

    logs = [log for log, _ in receiver.logs()]
    assert [(log.event_name, log.severity_number, log.body.string_value) for log in logs] == [
        ("xlact.remark", SEVERITY_NUMBER_WARN, "step: GRAPH_BREAK: the reason"),
        ("xlact.clustering", SEVERITY_NUMBER_INFO, "graph: 1,200 nodes clustered, 2 not"),
        ("xlact.hook", SEVERITY_NUMBER_WARN, "passes: no such symbol"),
        ("xlact.loss", SEVERITY_NUMBER_WARN, "3 events lost"),
        ("xlact.gap", SEVERITY_NUMBER_WARN, "the last events of this process may be missing"),
    ]
    assert logs[0].time_unix_nano == (run.start_s + 3) * 10**9
    assert attributes(logs[0])["xlact.warning"] == "GRAPH_BREAK"
    assert {log.trace_id for log in logs} == {receiver.spans()[0][0].trace_id}


def test_a_gap_is_logged_for_the_host_and_for_its_run(daemon, receiver):
    job = Job(daemon, 1, "hit").compile(4)
    evict_all(daemon)
    job.compile(1).end()
    once(daemon, receiver)
    assert {
        (log.event_name, log.body.string_value, resource.get("xlact.run"))
        for log, resource in receiver.logs()
    } == {("xlact.loss", "4 events lost", None), ("xlact.gap", "4 events lost", "hit")}


def test_a_process_seen_in_an_outage_is_named_when_retention_takes_it(daemon, receiver):
    Job(daemon, 1, "early").compile(1).end()
    receiver.answer = lambda request: Answer(503)
    with forwarding(daemon, "--otlp", receiver.url):
        eventually(lambda: receiver.requests)
        Job(daemon, 2, "brief").compile(3).end()
        tries = len(receiver.requests)
        eventually(lambda: len(receiver.requests) > tries + 1)
        evict_all(daemon)
        receiver.answer = lambda request: Answer()
        eventually(lambda: len(receiver.logs()) == 2)
    assert [resource.get("xlact.run") for _, resource in receiver.logs()] == [None, "brief"]


def test_what_waited_in_a_store_that_was_replaced_is_a_gap(daemon, receiver):
    Job(daemon).compile(3).end()
    receiver.script = [Answer(401)]
    once(daemon, receiver, status=1)
    daemon.stop()
    for path in daemon.machine.directory.glob("d.db*"):
        path.unlink()
    once(daemon.launch(), receiver)
    assert [(log.event_name, resource.get("xlact.run")) for log, resource in receiver.logs()] == [
        ("xlact.loss", None),
        ("xlact.gap", "wire"),
    ]
    assert lag(daemon)["missing"] == 3


def test_no_size_or_time_of_an_event_spoils_a_request(daemon, receiver):
    clusters = b"".join(field(3, field(1, f"{n:0100}")) for n in range(3000))
    wire.record(
        daemon,
        wire.event(wire.CLUSTERING, field(3, clusters)),
        wire.event(wire.COMPILATION, field(3, 2**63 - 1), time_s=1),
        wire.event(wire.COMPILATION, field(3, -(2**63)), time_s=1.8e10),
    )
    once(daemon, receiver)
    ((log, _),) = receiver.logs()
    assert (log.dropped_attributes_count, "xlact.clusters" in attributes(log)) == (1, False)
    assert [
        (s.name, s.start_time_unix_nano, s.end_time_unix_nano) for s, _ in receiver.spans()
    ] == [
        ("compilation", 0, 10**9),
        ("compilation", 18 * 10**18, 18 * 10**18),
    ]


@pytest.mark.parametrize("status", [429, 502, 503, 504, 0])
def test_what_may_pass_is_retried_and_what_was_taken_is_not(daemon, receiver, status):
    both_signals(daemon)
    receiver.script = [Answer(), Answer(status)]
    once(daemon, receiver)
    assert [request.path for request in receiver.requests] == ["/v1/logs", *["/v1/traces"] * 2]
    assert receiver.requests[1].body == receiver.requests[2].body
    assert (len(receiver.spans()), lag(daemon)["rejected"]) == (1, 0)


@pytest.mark.parametrize("as_date", [False, True])
def test_it_does_not_come_back_before_retry_after(daemon, receiver, as_date):
    Job(daemon).compile().end()
    not_before = []

    def throttle(request):
        receiver.answer = lambda request: Answer()
        not_before.append(int(request.time_s) + 2 if as_date else request.time_s + 1)
        wait = email.utils.formatdate(not_before[0], usegmt=True) if as_date else 1
        return Answer(429, headers={"Retry-After": wait})

    receiver.answer = throttle
    once(daemon, receiver)
    assert receiver.requests[1].time_s >= not_before[0]


def test_once_does_not_wait_past_its_patience(daemon, receiver):
    Job(daemon).compile().end()
    receiver.script = [Answer(503, headers={"Retry-After": 3000})]
    assert "HTTP status 503" in once(daemon, receiver, status=1).stderr
    assert (len(receiver.requests), lag(daemon)["behind"]) == (1, 1)


@pytest.mark.parametrize("status", [400, 408, 422, 500])
def test_what_is_rejected_is_counted_and_never_sent_again(daemon, receiver, status):
    job = Job(daemon).compile(2)
    receiver.script = [Answer(status, field(2, "bad \x1b[31mspan"))]
    errors = once(daemon, receiver).stderr
    job.compile(1).end()
    once(daemon, receiver)
    assert "2 events rejected" in errors and "bad " in errors and "\x1b" not in errors
    assert (len(receiver.requests), receiver.numbers()) == (2, [3])
    assert "caught up; 2 rejected" in daemon.xlact("status").stdout


def test_a_partial_success_is_not_retried(daemon, receiver):
    Job(daemon).compile(5).end()
    response = ExportTraceServiceResponse(
        partial_success={"rejected_spans": 2, "error_message": "too old"}
    )
    receiver.script = [Answer(200, response.SerializeToString())]
    assert "too old" in once(daemon, receiver).stderr
    once(daemon, receiver)
    assert (len(receiver.requests), lag(daemon)["rejected"]) == (1, 2)


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Answer(401, b"no such token: s3cret"), "OTLP_HEADERS"),
        (Answer(403), "OTLP_HEADERS"),
        (Answer(404), "OTEL_TRACES_EXPORTER=none"),
        (Answer(302, headers={"Location": "/elsewhere"}), "check the address"),
        (Answer(200, b"<html>Please log in</html>"), "check the address"),
        (Answer(400, b"Client sent an HTTP request to an HTTPS server.\n"), "HTTPS server"),
    ],
)
def test_a_wrong_token_or_address_stops_it_and_loses_nothing(daemon, receiver, answer, advice):
    Job(daemon).compile(2).end()
    receiver.answer = lambda request: answer
    env = {f"{OTLP}HEADERS": "authorization=s3cret"}
    errors = daemon.xlact("forward", "--otlp", receiver.url, env=env, status=1).stderr
    assert advice in errors and "s3cret" not in errors
    assert len([request for request in receiver.requests if request.body]) == 1
    assert lag(daemon)["problem"]

    receiver.requests.clear()
    receiver.answer = lambda request: Answer()
    once(daemon, receiver)
    assert (receiver.numbers(), lag(daemon)["rejected"]) == ([1, 2], 0)


def test_data_that_is_rejected_in_other_words_does_not_stop_it(daemon, receiver):
    Job(daemon).compile(2).end()
    receiver.answer = lambda request: Answer(400, b'{"error": 1}') if request.body else Answer()
    once(daemon, receiver)
    assert (lag(daemon)["rejected"], lag(daemon)["behind"]) == (2, 0)


def test_a_request_that_is_too_large_is_split_and_only_the_event_at_fault_is_lost(daemon, receiver):
    huge = wire.compilation("huge", 0, more=field(2, field(4, "x" * 9000)))
    Job(daemon).compile(100).send(huge).compile(100).end()
    receiver.answer = lambda request: Answer(413 if len(request.body) > 8000 else 200)
    once(daemon, receiver)
    assert (receiver.numbers(), lag(daemon)["rejected"]) == (list(range(1, 201)), 1)
    assert len({request.body for request in receiver.requests}) == len(receiver.requests)


def test_a_forwarder_that_is_killed_repeats_only_the_batch_in_flight(daemon, receiver):
    daemon.job("emit=20000")

    def kill_at_the_second(request):
        if len(receiver.requests) == 2:
            eventually(lambda: forwarders)[0].kill()
            forwarders[0].wait()
        return Answer(0 if len(receiver.requests) == 2 else 200)

    forwarders = []
    receiver.answer = kill_at_the_second
    forwarders.append(daemon.start("xlact", "forward", "--otlp", receiver.url))
    forwarders[0].finish(-signal.SIGKILL)
    assert 0 < lag(daemon)["behind"] < 20000
    once(daemon, receiver)
    assert receiver.numbers() == list(range(1, 20001))


def test_a_request_that_times_out_is_retried(daemon, receiver):
    Job(daemon).compile().end()
    retried = threading.Event()

    def stall(request):
        if len(receiver.requests) > 1:
            retried.set()
            return Answer()
        retried.wait(TIMEOUT_S)
        return Answer(0)

    receiver.answer = stall
    assert "timed out" in once(daemon, receiver, env={f"{OTLP}TRACES_TIMEOUT": 500}).stderr
    assert set(receiver.numbers()) == {1}


def test_an_outage_is_logged_once_and_with_priorities_in_the_journal(daemon, receiver):
    Job(daemon).compile().end()
    receiver.script = [Answer(503)] * 2
    path = daemon.machine.directory / "journal"
    with path.open("w") as journal:
        stream = f"{path.stat().st_dev}:{path.stat().st_ino}"
        command = ("xlact", "forward", "--otlp", receiver.url)
        forwarder = daemon.start(*command, stderr=journal, env={"JOURNAL_STREAM": stream})
    caught_up(daemon)
    forwarder.terminate()
    forwarder.finish()
    assert [line[:9] for line in path.read_text().splitlines()] == [f"<{n}>xlact:" for n in "645"]


def test_the_environment_gives_endpoints_headers_and_compression(daemon, receiver):
    both_signals(daemon)
    secrets = daemon.machine.directory / "headers"
    secrets.write_bytes(b"\xef\xbb\xbfAuthorization=Basic%20czNjcmV0==\r\n\r\nx-more=1\r\n")
    env = {
        f"{OTLP}ENDPOINT": f"{receiver.url}/base/?key=s3cret",
        f"{OTLP}LOGS_ENDPOINT": f"{receiver.url}/own/logs/",
        f"{OTLP}HEADERS": " x-a = 1%2C2+3 ,x-b=100%,x-empty=,",
        f"{OTLP}LOGS_HEADERS": "x-c=4",
        f"{OTLP}TRACES_COMPRESSION": "GZIP",
        f"{OTLP}PROTOCOL": "http/protobuf",
        f"{OTLP}TRACES_ENDPOINT": "",
        "XLACT_OTLP_HEADERS_FILE": secrets,
    }
    daemon.xlact("forward", "--once", env=env)

    logs, traces = receiver.requests
    assert (logs.path, traces.path) == ("/own/logs/", "/base/v1/traces?key=s3cret")
    own = [{k: v for k, v in r.headers.items() if k.startswith("x-")} for r in (logs, traces)]
    assert own == [
        {"x-c": "4", "x-more": "1"},
        {"x-a": "1,2+3", "x-b": "100%", "x-empty": "", "x-more": "1"},
    ]
    assert traces.headers["Authorization"] == "Basic czNjcmV0=="
    assert [r.headers.get("Content-Encoding") for r in (logs, traces)] == [None, "gzip"]
    assert len(receiver.spans()) == 1
    assert lag(daemon)["destination"] == f"{receiver.url}/base/v1/traces"


def test_headers_from_a_pipe_go_with_both_signals(daemon, receiver):
    both_signals(daemon)
    env = {"XLACT_OTLP_HEADERS_FILE": "/dev/stdin"}
    daemon.xlact("forward", "--otlp", receiver.url, "--once", env=env, stdin="x-token=1")
    assert [request.headers.get("x-token") for request in receiver.requests] == ["1", "1"]


def test_the_url_overrides_the_environment_which_may_name_the_service(daemon, receiver):
    both_signals(daemon)
    env = {
        f"{OTLP}TRACES_ENDPOINT": f"{receiver.url}/unused",
        "OTEL_LOGS_EXPORTER": "none",
        "OTEL_SERVICE_NAME": "training",
        "OTEL_RESOURCE_ATTRIBUTES": "service.name=lost,host.name=n%C3%B6de,team=a%3Db",
    }
    once(daemon, receiver, env=env)
    assert [request.path for request in receiver.requests] == ["/v1/traces"]
    ((_, resource),) = receiver.spans()
    names = ("service.name", "host.name", "team")
    assert [resource[name] for name in names] == ["training", "nöde", "a=b"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        (f"{OTLP}PROTOCOL", "grpc"),
        (f"{OTLP}LOGS_PROTOCOL", "http/json"),
        (f"{OTLP}COMPRESSION", "zstd"),
        (f"{OTLP}TIMEOUT", "10s"),
        (f"{OTLP}HEADERS", "Authorization: s3cret=="),
        (f"{OTLP}TRACES_HEADERS", "a=s3cret%0D%0Ab: c"),
        ("OTEL_RESOURCE_ATTRIBUTES", "s3cret"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_named(daemon, receiver, name, value):
    errors = once(daemon, receiver, env={name: value}, status=2).stderr
    assert name in errors and "s3cret" not in errors


def test_tls_is_verified_both_ways(daemon):
    directory = daemon.machine.directory
    server, client = certify(directory, "server"), certify(directory, "client")
    misnamed = certify(directory, "misnamed", "127.0.0.2")
    own = {f"{OTLP}CLIENT_CERTIFICATE": client[0], f"{OTLP}CLIENT_KEY": client[1]}
    Job(daemon).compile().end()

    with receiving(server_tls(*misnamed)) as receiver:
        errors = once(daemon, receiver, env={f"{OTLP}CERTIFICATE": misnamed[0]}, status=1).stderr
        assert "127.0.0.1" in errors and not receiver.requests
    with receiving(server_tls(*server, clients=client[0])) as receiver:
        assert "certificate" in once(daemon, receiver, env=own, status=1).stderr
        trust = {f"{OTLP}CERTIFICATE": server[0]}
        once(daemon, receiver, "--patience", "1ms", env=trust, status=1)
        assert not receiver.requests
        once(daemon, receiver, env={**trust, **own})
        assert receiver.numbers() == [1]


def test_the_commands_of_the_page_work(daemon, receiver, clickhouse):
    both_signals(daemon)
    blocks = [block for block in examples.blocks("docs/forward.md") if block.is_shell]
    said = ""
    for block in (block for block in blocks if "systemctl" not in block.text):
        script = block.script.replace("http://localhost:4318", receiver.url)
        script = script.replace("http://localhost:8123", f"{clickhouse.url}/?database=page")
        assert "localhost" not in script
        said += daemon.run("sh", "-ec", script).stdout
    assert said.count("caught up") == 2
    assert clickhouse.rows("SELECT count() FROM page.events") == [[2]]
    assert [resource["service.name"] for _, resource in receiver.spans()] == [
        "train.py",
        "training",
    ]
