import itertools
import os
import tempfile
from pathlib import Path

import pytest
from clickhouse import Server

_databases = itertools.count()


@pytest.fixture(autouse=True)
def no_settings_of_the_user(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("OTEL_", "CLICKHOUSE_", "SSL_CERT")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def in_memory():
    """Each insert makes over a hundred files, which can take a disk minutes to delete."""
    return tempfile.TemporaryDirectory(prefix="xl", dir="/dev/shm")


@pytest.fixture(scope="session")
def clickhouse():
    """One server for all tests. One that stops a server starts its own."""
    with in_memory() as directory:
        server = Server(Path(directory) / "ch").configure().start()
        yield server
        server.kill()


@pytest.fixture
def room():
    """A directory for a test's own servers."""
    with in_memory() as directory:
        yield Path(directory)


@pytest.fixture
def launch(room):
    """Starts a test's own servers, and ends them with it."""
    started = []

    def launch(*servers):
        started.extend(servers)
        return [server.start() for server in servers]

    yield launch
    for server in started:
        server.kill()


@pytest.fixture
def database():
    """A name that no other test uses."""
    return f"test{next(_databases)}"


@pytest.fixture
def fleet_url(clickhouse, database):
    return f"{clickhouse.url}/?database={database}"
