"""The reader of the docs: xlact in ~/.local, a personal daemon, and a framework's `python`."""

import shutil
from pathlib import Path

from frameworks.jobs import PYTHON, python_with

from harness import ROOT, Client


def reader_on(machine, framework="jax"):
    reader = Client(machine)
    python = Path(PYTHON if framework == "tensorflow" else python_with(framework))
    reader.env |= {
        "PATH": f"{python.parent}:{reader.env['PATH']}",
        "PKG_CONFIG_PATH": f"{machine.prefix}/lib/pkgconfig",
        "CHECKOUT": str(ROOT),
        "TF_CPP_MIN_LOG_LEVEL": "3",
    }
    (reader.home / ".local").symlink_to(machine.prefix)
    shutil.copy(Path(__file__).with_name(f"train_{framework}.py"), machine.directory / "train.py")
    return reader
