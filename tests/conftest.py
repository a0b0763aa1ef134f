import os
import resource
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "wire")

from harness import ROOT, SANITIZERS, Client, Machine  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "root: acts as several users, or mounts a file system")
    config.addinivalue_line("markers", "unsanitized: what it measures or limits, a sanitizer skews")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    # Under nohup, or in the background, these are ignored, and every job would inherit that.
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    if SANITIZERS:
        skewed = [item for item in items if item.get_closest_marker("unsanitized")]
        config.hook.pytest_deselected(items=skewed)
        items[:] = [item for item in items if item not in skewed]


def pytest_runtest_setup(item):
    if item.get_closest_marker("root") and os.geteuid() != 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs root")


def shared_directory():
    """Unlike pytest's own, it is short enough for a socket, and other users can enter it."""
    directory = Path(tempfile.mkdtemp(prefix="xl")).resolve()
    directory.chmod(0o755)
    return directory


@pytest.fixture(scope="session")
def prefix():
    """$XLACT_PREFIX, or else $XLACT_BUILD installed outside the checkout."""
    if "XLACT_PREFIX" in os.environ:
        yield Path(os.environ["XLACT_PREFIX"])
        return
    directory = shared_directory()
    build = os.environ.get("XLACT_BUILD", ROOT / "build/release")
    command = ["cmake", "--install", build, "--prefix", directory]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, umask=0o022)
    os.environ["XLACT_PREFIX"] = str(directory)
    yield directory
    shutil.rmtree(directory)


@pytest.fixture
def machine(prefix):
    machine = Machine(prefix, shared_directory())
    yield machine
    machine.shut_down()
    shutil.rmtree(machine.directory)


@pytest.fixture
def daemon(machine):
    return machine.daemon()


@pytest.fixture
def person(machine):
    """Someone who names no socket, and so gets a personal daemon."""
    assert not os.path.exists("/run/xlact/xlact.sock"), "stop the system's xlactd.socket first"
    return Client(machine)
