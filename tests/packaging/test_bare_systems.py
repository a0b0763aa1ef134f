"""The wheel on systems that have little but glibc."""

import contextlib
import http.server
import platform
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import pytest
from installs import UID, assert_top_draws, built, commands, write_fake_job

from harness import ROOT, Client

pytestmark = pytest.mark.root

ENTER = """
    root=$1; shift
    mount -t proc proc "$root/proc"
    mount --bind /dev/null "$root/dev/null"
    exec chroot --userspec=$0:$0 "$root" /usr/bin/env -C /home/user "$@"
"""


class Refusing(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.server.was_reached = True
        self.send_error(400)


@contextlib.contextmanager
def https_server(directory):
    certificate, key = directory / "certificate.pem", directory / "key.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*request.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.certificate, server.was_reached = certificate, False
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Tree(Client):
    """A root directory, with a user who has the wheel and a job. Its mounts are each command's."""

    def __init__(self, machine):
        super().__init__(machine)
        self.root = machine.directory / "root"
        self.enter = ["unshare", "--mount", "sh", "-ec", ENTER, UID, self.root]
        path = "/home/user/venv/bin:/usr/bin:/usr/sbin:/bin:/sbin"
        self.env = {"HOME": "/home/user", "PATH": path, "PIP_NO_INDEX": "1"}

    def move_in(self):
        home = self.root / "home/user"
        for directory in (home, self.root / "proc", self.root / "dev", self.root / "tmp"):
            directory.mkdir(parents=True, exist_ok=True)
        (self.root / "dev/null").touch()
        (self.root / "tmp").chmod(0o1777)
        shutil.copy(built("xlact-*.whl"), home)
        write_fake_job(home)
        shutil.chown(home, UID)
        self.inside("python3 -m venv venv")

    def inside(self, script):
        return self.run(*self.enter, "bash", "-ec", f"exec 2>&1\n{script}").stdout

    def assert_works(self):
        output = self.inside(commands("xlact why"))
        assert "xlact: 2 compilations" in output and "step compiled 2 times" in output
        assert "step" in self.inside("xlact sql 'SELECT name FROM events'")
        assert_top_draws(self, *self.enter, "xlact")

    def assert_trusts(self, bundle):
        bundle = self.root / bundle
        with https_server(self.machine.directory) as server:
            query = f"! xlact query --fleet https://127.0.0.1:{server.server_port}"
            assert "certificate" in self.inside(query)
            assert not server.was_reached
            bundle.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(server.certificate, bundle)
            output = self.inside(query)
            assert server.was_reached, output


def test_it_runs_in_a_minimal_debian_without_libevent_protobuf_c_or_sqlite(machine):
    tree = Tree(machine)
    suite = platform.freedesktop_os_release()["VERSION_CODENAME"]
    bootstrap = ["debootstrap", "--variant=minbase", "--include=python3-venv", suite, tree.root]
    subprocess.run(["unshare", "--mount", *bootstrap], check=True, stdout=subprocess.DEVNULL)
    # Python's standard library brings it.
    tree.run("chroot", tree.root, "dpkg", "--purge", "--force-depends", "libsqlite3-0")
    tree.move_in()

    packages = tree.inside("dpkg-query -Wf '${db:Status-Status} ${Package}\\n'").splitlines()
    present = [line.split()[1] for line in packages if not line.startswith("not-installed")]
    assert "libc6" in present
    for name in ("libevent", "libprotobuf-c", "libsqlite", "libjansson", "libcurl"):
        assert [package for package in present if package.startswith(name)] == []
        assert list(tree.root.rglob(f"{name}*.so*")) == []
    tree.assert_works()
    tree.assert_trusts("etc/ssl/certs/ca-certificates.crt")


def test_it_runs_on_the_glibc_of_rhel_8(machine, conda):
    tree = Tree(machine)
    packages = ["--relocate-prefix", "/usr", "python=3.11", "bash", "coreutils"]
    conda(tree.root / "usr", *packages)
    (sysroot,) = ROOT.glob("build/manylinux/tools/*-linux-gnu/sysroot")
    shutil.copytree(sysroot / "lib64", tree.root / "lib64", symlinks=True)
    (tree.root / "bin").symlink_to("usr/bin")
    (xterm,) = {path.resolve() for path in Path("/").glob("usr/*/terminfo/x/xterm")}
    (tree.root / "usr/share/terminfo/x").mkdir(exist_ok=True)
    shutil.copy(xterm, tree.root / "usr/share/terminfo/x")
    tree.move_in()

    version = "python -c 'import os; print(os.confstr(\"CS_GNU_LIBC_VERSION\"))'"
    assert tree.inside(version) == "glibc 2.28\n"
    tree.assert_works()
    tree.assert_trusts("etc/pki/tls/certs/ca-bundle.crt")
