import os
from pathlib import Path

import pytest
from jobs import PYTHON, Jobs, python_with


def new_jobs(daemon, tmp_path, python):
    directory = tmp_path / "job"
    directory.mkdir()
    return Jobs(Path(os.environ["XLACT_PREFIX"]), daemon.env, directory, python)


@pytest.fixture
def jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, PYTHON)


@pytest.fixture
def jax_jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, python_with("jax"))


@pytest.fixture
def torch_jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, python_with("torch"))
