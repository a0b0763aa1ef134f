"""Run by `./dev test-service`, which builds the packages and the guest's image first."""

import contextlib
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

pytest.register_assert_rewrite("virtual_machine")

from virtual_machine import Guest  # noqa: E402

from harness import ROOT  # noqa: E402

BUILT = ROOT / "build/deb/xlact/build"


def call(*command, **options):
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, umask=0o022, **options)


def repack_as_later(package, work, destination):
    tree = work / package.stem
    call("dpkg-deb", "--raw-extract", package, tree)
    control = tree / "DEBIAN/control"
    own_version = r"(^Version: |libxlact0 \(= )[^\s)]+"
    control.write_text(re.sub(own_version, r"\g<0>+later", control.read_text(), flags=re.M))
    call("dpkg-deb", "--root-owner-group", "-Znone", "--build", tree, destination)


@pytest.fixture(scope="session")
def disk(tmp_path_factory):
    """The packages, a later version of them, trees as from source, and the test programs."""
    work = tmp_path_factory.mktemp("disk")
    tree = work / "tree"
    shutil.copytree(Path(__file__).with_name("guest"), tree)
    for name in ("build/dist", "later", "bin"):
        (tree / name).mkdir(parents=True)
    for name in ("xlact", "libxlact0"):
        (package,) = ROOT.glob(f"build/dist/{name}_*.deb")
        shutil.copy(package, tree / "build/dist")
        repack_as_later(package, work, tree / "later")
    for prefix in ("/usr/local", "/home/bob/.local"):
        env = {**os.environ, "DESTDIR": str(tree / "staged")}
        call("cmake", "--install", BUILT, "--prefix", prefix, env=env)
    flags = ["-D_GNU_SOURCE", f"-I{ROOT}", f"-I{ROOT}/client/lib", f"-L{BUILT}/client/lib"]
    call("cc", ROOT / "tests/programs/job.c", *flags, "-lxlact", "-o", tree / "bin/job")
    certify = "openssl req -x509 -newkey ed25519 -nodes -keyout receiver.key -out receiver.pem"
    call(*certify.split(), "-subj", "/CN=clickhouse.example.com", cwd=tree)
    call("chmod", "-R", "a+rX", tree)
    call("/sbin/mke2fs", "-q", "-t", "ext4", "-d", tree, work / "disk.img", "256M")
    return work / "disk.img"


@contextlib.contextmanager
def booted(disk, directory):
    guest = Guest(disk, directory)
    with guest.qemu:
        try:
            guest.prepare()
            yield guest
        finally:
            guest.qemu.kill()
            print(guest.console.read_text(errors="replace"))


@pytest.fixture
def bare(disk, tmp_path):
    """A machine of the test's own, without xlact."""
    with booted(disk, tmp_path) as guest:
        yield guest


@pytest.fixture(scope="module")
def shared(disk, tmp_path_factory):
    with booted(disk, tmp_path_factory.mktemp("guest")) as guest:
        guest.install()
        yield guest


@pytest.fixture
def guest(shared):
    """A machine as the package leaves it: the sockets open, no daemon yet, and no history."""
    shared.run("cp /etc/xlact/xlactd.conf /run/shipped.conf; journalctl --rotate --vacuum-time=1us")
    yield shared
    print(shared.run("journalctl --no-hostname -n 60 -o short-monotonic"))
    shared.run("""
        systemctl stop 'xlact-*' 'test-*'
        systemctl stop xlactd.service
        cp /run/shipped.conf /etc/xlact/xlactd.conf
        rm -rf /var/lib/xlact /tmp/test-* /home/*/.local /root/.local
        systemctl reset-failed""")
