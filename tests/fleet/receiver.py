"""An OTLP receiver on loopback, which decodes with OpenTelemetry's own definitions."""

import contextlib
import gzip
import http.client
import http.server
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass, field

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Answer:
    status: int = 200  # 0 hangs up
    body: bytes = b""
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    path: str
    headers: dict
    body: bytes
    time_s: float
    status: int = 0


def attributes(message):
    values = {
        pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in message.attributes
    }
    assert len(values) == len(message.attributes), "a key is repeated"
    return values


def decode(kind, body):
    message = kind.FromString(body)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size, "OpenTelemetry does not know a field"
    return message


class Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = Request(self.path, dict(self.headers), body, time.time())
        self.server.requests.append(request)
        script = self.server.script
        answer = script.pop(0) if script else self.server.answer(request)
        request.status = answer.status
        self.close_connection = not answer.status
        if answer.status:
            self.send_response(answer.status)
            for name, value in {**answer.headers, "Content-Length": len(answer.body)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(answer.body)

    def log_message(self, *_):
        pass


class Receiver(http.server.ThreadingHTTPServer):
    """It gives the answers of `script` in turn, and then those of `answer`."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.server_port}"
        self.requests, self.script = [], []
        self.answer = lambda request: Answer()

    def taken(self, ending):
        return [r.body for r in self.requests if r.status == 200 and ending in r.path]

    def spans(self):
        """Each with the attributes of its resource."""
        return [
            (span, attributes(group.resource))
            for body in self.taken("traces")
            for group in decode(ExportTraceServiceRequest, body).resource_spans
            for scope in group.scope_spans
            for span in scope.spans
        ]

    def logs(self):
        return [
            (log, attributes(group.resource))
            for body in self.taken("logs")
            for group in decode(ExportLogsServiceRequest, body).resource_logs
            for scope in group.scope_logs
            for log in scope.log_records
        ]

    def numbers(self):
        return [attributes(span)["xlact.compile_count"] for span, _ in self.spans()]


def pass_on(request, port):
    """The answer of the server at that port on loopback."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("POST", request.path, request.body)
        response = connection.getresponse()
        return Answer(response.status, response.read())


@contextlib.contextmanager
def receiving(tls=None):
    with Receiver(tls) as receiver:
        thread = threading.Thread(target=receiver.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield receiver
        finally:
            receiver.shutdown()
            thread.join()


def certify(directory, name, address="127.0.0.1"):
    """A certificate that signs itself, and its key."""
    certificate, key = directory / f"{name}.crt", directory / f"{name}.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -days 1"
    subject = ["-subj", f"/CN={name}", "-addext", f"subjectAltName=IP:{address}"]
    subprocess.run(
        [*command.split(), *subject, "-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


def server_tls(certificate, key, clients=None):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    if clients:
        tls.verify_mode = ssl.CERT_REQUIRED
        tls.load_verify_locations(clients)
    return tls
