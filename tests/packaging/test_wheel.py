"""What the wheel holds, and how it works in a virtual environment."""

import re
import subprocess
import zipfile
from pathlib import Path

import pytest
import tomllib
from installs import SYSTEM_PYTHON, assert_top_draws, built, commands

from harness import ROOT

GLIBC = re.compile(r"ld-linux.*|lib(c|dl|m|pthread|resolv|rt)\.so\.\d")
TRACES = """
import os, sys
print(sorted(sys.modules), sys.path, len(sys.meta_path), sorted(os.environ))
"""


@pytest.fixture(scope="module")
def unpacked(tmp_path_factory):
    directory = tmp_path_factory.mktemp("wheel")
    zipfile.ZipFile(built("xlact-*-py3-none-manylinux_*.whl")).extractall(directory)
    return directory


def beyond_glibc(binary):
    """By name, where the loader finds each library that is not a part of glibc."""
    listing = subprocess.check_output(["ldd", binary], text=True, env={"PATH": "/usr/bin"})
    found = re.findall(r"(\S+) => (\S+)", listing)
    return {name: Path(path).resolve() for name, path in found if not GLIBC.fullmatch(name)}


def test_it_needs_no_library_but_glibc_and_brings_none_into_a_job(unpacked):
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    ours = [
        path
        for path in files
        if path.read_bytes().startswith(b"\x7fELF") and path.parent.name != "xlact.libs"
    ]
    for path in ours:
        path.chmod(0o755)
        assert all(each.is_relative_to(unpacked) for each in beyond_glibc(path).values()), path
    lib = unpacked / "xlact/_native/lib"
    assert beyond_glibc(lib / "libxlact.so.0") == {}
    assert list(beyond_glibc(lib / "xlact/libxlact-tensorflow.so")) == ["libxlact.so.0"]
    assert any("libcurl" in name for name in beyond_glibc(lib / "xlact/libxlact-http.so"))
    assert not any("libcurl" in name for name in beyond_glibc(lib / "../bin/xlact"))


def test_no_file_looks_for_libraries_where_the_wheel_was_built(unpacked):
    files = [path for path in unpacked.rglob("*") if path.is_file()]
    binaries = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    listing = subprocess.check_output(["readelf", "--dynamic", *binaries], text=True)
    searched = ":".join(re.findall(r"PATH\).*\[(.*)\]", listing)).split(":")
    assert {path.split("/")[0] for path in searched} == {"$ORIGIN"}


def test_it_has_types_and_each_librarys_licence_and_nothing_that_runs_unasked(unpacked):
    assert (unpacked / "xlact/py.typed").exists()
    assert not {path.suffix for path in unpacked.rglob("*")} & {".pth", ".service", ".socket"}
    (licences,) = unpacked.glob("*.dist-info/licenses")
    notice = (licences / "THIRD-PARTY").read_text()
    carried = dict(re.findall(r"^(lib\S+): (\S+)", notice, re.MULTILINE))
    assert carried.keys() == {path.name for path in unpacked.glob("xlact.libs/*")}
    for package in {*carried.values(), "libprotobuf-c-dev"} - {"libsqlite"}:
        assert any((licences / package).iterdir())


def test_the_error_of_a_source_build_names_the_packages_that_dev_installs():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["scikit-build"]
    named = settings["messages"]["after-failure"].split("apt-get install")[1].split("\n\n")[0]
    needed = re.search(r"BUILD_PACKAGES=\((.*?)\)", (ROOT / "dev").read_text(), re.DOTALL)[1]
    assert set(named.split()) - {"\\"} == set(needed.split())


def test_a_job_is_recorded_and_installing_changes_no_other_program(user):
    user.enter_new_venv(name="an [odd] *name")
    before = user.python(TRACES).stdout
    output = user.shell(commands("xlact why"))
    assert "xlact: 2 compilations" in output and "step compiled 2 times" in output
    assert user.python(TRACES).stdout == before
    for name in ("xlact", "xlactd"):
        assert (user.environment / "bin" / name).read_bytes().startswith(b"\x7fELF")
        assert user.run(name, "--help").stdout.lower().startswith(f"usage: {name} ")
        assert (user.environment / "share/bash-completion/completions" / name).exists()
    assert (user.environment / "share/man/man1/xlact.1").exists()
    user.xlact("doctor")
    assert_top_draws(user, "xlact")

    user.shell(commands("pip uninstall"))
    assert not list(user.environment.rglob("*xlact*"))


def test_a_job_in_another_environment_sees_the_package_and_not_its_neighbours(installed):
    (site,) = installed.environment.glob("lib/python*/site-packages")
    (site / "neighbour.py").touch()
    installed.assert_records(SYSTEM_PYTHON)
    probe = "import sys, xlact, importlib.util as u; print(u.find_spec('neighbour'), sys.path)"
    seen = installed.xlact("run", "--", SYSTEM_PYTHON, "-c", probe).stdout
    assert seen.startswith("None") and str(site) not in seen


def test_the_package_finds_the_command_and_can_stand_in_for_it(installed):
    job = """if True:
        import xlact
        xlact.attach()
        with xlact.expect(compilations=0):
            xlact.broadcast_compilation("late", 5)
    """
    assert "AssertionError" in installed.python(job, status=1).stderr
    assert installed.counts("name") == {"late": 1}
    ignored = ["run", "-q", "--", "grep", "SigIgn", "/proc/self/status"]
    direct = installed.xlact(*ignored).stdout
    assert installed.run("python", "-m", "xlact", *ignored).stdout == direct
    plain = ["env", "-u", "LC_ALL", "-u", "LC_CTYPE", "LANG=C", "python", "-m", "xlact"]
    assert "LC_CTYPE" not in installed.run(*plain, "run", "-q", "env").stdout


def test_the_command_works_through_a_link_and_a_stray_copy_says_what_is_wrong(installed):
    installed.shell("mkdir a b; ln -s $VIRTUAL_ENV/bin/xlact a/other; cp $VIRTUAL_ENV/bin/xlact b")
    installed.run("a/other", "sync")
    assert "install the wheel again" in installed.run("b/xlact", "sync", status=127).stderr


def test_a_personal_daemon_keeps_no_descriptor_or_directory_of_its_starter(installed):
    (installed.home / "held").touch()
    assert installed.shell("xlact run -q -- pwd 7<held") == f"{installed.home}\n"
    process = Path(f"/proc/{installed.status()['pid']}")
    assert (process / "cwd").readlink() == Path("/")
    assert installed.home / "held" not in [fd.readlink() for fd in process.glob("fd/*")]
