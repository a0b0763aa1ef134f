"""Runs in the guest. Stands for ClickHouse and an OTLP receiver, and prints each request."""

import gzip
import json
import ssl
from http.server import BaseHTTPRequestHandler, HTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.headers["Content-Encoding"] == "gzip":
            body = gzip.decompress(body)
        request = [self.path, self.headers["Authorization"], body.decode("latin-1")]
        print(json.dumps(request), flush=True)

        answer = b"2\n" if body.startswith(b"SELECT count()") else b""  # both tables are there
        self.send_response(200)
        self.send_header("Content-Type", self.headers["Content-Type"])
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("receiver.pem", "receiver.key")
server = HTTPServer(("127.0.0.1", 8443), Handler)
server.socket = context.wrap_socket(server.socket, server_side=True)
server.serve_forever()
