"""xlactd.conf: how it is read, which one is, and SIGHUP."""

import os
import re
import signal
import socket
import sqlite3
import subprocess

import pytest

from harness import ROOT, TIMEOUT_S, Client, Daemon, eventually, numbers

EX_CONFIG = 78
MIB, DAY_US = 1 << 20, 86400 * 10**6
LONG_PATH = "/" + "/".join(["directory"] * 60)


def settings_in(text):
    return dict(line.split(" = ") for line in text.splitlines() if not line.startswith("#"))


def check(person, text, *flags, status=0):
    (person.home / "x.conf").write_bytes(text if isinstance(text, bytes) else text.encode())
    done = person.run(
        "xlactd", "--check", "--config", person.home / "x.conf", *flags, status=status
    )
    return done.stderr if status else settings_in(done.stdout)


def own_file(person, text):
    path = person.home / ".config/xlact/xlactd.conf"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


class Configured(Daemon):
    """It has a file of settings, and says when it has read that again, as it would to systemd."""

    def __init__(self, machine, text, *flags):
        self.file = machine.directory / "d.conf"
        self.file.write_text(text)
        super().__init__(machine, "--config", self.file, *flags)
        self.manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.manager.bind(str(machine.directory / "notify"))
        self.manager.settimeout(TIMEOUT_S)
        self.launch("env", f"NOTIFY_SOCKET={machine.directory}/notify")
        assert self.manager.recv(999) == b"READY=1"

    def reload(self, text=None):
        if text is not None:
            self.file.write_text(text)
        self.process.send_signal(signal.SIGHUP)
        assert re.fullmatch(rb"RELOADING=1\nMONOTONIC_USEC=\d+", self.manager.recv(999))
        assert self.manager.recv(999).startswith(b"READY=1\n")
        return self.status()


def test_the_file_works_as_people_type_and_save_it(person):
    clean = check(person, "max-size = 2G\nmax-age = 30d\nfsync = yes\n")
    assert (clean["max-size"], clean["max-age"], clean["fsync"]) == ("2.0 GiB", "30 d", "yes")
    assert check(person, "max-age = 1470min\n")["max-age"] == "1 d 30 min"
    for text in [
        "\ufeffmax-size = 2 GiB\r\n\r\nmax-age = 30 days\r\nfsync = True\r\n",
        "max-size=2gb\rmax-age=720H\rfsync=ON",
        "[xlactd]\nMaxSize=2048M\nMAX_AGE : 30d\nFSync = 1\n",
        "  [Daemon] # ours\n  max_size = 2G\n\tmax-age = 30d\n    --fsync = YES\n",
        "max-size = \"2G\"\nmax-age = '30d' ; a month\nfsync = yes # or no\n",
        "max-size = 1M\nmax-age = 1s\nfsync = no\nmax-size = 2G\nmax-age = 30d\nfsync = yes",
        f"#{' ' * 199}max-size = 1M\nmax-size = 2G ;{'x' * 999}\nmax-age ={' ' * 300}30d\nfsync=on",
    ]:
        assert check(person, text) == clean, text

    assert check(person, f"db = {LONG_PATH} # deep")["db"] == LONG_PATH
    assert check(person, 'db = "/a b ; c # d"')["db"] == "/a b ; c # d"
    assert check(person, "db = /a#b;c=d")["db"] == "/a#b;c=d"
    assert check(person, "db = ~/x.db")["db"] == f"{person.home}/x.db"
    assert check(person, "max-age = 1d\nmax-age = Never")["max-age"] == "never"
    assert check(person, "max-age = 1h 30m")["max-age"] == "1 h 30 min"
    assert check(person, "max-size = 2G", "--max-size", "3G")["max-size"] == "3.0 GiB"


def test_a_bad_setting_names_its_line(person):
    for line, named in [
        ("max-size = 10", "write 10M or 10G"),
        ("max-size = 1,5G", "'1,5G'"),
        ("max-size =", "cannot read the size"),
        ("max-szie = 100G", "no setting 'max-szie'"),
        ("max-size 100G", "name = value"),
        ("  100G", "name = value"),
        ("max-age = 30", "'30'"),
        ("max-age = 0", "'0'"),
        ("max-age = 6M", "minutes or months"),
        ("fsync = perhaps", "neither yes nor no"),
        ("group = no-such-group", "no group"),
        ("db = xlact.db", "does not start with /"),
        (f"db = /{'x' * 5000}", "longer than"),
        ('db = "/x', "not closed"),
        ('max-size = "1"00G', "after the closing quote"),
        ("[xlactd] max-size = 100G", "a line of its own"),
        ("max-size = \x1b[2J", "max-size"),
    ]:
        errors = check(person, f"# ours\r\nfsync = no\r\n{line}\r\nbad too\r\n", status=EX_CONFIG)
        assert f"{person.home}/x.conf:3: " in errors and named in errors and "\x1b" not in errors
    assert ":2: this is under [other]" in check(person, "[other]\ndb = /x", status=EX_CONFIG)
    assert "UTF-16" in check(person, "max-size = 9G".encode("utf-16"), status=EX_CONFIG)
    assert "over the limit" in check(person, "#\n" * 40000, status=EX_CONFIG)
    assert "both /s" in check(person, "socket=/s\nrecord-socket=/s", status=EX_CONFIG)
    for path, named in [("absent", "No such file"), (".", "Is a directory")]:
        assert named in person.run("xlactd", "--check", "--config", path, status=EX_CONFIG).stderr


def test_the_shipped_file_has_every_setting_with_its_default(person):
    shipped = (ROOT / "daemon/xlactd.conf").read_text()
    defaults = check(person, "")
    assert check(person, shipped) == defaults
    assert check(person, shipped, "--personal")
    shown = dict(re.findall(r"^#([a-z-]+) = (.*)", shipped, re.MULTILINE))
    assert shown.keys() == defaults.keys()
    assert f"({shown.pop('group')}, if it exists)" in person.run("xlactd", "--help").stdout
    assert (
        check(person, "".join(f"{name} = {value}\n" for name, value in shown.items())) == defaults
    )
    documented = re.findall(
        r"^\| `([a-z][a-z-]+)` \|", (ROOT / "docs/settings.md").read_text(), re.M
    )
    assert set(documented) == defaults.keys()


@pytest.mark.root
def test_each_daemon_reads_its_own_file_and_no_other(person):
    own_file(person, "max-age = 2d\n")
    (person.home / "etc/xlact").mkdir(parents=True)
    (person.home / "etc/xlact/xlactd.conf").write_text("max-size = 5G\ndb = /srv/x.db\n")

    def seen(*flags):
        script = 'mount --bind "$HOME/etc" /etc && exec xlactd --check "$@"'
        found = settings_in(person.run("unshare", "-m", "sh", "-c", script, "-", *flags).stdout)
        return found["max-size"], found["max-age"], found.get("db")

    assert seen() == seen("--socket", "/s") == ("5.0 GiB", "never", "/srv/x.db")
    assert seen("--db", "/d") == ("5.0 GiB", "never", "/d")
    assert seen("--personal") == ("1.0 GiB", "2 d", None)
    assert seen("--socket", "/s", "--db", "/d") == ("1.0 GiB", "never", "/d")


def test_a_personal_daemon_takes_the_users_file(machine, person):
    elsewhere = Client(machine, XDG_CONFIG_HOME=person.home / "config")
    path = own_file(person, "max-size = 7M\nidle-exit = 1h\n")
    path.parent.parent.rename(person.home / "config")
    assert elsewhere.status()["max_size_bytes"] == 7 * MIB
    assert "idle-exit = 1 h" in elsewhere.run("xlactd", "--on-demand", "--check").stdout
    assert "idle-exit = 1 min" in person.run("xlactd", "--on-demand", "--check").stdout

    own_file(person, "db = /one/for/all/hosts.db\n")
    refused = person.run("xlactd", "--personal", "--check", status=EX_CONFIG)
    assert ":1: a personal daemon takes no db" in refused.stderr
    path.unlink()
    path.symlink_to("on-a-disk-that-is-not-mounted")
    assert str(path) in person.run("xlactd", "--personal", "--check", status=EX_CONFIG).stderr


@pytest.mark.root
def test_a_personal_daemon_refuses_a_file_that_another_user_put_there(person):
    os.chown(own_file(person, "max-age = 1s"), 1001, -1)
    assert "another user's" in person.xlact("sync", status=1).stderr


def test_a_run_goes_on_past_a_bad_file_and_loses_nothing(person):
    path = own_file(person, "\nmax-size = 10\n")
    done = person.xlact("run", "-q", "sh", "-c", "job emit=3; echo ran; exit 4", status=4)
    assert done.stdout == "ran\n" and f"{path}:2: max-size" in done.stderr
    assert f"{path}:2: max-size" in person.xlact("runs", status=1).stderr
    assert f"{path}:2: max-size" in person.xlact("doctor", status=1).stdout
    path.write_text("max-size = 10G\n")
    assert numbers(person.events()) == [1, 2, 3]


def test_sighup_applies_the_file_under_a_running_job(machine):
    daemon = Configured(machine, "max-size = 64M\nmax-age = 9d\n", "--max-age", "30d")
    job = daemon.start("job", "distinct=30000", "flush=60000", "wait", "emit=1")
    assert (job.line(), job.line()) == ("0", "waiting") and daemon.size_bytes > 2 * MIB
    status = daemon.reload("max-size = 2M\nmax-age = 1s\n")
    assert (status["max_size_bytes"], status["max_age_us"]) == (2 * MIB, 30 * DAY_US)
    eventually(lambda: daemon.size_bytes <= 2 * MIB)
    job.go_on()
    job.finish()
    assert numbers(daemon.events("-n", "1")) == [30001] and daemon.status()["evicted"] > 0


def test_a_reload_can_start_expiry_and_idle_exit(machine):
    daemon = Configured(machine, "")
    daemon.job("emit=5")
    daemon.reload("max-age = 1ms")
    eventually(lambda: daemon.status()["events"] == 0)
    daemon.file.write_text("idle-exit = 1ms")
    daemon.process.send_signal(signal.SIGHUP)
    assert daemon.process.wait(TIMEOUT_S) == 0


def test_a_refused_reload_changes_nothing_and_shows(machine):
    daemon = Configured(machine, "max-size = 5G\n")
    for text, problem in [
        ("max-size = 1M\nmax-age = soon\n", "d.conf:2: max-age: "),
        ("max-size = 1M\n\nrecord-socket = /r\n", "d.conf:3: record-socket cannot change"),
        (None, "No such file"),
    ]:
        if not text:
            daemon.file.unlink()
        status = daemon.reload(text)
        assert status["max_size_bytes"] == 5 << 30 and problem in status["settings_problem"]
        assert "Settings NOT RELOADED" in daemon.xlact("status").stdout
        assert problem in daemon.log and problem in daemon.xlact("doctor").stdout
    status = daemon.reload("max-size = 6G\n")
    assert (status["max_size_bytes"], status["settings_problem"]) == (6 << 30, "")


def test_a_file_that_is_gone_at_a_reload_does_not_bring_the_defaults_back(person):
    path = own_file(person, "max-size = 5G\n")
    pid = person.status()["pid"]
    path.unlink()
    os.kill(pid, signal.SIGHUP)
    assert "is gone" in eventually(lambda: person.status()["settings_problem"])
    assert person.status()["max_size_bytes"] == 5 << 30


@pytest.mark.unsanitized
def test_the_default_size_never_cuts_down_a_larger_store(machine):
    daemon = machine.daemon("--max-size", "5G")
    daemon.job("emit=3")
    daemon.stop()

    # The header counts the pages, and those that are not free are in use.
    pages = (2 << 30) // 4096
    sqlite3.connect(daemon.db).execute("PRAGMA wal_checkpoint(TRUNCATE)").connection.close()
    with daemon.db.open("r+b") as file:
        file.truncate(pages * 4096)
        file.seek(28)
        file.write(pages.to_bytes(4, "big"))

    daemon.flags = ()
    status = daemon.launch().status()
    assert status["max_size_bytes"] > 2 << 30 and "no max-size is set" in daemon.log
    assert numbers(daemon.events()) == [1, 2, 3]


@pytest.mark.unsanitized
@pytest.mark.parametrize("fsync", ["yes", "no"])
def test_fsync_waits_for_the_disk_at_each_commit(machine, fsync):
    trace = machine.directory / "trace"
    wrapper = ["strace", "-D", "-o", trace, "-e", "trace=fsync,fdatasync"]
    daemon = machine.daemon("--fsync", fsync, wrapper=wrapper)
    daemon.job("emit=1", "flush=60000")
    before = trace.read_text().count("sync(")
    daemon.job(*["emit=1", "flush=60000"] * 5)
    waits = trace.read_text().count("sync(") - before
    assert waits >= 5 if fsync == "yes" else waits == 0


def test_lines_for_the_journal_carry_their_priority(person):
    ours, theirs = socket.socketpair()
    stream = os.fstat(theirs.fileno())
    env = {"JOURNAL_STREAM": f"{stream.st_dev}:{stream.st_ino}"}
    command = ["xlactd", "--config", "absent"]
    with ours, theirs:
        subprocess.run(command, stderr=theirs, **person.options(env))
        assert ours.recv(999).startswith(b"<3>xlactd: cannot read")
    assert person.run(*command, env=env, status=EX_CONFIG).stderr.startswith("xlactd: ")
