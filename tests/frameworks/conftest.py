import os
from pathlib import Path

import pytest
from jobs import Jobs


@pytest.fixture
def jobs(daemon, tmp_path):
    directory = tmp_path / "job"
    directory.mkdir()
    return Jobs(Path(os.environ["XLACT_PREFIX"]), daemon.env, directory)
