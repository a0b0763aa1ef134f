import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytest.register_assert_rewrite("installs")

from installs import User  # noqa: E402


@pytest.fixture(scope="session")
def prefix():
    """Nothing is installed but what a test installs."""
    return Path("/nonexistent")


@pytest.fixture
def user(machine):
    assert not Path("/run/xlact/xlact.sock").exists(), "stop the system's xlactd.socket first"
    return User(machine)


@pytest.fixture
def installed(user):
    """A user in a new environment with the wheel alone: giving it pip takes seconds."""
    user.enter_new_venv("--without-pip")
    (pip,) = Path("/usr/share/python-wheels").glob("pip-*.whl")
    user.pip = ["python", pip / "pip"]
    user.run(*user.pip, "install", "--no-index", user.wheel)
    return user


@pytest.fixture
def uv(user):
    """Puts it on the user's PATH."""
    user.run("mkdir", "-p", ".local/bin")
    shutil.copy(Path(sys.executable).with_name("uv"), user.home / ".local/bin")
    user.env.update(UV_PYTHON_DOWNLOADS="never", UV_SYSTEM_CERTS="1")


@pytest.fixture
def conda():
    def create(directory, *packages):
        command = ["micromamba", "create", "--quiet", "--yes", "--channel", "conda-forge", "--copy"]
        subprocess.run([*command, "--prefix", directory, *packages], check=True)
        return directory

    return create
