"""libxlact-dev, unpacked here, since the guest has no compiler."""

import os
import subprocess

import pytest

from harness import ROOT

SOURCES = [str(path) for path in ROOT.glob("examples/*.c")]


def output(*command, **options):
    return subprocess.check_output(command, text=True, **options)


@pytest.fixture
def usr(tmp_path):
    for package in ROOT.glob("build/dist/libxlact*.deb"):
        output("dpkg-deb", "--extract", package, tmp_path)
    return tmp_path / "usr"


def test_pkg_config_builds_the_example_with_no_run_path(usr, tmp_path):
    (directory,) = usr.glob("lib/*/pkgconfig")
    env = {**os.environ, "PKG_CONFIG_PATH": directory, "LD_LIBRARY_PATH": directory.parent}
    flags = output("pkg-config", "--cflags", "--libs", "xlact", env=env).split()
    output("cc", *SOURCES, *flags, "-lm", cwd=tmp_path)
    assert "PATH)" not in output("readelf", "--dynamic", tmp_path / "a.out")
    assert output(tmp_path / "a.out", "2*3", env={**env, "XLACT_DISABLE": "1"}) == "6\n"


def test_cmake_builds_the_example(usr, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.16)
        project(example C)
        find_package(xlact REQUIRED)
        add_executable(exprc {" ".join(SOURCES)})
        target_link_libraries(exprc PRIVATE xlact::xlact m)""")
    output("cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={usr}", cwd=tmp_path)
    output("cmake", "--build", "out", cwd=tmp_path)
    assert output(tmp_path / "out/exprc", "2*3", env={"XLACT_DISABLE": "1"}) == "6\n"
