"""What the tests of `xlact forward` share."""

import contextlib
import signal

import wire
from harness import eventually


def lag(client):
    """Of the one forwarder."""
    (forwarder,) = client.status()["forwarders"]
    return forwarder


def caught_up(client):
    client.xlact("sync")
    eventually(lambda: [each["behind"] for each in client.status()["forwarders"]] == [0])


@contextlib.contextmanager
def forwarding(client, *arguments, **options):
    """One that runs until the block ends. Its log is then in `log`."""
    process = client.start("xlact", "forward", "--interval", "20ms", *arguments, **options)
    yield process
    process.send_signal(signal.SIGTERM)
    unread = bytes(process.unread[process.stderr])
    _, errors = process.communicate()
    process.log = (unread + errors).decode()
    assert process.returncode == 0, process.log


def evict_all(daemon):
    daemon.xlact("sync")
    daemon.xlact("vacuum", "--max-age", "1us")
    assert daemon.status()["events"] == 0


class Job:
    """A process that runs until it is told to end."""

    def __init__(self, daemon, identity=1, run="wire", **description):
        hello = wire.producer(identity, run, **description)
        self.connection = wire.Connection(daemon, hello + wire.chunk(1))
        self.daemon = daemon
        self.count = 0
        daemon.xlact("sync")

    def send(self, data):
        self.connection.sendall(data)
        self.daemon.xlact("sync")
        return self

    def compile(self, times=1, name="step", **options):
        numbers = range(self.count + 1, self.count + times + 1)
        self.count += times
        return self.send(b"".join(wire.compilation(name, n, **options) for n in numbers))

    def end(self, last=wire.GOODBYE):
        self.connection.sendall(last)
        self.connection.shutdown(1)
        self.connection.replies()
