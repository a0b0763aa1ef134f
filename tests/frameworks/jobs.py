"""Python jobs for the tests to run: with xlact, without it, and on a fake TensorFlow."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from harness import ROOT, SANITIZERS, TIMEOUT_S

HERE = Path(__file__).parent
PYTHON = os.environ.get("XLACT_TEST_PYTHON") or sys.executable
HOOKS = ("listener", "passes", "registry", "jit_level", "reasons", "attempts", "owners")
FEATURES = ("traces", "arguments", "gradients", "trace_time")  # of the adapter in Python

# Makes TensorFlow log a line for each event that it broadcasts.
ORACLE_ENVIRONMENT = {
    "TF_CPP_MIN_LOG_LEVEL": "0",
    "TF_LOG_XLA_ACTIVITY": "0",
    "TF_CPP_VMODULE": "xla_activity_logging_listener=3,xla_activity_listener=2",
}


def python_with(framework):
    """Each framework has an environment of its own, since they import one another if they can."""
    python = os.environ.get(
        f"XLACT_TEST_{framework.upper()}", ROOT / f"build/{framework}/bin/python"
    )
    assert os.path.exists(python), f"there is no {python}; `./dev test` makes it"
    return python


def logged_counts(stderr):
    remarks = stderr.count("OptimizationRemark: ")
    return {
        "clustering": stderr.count("Logging XlaAutoClusteringActivity disabled"),
        # A remark logs this line too.
        "compilation": stderr.count("Logging XlaJitCompilationActivity disabled") - remarks,
        "remark": remarks,
    }


def stored_counts(events):
    counts = {"clustering": 0, "compilation": 0, "remark": 0}
    for event in events:
        # TensorFlow knows nothing of storms, and logs no failure.
        if "error" not in event and event.get("warning") != "RECOMPILE_STORM":
            counts[event["kind"]] = counts.get(event["kind"], 0) + event.get("count", 1)
    return counts


def annotations(events):
    return [(event.get("name"), event.get("annotation", "")) for event in events]


def hook_errors(daemon):
    """Of a single process's C hooks."""
    events = [event for event in daemon.events("--kind", "hook") if event["name"] not in FEATURES]
    assert tuple(event["name"] for event in events) == HOOKS
    return {event["name"]: event.get("error") for event in events}


def sanitizer_environment(environment):
    """Python is not built with a sanitizer, so its runtime is preloaded. Python itself leaks."""
    runtimes = {"address": "libasan.so", "thread": "libtsan.so"}
    for name in runtimes.keys() & SANITIZERS.split(","):
        # ASan finds the C++ runtime only if it is there from the start.
        preloaded = [
            subprocess.check_output(["cc", f"-print-file-name={library}"], text=True).strip()
            for library in (runtimes[name], "libstdc++.so")
        ]
        return {
            "LD_PRELOAD": " ".join(preloaded),
            "ASAN_OPTIONS": environment["ASAN_OPTIONS"] + ":detect_leaks=0",
            # TSan cannot see TensorFlow's own locks.
            "TSAN_OPTIONS": environment["TSAN_OPTIONS"] + ":ignore_noninstrumented_modules=1",
        }
    return {}


class Jobs:
    """Runs Python in a directory of its own, with a cache of its own."""

    def __init__(self, prefix, environment, directory, python=PYTHON):
        self.python = python
        self.prefix = prefix
        self.directory = directory
        self.cache = directory / "cache" / "xlact"
        self.env = {**environment, "XDG_CACHE_HOME": str(self.cache.parent)}
        self.env.pop("PYTHONPATH", None)
        self.env.update(sanitizer_environment(environment))

    @property
    def package_path(self):
        return self.prefix / "lib/xlact/python"

    @property
    def xlact_run(self):
        return [self.prefix / "bin/xlact", "run", "--"]

    def write(self, source, name="job.py"):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(source))
        return path

    def execute(self, command, status=0, **variables):
        done = subprocess.run(
            command,
            env={**self.env, **{name: str(value) for name, value in variables.items()}},
            cwd=self.directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=TIMEOUT_S,
        )
        assert done.returncode == status, done.stderr
        return done

    def compile(self, library, *arguments):
        subprocess.run(["cc", "-shared", "-fPIC", *arguments, "-o", library], check=True)

    def alone(self, *arguments, **options):
        return self.execute([self.python, *arguments], **options)

    def recorded(self, *arguments, **options):
        """Under `xlact run`. Its closing line goes from stderr to `summary`."""
        done = self.execute([*self.xlact_run, self.python, *arguments], **options)
        *lines, done.summary = done.stderr.splitlines(keepends=True)
        assert done.summary.startswith("xlact: ")
        done.stderr = "".join(lines)
        return done

    def attached(self, *arguments, **options):
        """Attached as `xlact run` does it, but with no command around the job."""
        return self.alone(*arguments, PYTHONPATH=self.package_path / "xlact/_boot", **options)

    def fake_tensorflow(self, *flags, fault="NONE", ok_word=1):
        """Builds the `tensorflow` that scripts in this directory import."""
        package = self.directory / "tensorflow"
        package.mkdir(exist_ok=True)
        shutil.copy(HERE / "fake_tensorflow/__init__.py", package)
        log = self.directory / "loads"
        settings = [f"-DFAULT={fault}", f"-DOK_WORD={ok_word}", f'-DLOAD_LOG="{log}"', *flags]
        source = HERE / "fake_tensorflow/listener_list.c"
        self.compile(package / "libtensorflow_cc.so.2", source, *settings)

    def fake_tensorflow_pids(self):
        """The processes that have loaded it, jobs and probes alike."""
        return [int(pid) for pid in (self.directory / "loads").read_text().split()]
