"""The installed package's service, under a real systemd."""

import base64
import re
import signal

import pytest

import examples
from harness import json_lines, numbers

SOCKETS = "/run/xlact/xlact.sock /run/xlact/record /run/xlact/record/xlact.sock"
RECORD_ONLY = "XLACT_SOCKET=/run/xlact/record/xlact.sock"
ERR, WARNING, INFO = 3, 4, 6


def names(events):
    return [event["name"] for event in events]


def test_a_users_job_starts_the_daemon_through_the_socket(guest):
    assert guest.show("xlactd.service", "ActiveState") == "inactive"
    assert guest.run("job emit=3 flush=600000", "bob") == "0\n"
    pid = guest.show("xlactd.service", "MainPID")
    assert guest.run(f"stat -c %U /proc/{pid}") == "xlact\n"
    assert guest.status(user="bob")["pid"] == int(pid)
    assert [(event["uid"], event["seq"]) for event in guest.events()] == [
        (1002, seq) for seq in (1, 2, 3)
    ]


def test_the_systems_python_records_with_and_without_xlact_run(guest):
    remark = "import xlact; xlact.broadcast_compilation(name='{}', compile_time_us=1)"
    guest.run(f'python3 -c "{remark.format("alone")}"', "bob")
    guest.run(f'xlact run --name mine -- python3 -c "{remark.format("within")}"', "bob")
    assert names(guest.events(user="bob")) == ["alone", "within"]
    assert names(guest.events("--run mine", user="bob")) == ["within"]


def test_tail_and_query_show_only_the_users_own_events(guest):
    guest.start("tail", "xlact tail -o json", "bob")
    guest.eventually("xlact status -o json | grep '\"listeners\": *1'")
    for user in ("alice", "root", "bob"):
        guest.run(f"job name=of-{user} emit=1 flush=600000", user)
    guest.eventually("grep of-bob /tmp/test-tail")
    assert names(json_lines(guest.run("cat /tmp/test-tail"))) == ["of-bob"]
    assert names(guest.events(user="bob")) == ["of-bob"]
    assert names(guest.events(user="alice")) == ["of-alice"]
    assert "Permission denied" in guest.run("cat /var/lib/xlact/xlact.db", "bob", status=1)

    member = "runuser -u bob -g bob -G xlact -- xlact query -o json"
    for command in ("xlact query -o json", member, f"{member} --db /var/lib/xlact/xlact.db"):
        assert names(json_lines(guest.run(command))) == ["of-alice", "of-root", "of-bob"]


def test_root_records_through_the_record_only_socket_and_cannot_read(guest):
    assert guest.run(f"{RECORD_ONLY} job name=inside emit=1 flush=600000") == "0\n"
    guest.run("job name=secret emit=1 flush=600000", "bob")
    for command in ("query", "tail", "status", "runs", "vacuum --max-size 1M"):
        refusal = guest.run(f"{RECORD_ONLY} xlact {command}", status=1)
        assert "only records" in refusal
        assert "secret" not in refusal
    assert names(guest.events()) == ["inside", "secret"]


def test_a_mounted_record_directory_outlasts_its_socket(guest):
    guest.run("mkdir /tmp/test-mount; mount --bind -o ro /run/xlact/record /tmp/test-mount")
    try:
        assert guest.run("ls /tmp/test-mount") == "xlact.sock\n"
        guest.run("xlact sync; systemctl stop xlactd.socket")
        guest.eventually("! systemctl is-active xlactd-record.socket xlactd.service")
        guest.run("systemctl start xlactd.socket")
        guest.eventually("systemctl is-active xlactd-record.socket")
        guest.run("XLACT_SOCKET=/tmp/test-mount/xlact.sock job emit=2 flush=600000")
    finally:
        guest.run("umount /tmp/test-mount")
    assert numbers(guest.events()) == [1, 2]


def restart(guest):
    guest.run("for _ in 1 2 3; do systemctl restart xlactd.service; done")


def kill(guest):
    guest.run("systemctl kill --signal=KILL xlactd.service")


def freeze(guest):
    guest.run("systemctl kill --signal=STOP xlactd.service")
    guest.eventually("journalctl -u xlactd | grep 'Watchdog timeout'")


def upgrade(guest):
    guest.run("echo 'max-size = 3G' >>/etc/xlact/xlactd.conf")
    guest.run("systemctl start xlact-metrics")
    metrics = guest.show("xlact-metrics", "MainPID")
    guest.install("later")
    assert guest.show("xlact-metrics", "MainPID") not in (metrics, "0")
    assert guest.show("xlact-forward", "ActiveState") == "inactive"
    assert guest.run("dpkg-query -Wf '${Version}' xlact").endswith("+later")
    pid = guest.show("xlactd.service", "MainPID")
    assert guest.run(f"readlink /proc/{pid}/exe") == "/usr/bin/xlactd\n"
    assert guest.status()["max_size_bytes"] == 3 << 30


@pytest.mark.parametrize("upset", [restart, kill, freeze, upgrade])
def test_running_jobs_lose_nothing_to(guest, upset):
    """One job goes through each socket, short ones come and go, and a listener follows."""
    steady = "pace_us=20000 emit=100000000 flush=600000 sent"
    guest.start("long", f"job name=long {steady}", "bob")
    guest.start("contained", f"env {RECORD_ONLY} job name=contained {steady}")
    guest.start("tail", "xlact tail -n all -o csv --name long", "bob")
    short = "until [ -e /tmp/test-end ]; do job name=short emit=5 sent; sleep 2; done"
    guest.start("short", f"sh -c '{short}'", "alice")
    guest.eventually("xlact query --count-by name | grep -c 'long\\|short\\|contained' | grep 3")
    pid = guest.status()["pid"]
    sockets = guest.run(f"stat -c '%i %z' {SOCKETS}")

    upset(guest)
    guest.eventually(f"systemctl show -p MainPID xlactd | grep -v '=0$\\|={pid}$'")
    assert guest.run(f"stat -c '%i %z' {SOCKETS}") == sockets
    guest.run("xlact sync; systemctl is-active test-long; systemctl is-active test-contained")
    guest.run("touch /tmp/test-end; systemctl kill --signal=USR1 test-long test-contained")
    guest.eventually("! systemctl is-active test-long test-contained test-short")

    counts = {}
    for name in ("long", "contained"):
        flushed, counts[name] = map(int, guest.run(f"cat /tmp/test-{name}").split())
        assert flushed == 0
        assert numbered(guest, f"xlact query -o csv --name {name}") == counts[name]
    guest.eventually(f"[ $(wc -l </tmp/test-tail) -gt {counts['long']} ]")
    assert numbered(guest, "cat /tmp/test-tail") == counts["long"]
    counts["short"] = sum(map(int, guest.run("cat /tmp/test-short").split()))
    guest.run("xlact sync", "alice")
    assert {total["name"]: total["count"] for total in guest.events("--count-by name")} == counts


def numbered(guest, command):
    """How many compilations it prints, having checked that they count up from 1."""
    check = 'NR == 1 { while ($++c != "compile_count"); } NR > 1 && $c != NR - 1 { exit 1 }'
    return int(guest.run(f"{command} | awk -F, '{check} END {{ print NR - 1 }}'"))


def test_a_reload_applies_a_changed_setting_and_keeps_the_old_on_a_bad_one(guest):
    before = guest.status()
    assert before["max_size_bytes"] == 1 << 30
    guest.run("echo 'max-size = 2 GiB' >/etc/xlact/xlactd.conf; systemctl reload xlactd")
    assert guest.status()["max_size_bytes"] == 2 << 30

    guest.run("printf 'max-size = 3G\\nmax-age = soon\\n' >/etc/xlact/xlactd.conf")
    assert "failed" in guest.run("systemctl reload xlactd", status=1)
    after = guest.status(status=None)
    assert (after["pid"], after["max_size_bytes"]) == (before["pid"], 2 << 30)
    assert "xlactd.conf:2" in after["settings_problem"]
    assert guest.show("xlactd.service", "ActiveState") == "active"


def test_events_wait_for_a_daemon_that_cannot_start(guest):
    guest.run("echo 'max-size = plenty' >/etc/xlact/xlactd.conf")
    guest.run("exec job emit=3 kill", "bob", status=-signal.SIGKILL)
    guest.eventually("[ $(systemctl show --value -p NRestarts xlactd) -gt 6 ]")
    guest.run("rm /etc/xlact/xlactd.conf")
    guest.eventually("systemctl is-active xlactd")
    assert numbers(guest.events(user="bob")) == [1, 2, 3]


def test_logs_reach_the_journal_with_their_priorities(guest):
    garble = (
        "import socket; s = socket.socket(socket.AF_UNIX); s.connect('/run/xlact/xlact.sock');"
        "s.send(bytes([255] * 8)); s.recv(1)"
    )
    guest.run(f'python3 -c "{garble}"', "bob")
    guest.run("echo 'colour = red' >/etc/xlact/xlactd.conf; systemctl reload xlactd", status=1)
    guest.eventually("journalctl -u xlactd | grep 'stay as they were'")
    lines = guest.journal("-t xlactd")
    for words, priority in (("listening on", INFO), ("uid 1002", WARNING), ("colour", ERR)):
        assert {level for level, text in lines if words in text} == {priority}
    assert not [text for _, text in lines if text.startswith("<")]


def test_the_service_scores_one_or_lower_and_runs_so(guest):
    rating = guest.run("systemd-analyze security xlactd.service | tail -1")
    assert float(re.search(r": (\d+\.\d)", rating)[1]) <= 1.0
    pid = guest.status()["pid"]
    status = guest.run(f"cat /proc/{pid}/status")
    assert {"NoNewPrivs:\t1", "Seccomp:\t2", f"CapBnd:\t{0:016}"} <= set(status.splitlines())
    assert len(set(guest.run(f"readlink /proc/{{1,{pid}}}/ns/net").split())) == 2


def test_systemd_finds_no_fault_in_the_units(guest):
    units = guest.run("dpkg -L xlact | grep '/systemd/system/.*\\.'").split()
    assert len(units) >= 3
    assert guest.run(f"systemd-analyze verify --man=no {' '.join(units)} 2>&1") == ""


def test_only_the_sockets_are_enabled(guest):
    links = guest.run("find /etc/systemd -name 'xlact*' -printf '%P\\n' | sort").split()
    assert links == [f"system/sockets.target.wants/xlactd{n}.socket" for n in ("-record", "")]


def test_the_metrics_unit_counts_every_users_events_on_loopback(guest):
    scrape = (
        'python3 -c "import urllib.request as u; '
        "print(u.urlopen('http://127.0.0.1:9477/metrics').read().decode())\""
    )
    for user in ("alice", "bob"):
        guest.run("job emit=3 flush=600000", user)
    guest.run("systemctl start xlact-metrics")
    guest.eventually(f"{scrape} | grep '^xlact_up 1'")
    lines = guest.run(scrape).splitlines()
    assert "xlact_all_users 1" in lines
    counts = [line.split()[-1] for line in lines if line.startswith("xlact_compilations_total")]
    assert sum(map(int, counts)) == 6
    assert guest.show("xlact-metrics", "NRestarts") == "0"


@pytest.fixture
def forwarding(guest):
    """The guest's own receiver has the name, and the trust, of the server in docs/forward.md."""
    guest.run("""
        echo 127.0.0.1 clickhouse.example.com >>/etc/hosts
        install -D receiver.pem /etc/ssl/certs/ca-certificates.crt""")
    guest.start("receiver", "python3 receiver.py", "bob")
    guest.eventually(f"grep ':{8443:04X} 00000000:0000 0A' /proc/net/tcp")
    for user in ("alice", "bob"):
        guest.run(f"job name=of-{user} emit=1 flush=600000", user)
    yield guest
    guest.run("""
        systemctl disable --now xlact-forward
        rm -rf /var/lib/xlact-forward /etc/xlact/{forward.env,clickhouse-password,otlp-headers}""")


def received(guest):
    """The path and the credentials with which both users' events came."""
    guest.eventually("grep of-alice /tmp/test-receiver && grep of-bob /tmp/test-receiver")
    requests = json_lines(guest.run("cat /tmp/test-receiver"))
    (found,) = {(path, who) for path, who, body in requests if "of-alice" in body}
    assert guest.show("xlact-forward", "NRestarts") == "0"
    return found


def test_the_forward_unit_sends_to_clickhouse_as_its_page_says(forwarding):
    script = examples.block("docs/forward.md", "systemctl enable").script
    forwarding.run(f"cd; echo hunter2 >password.txt\n{script}", "alice")
    path, who = received(forwarding)
    assert "INSERT" in path
    assert who == f"Basic {base64.b64encode(b'xlact:hunter2').decode()}"

    forwarding.eventually("xlact status -o json | grep '\"behind\": *0'", user="bob")
    (forwarder,) = forwarding.status(user="bob")["forwarders"]
    assert forwarder["running"]


def test_the_forward_unit_sends_otlp_with_headers_that_only_root_reads(forwarding):
    forwarding.run("""
        cd /etc/xlact
        echo 'XLACT_FORWARD_OPTIONS=--otlp https://clickhouse.example.com:8443' >forward.env
        (umask 077; echo 'Authorization=Bearer token' >otlp-headers)
        systemctl start xlact-forward""")
    assert received(forwarding) == ("/v1/traces", "Bearer token")
