"""Drives an installed tree: its daemon, its command, and the test programs beside them."""

import contextlib
import json
import os
import select
import signal
import socket
import sqlite3
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
TIMEOUT_S = 120
SANITIZERS = os.environ.get("XLACT_SANITIZE", "")


def eventually(condition, timeout_s=TIMEOUT_S):
    """Polls for what no barrier covers, and returns it."""
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came about"
        time.sleep(0.01)
    return result


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def numbers(events):
    return [event["compile_count"] for event in events]


def memory_mb(pid, key="VmRSS"):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.split(f"{key}:")[1].split()[0]) * 1024 / 1e6


class Process(subprocess.Popen):
    """A running program whose output is read a line at a time, and never waited for for ever."""

    def __init__(self, command, **options):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(command, bufsize=0, **{**streams, **options})
        self.unread = {self.stdout: bytearray(), self.stderr: bytearray()}

    def line(self, stream=None):
        stream = stream or self.stdout
        unread = self.unread[stream]
        while (end := unread.find(b"\n")) < 0:
            poll = select.poll()
            poll.register(stream, select.POLLIN)
            assert poll.poll(TIMEOUT_S * 1000), "no line came"
            more = stream.read(1 << 16)
            assert more, f"it ended: {self.stderr and self.stderr.read()}"
            unread += more
        line = unread[:end].decode()
        del unread[: end + 1]
        return line

    def event(self):
        return json.loads(self.line())

    def go_on(self):
        self.stdin.write(b"\n")

    def finish(self, status=0):
        """Waits for its end, and returns the rest of its output."""
        output, errors = self.communicate(timeout=TIMEOUT_S)
        assert self.returncode == status, errors
        return (self.unread[self.stdout] + (output or b"")).decode()


class Client:
    """One user's way of running things, with a home of their own."""

    def __init__(self, machine, uid=None, groups=(), **variables):
        self.machine = machine
        self.uid = os.getuid() if uid is None else uid
        self.identity = {} if uid is None else {"user": uid, "group": uid, "extra_groups": groups}
        self.home = machine.directory / f"home{self.uid}"
        self.state = self.home / "state/xlact"
        for directory in (self.home, self.home / "run"):
            directory.mkdir(mode=0o700, exist_ok=True)
            os.chown(directory, self.uid, -1)
        self.env = {
            **machine.env,
            "HOME": str(self.home),
            "XDG_RUNTIME_DIR": str(self.home / "run"),
            "XDG_STATE_HOME": str(self.state.parent),
            **{name: str(value) for name, value in variables.items()},
        }

    def options(self, variables):
        env = {name: str(value) for name, value in {**self.env, **variables}.items()}
        env = {name: value for name, value in env.items() if variables.get(name, "") is not None}
        return {"env": env, "cwd": self.machine.directory, **self.identity}

    def start(self, *command, env=(), **options):
        words = [word if isinstance(word, bytes) else str(word) for word in command]
        process = Process(words, **self.options(dict(env)), **options)
        self.machine.processes.append(process)
        return process

    def run(self, *command, status=0, stdin="", env=(), **options):
        """Runs to its end. `env` adds variables, and removes those that it sets to None."""
        process = self.start(*command, env=env, **options)
        output, errors = process.communicate(stdin.encode(), timeout=TIMEOUT_S)
        done = subprocess.CompletedProcess(
            command, process.returncode, (output or b"").decode(), errors.decode()
        )
        assert status is None or done.returncode == status, done.stderr
        return done

    def xlact(self, *arguments, **options):
        return self.run("xlact", *arguments, **options)

    def job(self, *steps, **options):
        """The words that tests/programs/job.c printed."""
        return self.run("job", *steps, **options).stdout.split()

    def events(self, *filters):
        self.xlact("sync")
        return json_lines(self.xlact("query", "-o", "json", *filters).stdout)

    def counts(self, field, *filters):
        return {
            total[field]: total["count"] for total in self.events("--count-by", field, *filters)
        }

    def status(self, status=0):
        return json.loads(self.xlact("status", "-o", "json", status=status).stdout)

    def tail(self, *arguments, **options):
        """Returns once it is listening."""
        before = self.status(None)["listeners"]
        process = self.start("xlact", "tail", "-o", "json", *arguments, **options)
        eventually(lambda: self.status(None)["listeners"] > before)
        return process

    def spooled(self):
        return sorted(self.state.glob("spool/*/*"))


class Daemon(Client):
    """An xlactd on a socket and a store of its own, and its owner's way of using it."""

    def __init__(self, machine, *flags, name="d", db=None):
        self.socket = machine.directory / f"{name}.sock"
        self.db = db or machine.directory / f"{name}.db"
        self.log_path = machine.directory / f"{name}.log"
        self.flags = flags
        self.process = None
        self.is_frozen = False
        super().__init__(machine, XLACT_SOCKET=self.socket)
        machine.daemons.append(self)

    @property
    def command(self):
        return ["xlactd", "--socket", self.socket, "--db", self.db, *self.flags]

    def launch(self, *wrapper):
        with self.log_path.open("a") as log:
            self.process = self.start(*wrapper, *self.command, stdout=log, stderr=log)
        eventually(self.answers)
        return self

    def answers(self):
        assert self.process.poll() is None, self.log
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self.socket)) == 0

    def stop(self, status=0):
        process, self.process = self.process, None
        process.send_signal(signal.SIGKILL if status == -signal.SIGKILL else signal.SIGTERM)
        # A needless SIGCONT can undo the stop by which LeakSanitizer inspects a leaving process.
        if self.is_frozen:
            process.send_signal(signal.SIGCONT)
        assert process.wait(TIMEOUT_S) == status, self.log

    def kill(self):
        self.stop(-signal.SIGKILL)

    @contextlib.contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, self.process.pid, os.WSTOPPED)
        self.is_frozen = True
        yield
        self.is_frozen = False
        if self.process:
            self.process.send_signal(signal.SIGCONT)

    @property
    def log(self):
        return self.log_path.read_text()

    @property
    def size_bytes(self):
        return sum(os.path.getsize(f"{self.db}{suffix}") for suffix in ("", "-wal", "-shm"))

    def assert_numbered_once(self, count, condition="TRUE"):
        """The events are the compilations numbered 1 to `count`, in that order."""
        self.xlact("sync")
        stored = self.sql(f"SELECT compile_count FROM events WHERE {condition} ORDER BY id")
        misplaced = next((i for i, (number,) in enumerate(stored, 1) if number != i), None)
        assert (len(stored), misplaced) == (count, None)

    def stored_bytes(self):
        return b"".join(Path(f"{self.db}{suffix}").read_bytes() for suffix in ("", "-wal"))

    def user(self, uid, groups=()):
        return Client(self.machine, uid, groups, XLACT_SOCKET=self.socket)

    def sql(self, statement, *parameters):
        with contextlib.closing(sqlite3.connect(f"file:{self.db}?mode=ro", uri=True)) as db:
            return db.execute(statement, parameters).fetchall()


class Machine:
    """A directory for one test, and all that the test starts."""

    def __init__(self, prefix, directory):
        self.prefix = prefix
        self.directory = directory
        self.processes = []
        self.daemons = []
        self.reports = directory / "sanitizer-reports"
        self.reports.mkdir()
        self.reports.chmod(0o777)
        options = f"abort_on_error=1:log_path={self.reports}/report"
        inherited = ("XLACT_", "XDG_", "SLURM_", "PBS_", "LSB_", "NO_COLOR", "PAGER", "RANK")
        self.env = {
            **{name: value for name, value in os.environ.items() if not name.startswith(inherited)},
            "PATH": f"{prefix}/bin:{prefix}/libexec/xlact-tests:{os.environ['PATH']}",
            "ASAN_OPTIONS": options,
            "UBSAN_OPTIONS": f"{options}:print_stacktrace=1",
            "TSAN_OPTIONS": f"{options}:die_after_fork=0:atexit_sleep_ms=0",
            "TZ": "UTC",
        }

    def daemon(self, *flags, wrapper=(), **options):
        return Daemon(self, *flags, **options).launch(*wrapper)

    def compile(self, *arguments, compiler="cc"):
        """Builds a program as a user would, from the installed tree alone."""
        env = {**self.env, "PKG_CONFIG_PATH": f"{self.prefix}/lib/pkgconfig"}
        query = ["pkg-config", "--cflags", "--libs", "xlact"]
        flags = subprocess.check_output(query, env=env, text=True).split()
        flags += [f"-fsanitize={SANITIZERS}"] if SANITIZERS else []
        program = self.directory / "program"
        command = [compiler, "-Wall", "-Wextra", "-Werror", "-pthread", *arguments, *flags]
        subprocess.run([*command, "-o", program], cwd=self.directory, check=True)
        return program

    def stop_personal_daemons(self):
        """Each was started by a command of this test, and is known by the socket that it made."""
        for path in self.directory.rglob("xlact.sock"):
            with socket.socket(socket.AF_UNIX) as probe:
                if probe.connect_ex(str(path)) != 0:
                    continue
                credentials = probe.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
            pid = int.from_bytes(credentials[:4], "little")
            if pid != os.getpid():
                handle = os.pidfd_open(pid)
                signal.pidfd_send_signal(handle, signal.SIGTERM)
                poll = select.poll()
                poll.register(handle, select.POLLIN)
                assert poll.poll(TIMEOUT_S * 1000)
                os.close(handle)

    def shut_down(self):
        running = [daemon for daemon in self.daemons if daemon.process]
        for process in self.processes:
            if all(process is not daemon.process for daemon in running):
                with process:
                    process.kill()
        for daemon in running:
            daemon.stop()
        self.stop_personal_daemons()
        reports = [path.read_text() for path in self.reports.iterdir()]
        assert not reports, reports[0]
