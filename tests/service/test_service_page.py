"""Every command of docs/service.md, as the page has it, each way on a machine of its own."""

import examples
from harness import numbers

PAGE = "docs/service.md"


def scripts(heading):
    return [block.script for block in examples.blocks(PAGE) if block.heading == heading]


def test_no_section_of_the_page_is_left_out():
    assert {block.heading for block in examples.blocks(PAGE)} == {
        "From the Debian packages",
        "Settings and logs",
        "Removal",
        "From source",
        "For one user",
    }


def test_the_packages_from_install_to_purge(bare):
    install, join_group = scripts("From the Debian packages")
    change_setting, move_store = scripts("Settings and logs")
    remove, delete_history = scripts("Removal")
    files = "find /etc /usr -name '*xlact*'"

    def follow(script):
        return bare.run(script, "alice")

    assert "/var/lib/xlact/xlact.db" in follow(install)
    bare.run("job emit=3 flush=600000", "bob")
    assert bare.events(user="alice") == []
    follow(join_group)
    assert numbers(bare.events(user="alice")) == [1, 2, 3]

    follow(change_setting)
    assert bare.status()["max_size_bytes"] == 10 << 30
    follow(move_store)
    bare.reboot()
    bare.run("job emit=1 flush=600000", "bob")
    assert numbers(bare.events("--db /srv/xlact/xlact.db")) == [1]
    bare.run("rm -r /etc/systemd/system/xlactd.service.d")

    just_remove, purge = remove.splitlines()
    bare.run("systemctl start xlact-metrics")
    follow(just_remove)
    assert bare.run("systemctl list-units --no-legend 'xlact*'") == ""
    assert "10G" in bare.run("cat /etc/xlact/xlactd.conf")
    assert "history is kept" in follow(purge)
    assert "/libxlact" in bare.run(files)
    assert [path for path in bare.run(files).split() if "/libxlact" not in path] == []

    follow(install)
    assert numbers(bare.events(user="bob")) == [1, 2, 3]
    follow(remove)
    follow(delete_history)
    bare.run("test ! -e /var/lib/xlact")


def test_the_service_from_source(bare):
    enable, renew = scripts("From source")
    bare.run("cp -r staged/usr/local /usr; ldconfig")
    assert "/var/lib/xlact/xlact.db" in bare.run(enable, "alice", login=True)
    bare.run("XLACT_SOCKET=/run/xlact/record/xlact.sock job emit=3 flush=600000", "bob")
    before = bare.status()["pid"]
    bare.run(renew, "alice")
    assert bare.status()["pid"] != before
    assert numbers(bare.events(user="bob")) == [1, 2, 3]


def try_personal_daemon(guest, job="job"):
    """A job that was not started by xlact has bob's systemd start it."""

    def bob(script):
        return guest.run(f"export XDG_RUNTIME_DIR=/run/user/1002; {script}", "bob")

    def settle(settings):
        bob(f"mkdir -p ~/.config/xlact; echo '{settings}' >~/.config/xlact/xlactd.conf")

    settle("idle-exit = never")
    assert bob(f"{job} emit=3 flush=600000") == "0\n"
    pid = int(bob("systemctl --user show --value -p MainPID xlactd"))
    assert guest.status(user="bob", login=True)["pid"] == pid
    assert "Seccomp:\t2" in bob(f"cat /proc/{pid}/status")
    bob("ls ~/.local/state/xlact/*.db")

    settle("idle-exit = 5s")
    bob("systemctl --user reload xlactd")
    guest.eventually(f"[ ! -e /proc/{pid} ]")
    assert bob("systemctl --user show --value -p Result xlactd") == "success\n"
    assert numbers(guest.events(user="bob", login=True)) == [1, 2, 3]


def test_one_users_daemon_from_their_home(bare):
    enable, linger = scripts("For one user")
    bare.run("cp -r staged/home/bob/.local ~", "bob")
    bare.run(enable + linger, "bob", login=True)
    bare.run("test -e /var/lib/systemd/linger/bob")
    try_personal_daemon(bare, "LD_LIBRARY_PATH=$(dirname ~/.local/lib/*/libxlact.so) job")


def test_one_users_daemon_from_the_package(bare):
    enable, linger = scripts("For one user")
    bare.install()
    bare.run("systemctl disable --now xlactd.socket")
    bare.run(linger + enable.splitlines()[1], "bob", login=True)
    try_personal_daemon(bare)

    bare.install("later")
    bare.run("systemctl is-active xlactd.socket xlactd-record.socket", status=3)
    bare.run("apt-get remove -y xlact")
    bare.run("systemctl --user is-active xlactd.socket xlactd", "bob", login=True, status=3)
