"""ClickHouse on loopback: Debian's, as one server or a cluster, and a current one."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlencode

from harness import TIMEOUT_S, eventually

CLUSTER = "fleet"
PASSWORD = "s3cret: it's <&> ü"

ACCOUNTS = "".join(
    f"<{user}><password><![CDATA[{password}]]></password><profile>{profile}</profile>"
    f"<quota>default</quota><networks><ip>127.0.0.1</ip></networks></{user}>"
    for user, password, profile in [
        ("default", "", "default"),
        ("writer", PASSWORD, "default"),
        ("reader", PASSWORD, "reading"),
    ]
)
USERS = f"""<yandex>
  <profiles><default/><reading><readonly>1</readonly></reading></profiles>
  <quotas><default/></quotas>
  <users>{ACCOUNTS}</users>
</yandex>"""


def free_port():
    """Below those that the kernel hands out, so that it stays free while its server is down."""
    while True:
        port = 10000 + int.from_bytes(os.urandom(2), "little") % 20000
        with socket.socket() as probe:
            try:
                probe.bind(("127.0.0.1", port))
            except OSError:
                continue
        return port


class Server:
    def __init__(self, directory):
        self.directory = directory
        self.port, self.native_port, self.peer_port = free_port(), free_port(), free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = None

    def configure(self, more=""):
        self.directory.mkdir()
        (self.directory / "users.xml").write_text(USERS)
        (self.directory / "config.xml").write_text(f"""<yandex>
          <logger><level>warning</level><log>{self.directory}/log</log></logger>
          <listen_host>127.0.0.1</listen_host>
          <http_port>{self.port}</http_port>
          <tcp_port>{self.native_port}</tcp_port>
          <interserver_http_host>127.0.0.1</interserver_http_host>
          <interserver_http_port>{self.peer_port}</interserver_http_port>
          <path>{self.directory}/data/</path>
          <users_config>users.xml</users_config>
          <mark_cache_size>5368709120</mark_cache_size>
          <timezone>UTC</timezone>
          {more}
        </yandex>""")
        return self

    @property
    def command(self):
        return ["clickhouse-server", f"--config-file={self.directory}/config.xml"]

    def start(self):
        with (self.directory / "output").open("a") as output:
            self.process = subprocess.Popen(
                self.command, cwd=self.directory, stdout=output, stderr=output
            )
        eventually(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None, (self.directory / "output").read_text()
        try:
            return self.sql("SELECT 1") == "1\n"
        except OSError:
            return False

    def kill(self):
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.process.wait()
        self.process = None

    def sql(self, statement, data=None):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=TIMEOUT_S)
        try:
            if data is None:
                connection.request("POST", "/", statement.encode())
            else:
                connection.request("POST", "/?" + urlencode({"query": statement}), data)
            response = connection.getresponse()
            text = response.read().decode()
        finally:
            connection.close()
        assert response.status == 200, text
        return text

    def rows(self, statement):
        """Each as a list. 64-bit numbers are numbers."""
        answer = json.loads(self.sql(f"{statement} FORMAT JSONCompact"))
        is_number = ["Int" in column["type"] for column in answer["meta"]]
        return [
            [
                int(cell) if number and cell is not None else cell
                for cell, number in zip(row, is_number)
            ]
            for row in answer["data"]
        ]


class CurrentServer(Server):
    @property
    def command(self):
        return [sys.executable, Path(__file__).with_name("chdb_server.py"), str(self.port), "."]


class ZooKeeper(Server):
    def configure(self):
        self.directory.mkdir()
        settings = (
            f"dataDir={self.directory}\nclientPort={self.port}\nclientPortAddress=127.0.0.1\n"
        )
        (self.directory / "zoo.cfg").write_text(
            f"{settings}admin.enableServer=false\nforceSync=no\n"
        )
        return self

    @property
    def command(self):
        main = "org.apache.zookeeper.server.ZooKeeperServerMain"
        return ["java", "-cp", "/usr/share/java/zookeeper.jar", main, "zoo.cfg"]

    def answers(self):
        assert self.process.poll() is None, (self.directory / "output").read_text()
        try:
            with socket.create_connection(("127.0.0.1", self.port), timeout=1) as probe:
                probe.sendall(b"srvr")
                return b"standalone" in probe.makefile("rb").read()
        except OSError:
            return False

    @property
    def settings(self):
        """For the servers that use it."""
        return (
            f"<zookeeper><node><host>127.0.0.1</host><port>{self.port}</port></node></zookeeper>"
            "<distributed_ddl><path>/ddl</path></distributed_ddl>"
        )


def cluster(directory, shards, replicas=1, more="", kind=Server):
    """Its servers, configured and not started."""
    grid = [[kind(directory / f"ch{s}{r}") for r in range(replicas)] for s in range(shards)]
    layout = "".join(
        f"<shard><internal_replication>{str(replicas > 1).lower()}</internal_replication>"
        + "".join(
            f"<replica><host>127.0.0.1</host><port>{server.native_port}</port></replica>"
            for server in shard
        )
        + "</shard>"
        for shard in grid
    )
    return [
        server.configure(
            f"<remote_servers><{CLUSTER}>{layout}</{CLUSTER}></remote_servers>"
            f"<macros><shard>{s}</shard><replica>{r}</replica></macros>{more}"
        )
        for s, shard in enumerate(grid)
        for r, server in enumerate(shard)
    ]
