"""The reader of the docs: xlact in ~/.local, a personal daemon, and a framework's `python`."""

import shutil
from pathlib import Path

from e2e.crews import Rank, Store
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


def save_run_with_straggler(reader):
    ranks = [
        Rank(rank, f"n{rank // 2}", "4711@alps", framework_version="0.10.2").compiled("step", 5, s)
        for rank, s in enumerate((9.6, 10.3, 10.3, 9.8))
    ]
    ranks[3].recompiled("step", 12)
    Store(reader, ranks).path.rename(reader.machine.directory / "all.db")
