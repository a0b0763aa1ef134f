"""A Debian booted in qemu, with no network. Nothing that it writes outlives it."""

import json
import select
import time

from harness import ROOT, Process, json_lines

IMAGE = ROOT / "build/service"
PATIENCE_S = 600  # under software emulation, on a busy host
KERNEL_WORDS = (
    "root=/dev/nvme0n1 rw console=ttyS0 quiet systemd.wants=errands.service "
    # qemu translates a program anew for each address that it is loaded at.
    "norandmaps mitigations=off init_on_alloc=0 cryptomgr.notests "
    # On a busy host the kernel mismeasures its timers, and its time would then race.
    "tsc=unstable no_timer_check "
    "systemd.hostname=guest systemd.mask=getty.target systemd.mask=timers.target"
)


class Guest:
    """`disk` is mounted at /mnt, where commands start. alice may use sudo, and bob may not."""

    def __init__(self, disk, directory):
        self.console = directory / "console.log"
        command = f"""
            qemu-system-x86_64 -nodefaults -display none -nic none -accel tcg -m 1024 -snapshot
            -device nvme,serial=disks -device nvme-ns,drive=root -device nvme-ns,drive=tests
            -serial file:{self.console.name} -serial stdio""".split()
        command += ["-kernel", IMAGE / "vmlinuz", "-append", KERNEL_WORDS]
        for name, path in (("root", IMAGE / "root.img"), ("tests", disk)):
            command += ["-drive", f"if=none,format=raw,id={name},file={path}"]
        self.qemu = Process(command, cwd=directory)

    def reply(self):
        assert select.select([self.qemu.stdout], [], [], PATIENCE_S)[0], "the guest is silent"
        return json.loads(self.qemu.line())

    def prepare(self):
        assert self.reply() == "up"
        self.run("""
            echo 127.0.0.1 localhost guest >/etc/hosts
            useradd -m -s /bin/bash -u 1001 alice
            useradd -m -s /bin/bash -u 1002 bob
            echo 'alice ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/alice""")

    def reboot(self):
        self.run("systemd-run --on-active=1 --timer-property=AccuracySec=1ms systemctl reboot")
        assert self.reply() == "up"

    def run(self, script, user="root", status=0, login=False):
        """Returns the script's output. With `login` it has a session, as it would through ssh."""
        script = f"set -eo pipefail; cd /mnt; PATH=$PATH:/mnt/bin\n{script}"
        plain = f"setpriv --reuid {user} --regid {user} --init-groups --reset-env bash"
        command = (f"runuser --login {user}" if login else plain).split()
        self.qemu.stdin.write(json.dumps([*command, "-c", script]).encode() + b"\n")
        code, output, errors = self.reply()
        assert status in (code, None), f"{script}\nexited {code}:\n{output}{errors}"
        return output if code == 0 else output + errors

    def start(self, name, command, user="root"):
        """Runs it as the unit test-NAME, which writes to /tmp/test-NAME."""
        options = f"--unit test-{name} --uid {user} -p StandardOutput=file:/tmp/test-{name}"
        self.run(f"systemd-run {options} -p StandardError=journal -E PATH --same-dir {command}")

    def eventually(self, script, **options):
        """Polls for what no barrier covers."""
        deadline = time.monotonic() + PATIENCE_S
        while self.run(f"if {script}; then echo met; fi", **options).split()[-1:] != ["met"]:
            assert time.monotonic() < deadline, f"it never came about: {script}"
            time.sleep(1)

    def show(self, unit, key):
        return self.run(f"systemctl show --value -p {key} {unit}").strip()

    def events(self, filters="", **options):
        return json_lines(self.run(f"xlact sync; xlact query -o json {filters}", **options))

    def status(self, **options):
        return json.loads(self.run("xlact status -o json", **options))

    def journal(self, matches):
        """Each line's priority and text."""
        script = f"journalctl --sync; journalctl -o json --output-fields=PRIORITY,MESSAGE {matches}"
        return [(int(line["PRIORITY"]), line["MESSAGE"]) for line in json_lines(self.run(script))]

    def install(self, directory="build/dist"):
        return self.run(f"dpkg --install {directory}/*.deb")
