"""`xlact top`: piped, in tmux, and on a bare terminal."""

import csv
import os
import random
import re
import select
import signal
import termios
import time
from pathlib import Path

import pytest

import wire
from harness import TIMEOUT_S, eventually, json_lines, memory_mb
from stories import Run
from wire import fixed64

HOUR_S = 3600
HOSTILE = "a\x1b]0;title\x07\x1b[2J\r\x9bb\u202e"
SPELLED = r"a\x1b]0;title\x07\x1b[2J\x0d\u009bb\u202e"


class Job(Run):
    """A run that began ten hours ago, so that no test's own length is of any account."""

    def __init__(self, daemon, run, name="", **options):
        super().__init__(daemon, run, name, **options)
        self.start_s = int(time.time()) - 10 * HOUR_S
        self.connections = []

    def running(self, *frames):
        """Adds a process that goes on."""
        started = fixed64(3, self.start_s * 10**9)
        identity = random.getrandbits(62)
        hello = wire.producer(identity, self.run, started, self.description + self.member)
        self.connections.append(wire.Connection(self.daemon, hello + wire.chunk(1)))
        return self.tell(*frames)

    def tell(self, *frames):
        self.connections[-1].sendall(b"".join(frames))
        self.daemon.xlact("sync")
        return self


def top(daemon, *arguments):
    rows = json_lines(daemon.xlact("top", "-o", "json", *arguments).stdout)
    return {row["job"]: row for row in rows}


def real_job(daemon, *steps):
    job = daemon.start("job", *steps, env={"XLACT_RUN": "real"})
    assert job.line() == "0"
    return job


def test_the_first_lines_say_whether_each_job_is_compiling(daemon):
    assert daemon.xlact("top").stdout.startswith("No job is running.")
    busy, idle, mute, new = (Job(daemon, name) for name in ("busy", "idle", "mute", "new"))
    busy.running(busy.started("attend", 7.5 * HOUR_S), busy.started("inner", 9 * HOUR_S))
    idle.running(idle.started("step", 1), idle.compiled("step", 1, 6.5 * HOUR_S))
    mute.running(mute.compiled("step", 1, 5.5 * HOUR_S))
    new.running()

    for source in ((), ("--db", daemon.db)):
        text = re.sub(r" h \d+ min", " h", daemon.xlact("top", *source).stdout)
        assert text.splitlines()[:5] == [
            "train.py (busy) has been compiling for 2 h: attend (train.py:9), and 1 more.",
            "train.py (new) has told of no compilation in 10 h.",
            "train.py (mute) last compiled 4 h ago; it does not say when a compilation starts.",
            "train.py (idle) is not compiling; its last compilation ended 3 h ago.",
            "",
        ]
    states = [
        row["state"] for row in csv.DictReader(daemon.xlact("top", "-ocsv").stdout.split("\n"))
    ]
    assert states == ["compiling", "running", "unknown", "running"]


def test_a_killed_jobs_unfinished_compilation_is_not_shown_as_compiling(daemon):
    job = real_job(
        daemon, "name=done", "start", "emit=1", "name=huge", "start", "flush=60000", "wait"
    )
    assert [start["name"] for start in top(daemon)["real"]["compiling"]] == ["huge"]
    job.kill()
    eventually(lambda: top(daemon, "--linger", "1h")["real"]["state"] == "ended")
    row = top(daemon, "--linger", "1h")["real"]
    assert (row["compiling"], [start["name"] for start in row["unfinished"]]) == ([], ["huge"])
    assert re.search("a process died after compiling for .*: huge", row["text"])


def test_a_job_that_has_ended_lingers_for_as_long_as_is_asked(daemon):
    Job(daemon, "a").launcher(until=8 * HOUR_S, status=3).process(until=8 * HOUR_S)
    assert top(daemon) == top(daemon, "--linger", "1h") == {}
    for longer in (("--linger", "3h"), ("--since", "-3h")):
        row = top(daemon, *longer)["a"]
        assert (row["state"], row["exit_status"]) == ("ended", 3)
        assert row["wall_us"] == 8 * HOUR_S * 10**6


def test_overlaps_count_once_lately_and_in_all_with_processes_long_gone(daemon):
    job = Job(daemon, "a")
    job.process(job.compiled("early", 10, 40), until=50)
    job.running(job.compiled("f", 30, 60), job.compiled("g", 9 * HOUR_S, 9 * HOUR_S + 20))
    job.running(job.compiled("g", 9 * HOUR_S + 10, 9 * HOUR_S + 25))
    row = top(daemon, "--window", "2h")["a"]
    assert (row["compilations"], row["compile_time_us"], row["compiling_us"]) == (4, 95e6, 75e6)
    assert (row["recent_compilations"], row["recent_compiling_us"]) == (2, 25e6)
    assert sum(percent > 0 for percent in row["trend"]) in (1, 2)

    job.tell(job.started("h", 9.5 * HOUR_S))
    row = top(daemon, "--window", "2h")["a"]
    assert row["compiling_us"] == 75e6 + row["compiling"][0]["elapsed_us"]


def test_more_compilations_than_are_kept_apart_still_add_up(daemon):
    job = Job(daemon, "a")
    job.running(*(job.compiled("f", 6 * i, 6 * i + 2) for i in range(5900)))
    row = top(daemon, "--window", "2h")["a"]
    assert (row["compilations"], row["compiling_us"]) == (5900, 11800e6)
    inside_us = row["recent_wall_us"] - row["since_compilation_us"]
    assert row["recent_compiling_us"] == pytest.approx(inside_us / 3, rel=0.01)


def test_a_storm_outlasts_other_functions_and_remarks_come_latest_first(daemon):
    job = Job(daemon, "a").running()
    job.tell(
        job.recompiled("step", 10),
        job.remarked("RECOMPILE_STORM", "step", at=20),
        *(job.compiled(f"other{i}", 30, 31) for i in range(300)),
        job.recompiled("step", 3, start=9.9 * HOUR_S),
        *(job.remarked("GRAPH_BREAK", f"f{i}", at=100 + i) for i in range(40)),
        job.remarked("GRAPH_BREAK", "f30", at=200),
    )
    row = top(daemon, "--window", "2h")["a"]
    storms = [(s["name"], s["compilations"], s["recent_compilations"]) for s in row["storms"]]
    assert storms == [("step", 13, 3)]
    assert [(r["name"], r["count"]) for r in row["remarks"][:2]] == [("f30", 2), ("f39", 1)]
    assert len(row["remarks"]) == 16
    assert daemon.xlact("top", "-n", "2").stdout.endswith("the reason\nand 14 more\n")


def test_filters_choose_jobs_and_narrow_counts_but_leave_what_is_compiling(daemon):
    a, b = Job(daemon, "a", "nightly"), Job(daemon, "b", program="eval.py").running()
    a.running(a.started("f", 1), a.compiled("f", 1, 2), a.compiled("f", 3, 4, "shape"))
    a.tell(a.started("g", 5))
    assert list(top(daemon, "--run", "nightly")) == ["nightly"]
    assert list(top(daemon, "program=eval.py")) == [b.run]
    for narrow, count in (("cause=shape", 1), ("cause!=first", 1), ("--name=f", 2), ("-S-1h", 0)):
        row = top(daemon, narrow)["nightly"]
        assert (row["compilations"], [start["name"] for start in row["compiling"]]) == (
            count,
            ["g"],
        )


def test_what_makes_no_sense_is_refused(daemon):
    for wrong in ("--until=now", "kind=remark", "--interval=1us", "--window=soon"):
        assert "top --help" in daemon.xlact("top", wrong, status=2).stderr
    assert "nothing" in daemon.xlact("top", "--run", "nothing", status=1).stderr


def test_times_that_cannot_be_and_starts_that_never_end_are_taken_in_bounds(daemon):
    job = Job(daemon, "a").running()
    for_ever = wire.event(wire.COMPILATION, wire.field(3, 2**63 - 1), 2**33)
    job.tell(for_ever, for_ever, *(job.started("f", 1) for _ in range(2000)))
    row = top(daemon)["a"]
    assert row["compilations"] == 2
    assert 0 < row["compiling_us"] <= row["wall_us"]
    assert 0 < len(row["compiling"]) <= 512


def test_jobs_past_the_limit_are_counted_and_one_that_runs_comes_first(daemon):
    for i in range(260):
        wire.record(daemon, wire.compilation("f"), identity=i + 1, run=f"ended{i}")
    job = Job(daemon, "a").running()
    done = daemon.xlact("top", "--linger", "1h", "-o", "json")
    rows = json_lines(done.stdout)
    assert (rows[0]["run"], [row["compilations"] for row in rows[1:]]) == (job.run, [1] * 250)
    assert "no room for 10 more processes" in done.stderr


class Tmux:
    """A server of the test's own, whose one window runs `xlact top`."""

    def __init__(self, daemon, *arguments, **variables):
        self.daemon = daemon
        self.socket = daemon.machine.directory / "tmux.sock"
        self.env = {"LC_ALL": "C.UTF-8", "TMUX": None, **variables}
        daemon.start("tmux", "-S", self.socket, "-f", "/dev/null", "-D", env=self.env)
        eventually(lambda: self.do("-N", "list-sessions", status=None).returncode == 0)
        command = ["xlact", "top", "--interval", "20ms", *arguments]
        self.do("new-session", "-d", "-x", 140, "-y", 30, *command)

    def do(self, *arguments, **options):
        return self.daemon.run("tmux", "-S", self.socket, *arguments, env=self.env, **options)

    def screen(self, *options):
        return self.do("capture-pane", "-p", *options).stdout

    def shows(self, pattern):
        return eventually(lambda: re.search(pattern, self.screen(), re.M)).string

    def quit(self):
        self.do("send-keys", "q")
        eventually(lambda: not self.do("list-sessions").stdout)


@pytest.mark.parametrize("source", ["daemon", "file"])
def test_the_screen_follows_a_job_from_its_start_to_its_end(daemon, source):
    tmux = Tmux(daemon, "--linger", "1h", *(["--db", daemon.db] if source == "file" else []))
    tmux.shows("No job is running")
    job = real_job(daemon, "start", "flush=60000", "wait", "emit=3", "remark=1", "wait")
    assert re.search(
        r"^COMPILING NOW.*\nstep ", tmux.shows(r"\(real\) has been compiling for .*: step"), re.M
    )
    job.go_on()
    screen = tmux.shows(r"^MEGAMORPHIC_FUNCTION ")
    assert "(real) is not compiling" in screen and "COMPILING NOW" not in screen
    assert re.search(r"^real +job +running .*s +3 ", screen, re.M)
    job.go_on()
    tmux.shows(r"\(real\) ended .* ago")
    tmux.quit()


def test_it_survives_a_restart_of_the_daemon_and_a_new_store(daemon):
    job = real_job(daemon, "emit=2", "name=long", "start", "flush=60000", "wait", "emit=5", "wait")
    tmux = Tmux(daemon, "--linger", "1us")
    tmux.shows(r"^real +job +compiling .*s +2 ")
    daemon.kill()
    assert "has been compiling" in tmux.shows("Out of date, and trying again: .*daemon")
    daemon.launch()
    eventually(lambda: "Out of date" not in tmux.screen())
    tmux.shows(r"^real +job +compiling .*s +2 ")
    job.go_on()
    tmux.shows(r"^real +job +running .*s +7 ")
    job.go_on()
    job.finish()

    daemon.stop()
    daemon.db = daemon.db.with_name("another.db")
    daemon.launch()
    other = Job(daemon, "other")
    other.running(other.compiled("f", 1, 2))
    assert "real" not in tmux.shows(r"^other +train.py +running .* min +1 ")
    tmux.quit()


def test_every_part_keeps_a_place_when_the_window_shrinks(daemon):
    job = Job(daemon, "a")
    job.running(
        *(job.started(f"注意力{i}", i) for i in range(40)), job.remarked("GRAPH_BREAK", "f")
    )
    tmux = Tmux(daemon)
    wide = tmux.shows("^GRAPH_BREAK")
    assert "trend" in wide and "█" in wide and "注意力0" in wide
    tmux.do("resize-window", "-x", 60, "-y", 14)
    narrow = tmux.shows(r"\A.*\n.*…\n(?s:.*)^and 37 more\n\nLATEST REMARKS.*\nGRAPH_BREAK")
    assert "trend" not in narrow
    tmux.do("resize-window", "-x", 2, "-y", 1)
    tmux.shows(r"\Ax…$")
    tmux.do("resize-window", "-x", 140, "-y", 30)
    tmux.shows("trend")
    tmux.quit()


@pytest.mark.parametrize("no_color", [None, "1"])
def test_colour_is_left_out_on_request(daemon, no_color):
    job = Job(daemon, "a")
    job.running(job.started("f", 1))
    tmux = Tmux(daemon, NO_COLOR=no_color)
    tmux.shows("COMPILING NOW")
    assert bool(re.search(r"\x1b\[3[1-6]m", tmux.screen("-e"))) == (no_color is None)
    tmux.quit()


class Terminal:
    """`xlact top` on a pseudo-terminal, with every byte that it writes there."""

    def __init__(self, daemon, *arguments, **variables):
        self.outer, self.inner = os.openpty()
        self.modes = termios.tcgetattr(self.inner)
        self.written = b""
        self.process = daemon.start(
            *("setsid", "--ctty", "env", "--default-signal", "xlact", "top", *arguments),
            stdin=self.inner,
            stdout=self.inner,
            env={"TERM": "xterm", "LC_ALL": "C.UTF-8", "COLUMNS": 300, "LINES": 40, **variables},
        )

    def shows(self, text):
        while text.encode() not in self.written:
            assert select.select([self.outer], [], [], TIMEOUT_S)[0], self.written
            self.written += os.read(self.outer, 1 << 16)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        os.close(self.inner)
        os.close(self.outer)


@pytest.mark.parametrize(
    ("stop", "status"),
    [(b"q", 0), (b"\x03", -signal.SIGINT), *((s, -s) for s in (signal.SIGTERM, signal.SIGHUP))],
)
def test_the_terminal_is_restored_however_it_is_stopped(daemon, stop, status):
    with Terminal(daemon, "--interval", "1h") as terminal:
        terminal.shows("No job is running")
        assert termios.tcgetattr(terminal.inner) != terminal.modes
        if isinstance(stop, bytes):
            os.write(terminal.outer, stop)
        else:
            terminal.process.send_signal(stop)
        terminal.shows("\x1b[?25h")
        terminal.shows("\x1b[?1049l")
        terminal.process.finish(status)
        assert termios.tcgetattr(terminal.inner) == terminal.modes


def test_a_frozen_daemon_does_not_keep_it_from_stopping(daemon):
    with Terminal(daemon, "--interval", "10ms") as terminal:
        terminal.shows("No job is running")
        with daemon.frozen():
            terminal.process.terminate()
            terminal.process.finish(-signal.SIGTERM)


@pytest.mark.parametrize(
    ("flags", "term"), [((), "dumb"), ((), "unheard-of"), (("--once",), "xterm")]
)
def test_it_prints_once_where_it_cannot_or_should_not_draw(daemon, flags, term):
    with Terminal(daemon, "--no-pager", *flags, TERM=term) as terminal:
        terminal.shows("No job is running")
        terminal.process.finish()
        assert b"\x1b" not in terminal.written


@pytest.mark.parametrize("locale", ["C.UTF-8", "C"])
def test_no_control_character_of_a_users_gets_through(daemon, locale):
    job = Job(daemon, HOSTILE, program=HOSTILE)
    job.running(
        job.started(HOSTILE, 1),
        job.remarked("RECOMPILE_STORM", HOSTILE),
        job.remarked("GRAPH_BREAK", HOSTILE + "é end"),
    )
    for form in ("short", "json", "csv"):
        text = daemon.xlact("top", "-o", form).stdout
        assert "]0;title" in text and text.replace("\n", "").isprintable()
    with Terminal(daemon, LC_ALL=locale) as terminal:
        terminal.shows(SPELLED + ("? end" if locale == "C" else "é end"))
        assert not re.search("[\x07\x9b\u202e]|\x1b]", terminal.written.decode())
        os.write(terminal.outer, b"q")
        terminal.process.finish()


def bytes_read(process):
    return int(Path(f"/proc/{process.pid}/io").read_text().split()[1])


@pytest.mark.unsanitized
def test_a_look_reads_only_what_is_new_and_memory_does_not_grow_with_events(daemon):
    many = "distinct=40000"
    job = real_job(
        daemon, many, "flush=60000", "wait", many, "flush=60000", "wait", "emit=1", "wait"
    )
    with Terminal(daemon, "--db", daemon.db, "--interval", "1h") as terminal:

        def look(expected):
            job.go_on()
            eventually(lambda: daemon.status()["events"] == expected)
            os.write(terminal.outer, b" \x0c")
            terminal.shows(f"{expected:,}")
            return bytes_read(terminal.process)

        terminal.shows("40,000")
        first_bytes, first_mb = bytes_read(terminal.process), memory_mb(terminal.process.pid)
        second_bytes = look(80000)
        assert look(80001) - second_bytes < first_bytes / 5
        assert memory_mb(terminal.process.pid) < first_mb + 3
