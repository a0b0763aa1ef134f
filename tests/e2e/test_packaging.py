"""What an install gives to other build systems and to systemd, and what debian/ says of it."""

import re
import shutil

import pytest

from harness import ROOT, numbers

pytestmark = pytest.mark.unsanitized

PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(xlact ${wanted} REQUIRED)
add_executable(user user.c)
target_link_libraries(user PRIVATE xlact::xlact)
"""
PROGRAM = """
#include <xlact.h>
#include <xlact/pipeline.h>
int main(void)
{
    return xlact_broadcast_compilation(&(struct xlact_compilation){"f", .compile_count = 7});
}
"""


def test_cmake_finds_the_library_in_a_tree_that_was_moved(daemon, prefix):
    work = daemon.machine.directory
    for part in ("include", "lib"):
        shutil.copytree(prefix / part, work / "moved here" / part, symlinks=True)
    (work / "CMakeLists.txt").write_text(PROJECT)
    (work / "user.c").write_text(PROGRAM)
    configure = ["cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={work}/moved here"]

    daemon.run(*configure, "-Dwanted=0.1")
    daemon.run("cmake", "--build", "out")
    assert "moved here/lib/libxlact.so.0" in daemon.run("ldd", "out/user").stdout
    daemon.run("out/user")
    assert numbers(daemon.events()) == [7]
    assert "requested version" in daemon.run(*configure, "-Dwanted=99", status=1).stderr


def test_every_unit_is_installed_filled_in_and_sound(person, prefix):
    for scope in ("system", "user"):
        written = [path.name for path in (ROOT / "systemd" / scope).glob("xlact*")]
        units = sorted((prefix / "lib/systemd" / scope).iterdir())
        assert {unit.name for unit in units} == {name.removesuffix(".in") for name in written}
        assert not [unit for unit in units if re.search(r"@\w+@", unit.read_text())]
        options = [f"--{scope}", "--recursive-errors=no", "--man=no"]
        assert person.run("systemd-analyze", "verify", *options, *units).stderr == ""


def test_the_debian_package_has_the_programs_version(person):
    packaged = re.match(r"xlact \((.*?)\)", (ROOT / "debian/changelog").read_text())[1]
    assert packaged in person.xlact("--version").stdout.split()
