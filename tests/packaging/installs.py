"""A user with no privileges, who follows docs/install.md."""

import os
import pty
import select
import shutil
from pathlib import Path

from frameworks.jobs import Jobs

import examples
from harness import ROOT, TIMEOUT_S, Client

SYSTEM_PYTHON = "/usr/bin/python3"
UID = 60321
LONG_S = 1800

FAKE_TRAINING = """
import tensorflow
tensorflow.compile_function("step")
tensorflow.compile_function("step")
print("trained")
"""


def built(pattern):
    found = list(ROOT.glob(f"build/dist/{pattern}"))
    assert len(found) == 1, f"`./dev wheel` makes build/dist/{pattern}"
    return found[0]


def commands(containing):
    return examples.block("docs/install.md", containing).script


def write_fake_job(directory):
    """It goes through the real listener and its probe."""
    Jobs(None, {}, directory).fake_tensorflow()
    (directory / "train.py").write_text(FAKE_TRAINING)


def assert_top_draws(client, *command):
    keyboard, screen = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout"), screen)
    top = client.start(*command, "top", env={"TERM": "xterm", "TERMINFO_DIRS": None}, **streams)
    os.close(screen)
    shown = b""
    while b"\x1b[?1049h" not in shown or b"train.py" not in shown:  # the alternate screen
        assert select.select([keyboard], [], [], TIMEOUT_S)[0], shown
        shown += os.read(keyboard, 1 << 16)
    os.write(keyboard, b"q")
    assert top.wait(TIMEOUT_S) == 0
    os.close(keyboard)


class User(Client):
    """Works in a home that has the wheel and a job in it, with nothing of xlact's on PATH."""

    def __init__(self, machine):
        super().__init__(machine, UID if os.geteuid() == 0 else None)
        self.env["PATH"] = f"{self.home}/.local/bin:/usr/bin:/bin"
        self.env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
        for name in ("PYTHONPATH", "VIRTUAL_ENV", "CONDA_PREFIX", "LD_LIBRARY_PATH"):
            self.env.pop(name, None)
        self.wheel = Path(shutil.copy(built("xlact-*.whl"), self.home))
        write_fake_job(self.home)

    def options(self, variables):
        return {**super().options(variables), "cwd": self.home}

    def activate(self, environment):
        self.environment = environment
        self.env["PATH"] = f"{environment}/bin:{self.env['PATH']}"
        self.env["VIRTUAL_ENV"] = str(environment)

    def enter_new_venv(self, *flags, name="venv"):
        self.run(SYSTEM_PYTHON, "-m", "venv", *flags, self.home / name)
        self.activate(self.home / name)

    def shell(self, script, status=0, env=()):
        """Returns all of its output, and may take long."""
        process = self.start("bash", "-ec", f"exec 2>&1\n{script}", env=env)
        output = process.communicate(timeout=LONG_S)[0].decode()
        assert process.returncode == status, output
        return output

    def python(self, source, **options):
        return self.run("python", "-c", source, **options)

    def assert_records(self, python="python"):
        done = self.xlact("run", "--", python, "train.py")
        assert (done.stdout, done.stderr[:22]) == ("trained\n", "xlact: 2 compilations ")
        assert self.counts("program", "--run", "last") == {"train.py": 2}
