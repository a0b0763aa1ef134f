"""A current ClickHouse, which `chdb` has as a library, behind as much of its HTTP as xlact uses.

python chdb_server.py PORT DIRECTORY
"""

import gzip
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import chdb.session

port, directory = int(sys.argv[1]), Path(sys.argv[2]).resolve()
session = chdb.session.Session(f"{directory}/data?config-file={directory}/config.xml")
one_at_a_time = threading.Lock()


def execute(settings, body):
    statement = settings.pop("query", None)
    for name, value in settings.items():
        session.query(f"SET {name} = {value}")
    if statement is None:
        return session.query(body.decode(), "TabSeparated").bytes()
    (directory / "rows").write_bytes(body)
    start, _, form = statement.rpartition(" FORMAT ")
    return session.query(f"{start} FROM INFILE '{directory}/rows' FORMAT {form}").bytes()


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        try:
            with one_at_a_time:
                status, answer = 200, execute(dict(parse_qsl(urlsplit(self.path).query)), body)
        except Exception as failure:
            status, answer = 500, str(failure).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


ThreadingHTTPServer(("127.0.0.1", port), Handler).serve_forever()
