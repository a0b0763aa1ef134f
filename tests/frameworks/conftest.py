import os
from pathlib import Path

import pytest
from jobs import PYTHON, Jobs

from harness import ROOT


def new_jobs(daemon, tmp_path, python):
    directory = tmp_path / "job"
    directory.mkdir()
    return Jobs(Path(os.environ["XLACT_PREFIX"]), daemon.env, directory, python)


def python_with(framework):
    """Each framework has an environment of its own, since they import one another if they can."""
    python = os.environ.get(
        f"XLACT_TEST_{framework.upper()}", ROOT / f"build/{framework}/bin/python"
    )
    assert os.path.exists(python), f"there is no {python}; `./dev test` makes it"
    return python


@pytest.fixture
def jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, PYTHON)


@pytest.fixture
def jax_jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, python_with("jax"))


@pytest.fixture
def torch_jobs(daemon, tmp_path):
    return new_jobs(daemon, tmp_path, python_with("torch"))
