"""The wheel and the source, in each kind of environment, and with the real frameworks."""

import os
import shutil
import subprocess
import sys

import pytest
from installs import SYSTEM_PYTHON, built, commands

from harness import ROOT, TIMEOUT_S

TRAINING = {
    "tensorflow": """
import tensorflow as tf

@tf.function(jit_compile=True)
def attend(tokens):
    return tf.nn.softmax(tokens)

for length in (3, 5, 7):
    attend(tf.ones(length))
""",
    "jax": """
import jax, numpy

@jax.jit
def attend(tokens):
    return jax.nn.softmax(tokens)

for length in (3, 5, 7):
    attend(numpy.ones(length))
""",
}


def commit_a_copy(user):
    """The working tree as it is, in a repository of the user's own."""
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).split("\0"):
        if (ROOT / name).is_file():
            (user.home / "copy" / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, user.home / "copy" / name)
    user.shell("""
        cp -r copy clone && cd clone && git init && git add --all
        git -c user.name=User -c user.email=user@example.org commit --message 'Add it all'
    """)


def assert_always_records(user):
    user.run("python", "-m", "xlact", "always", "on")
    before = len(user.events())
    assert user.run("python", "train.py").stderr == ""
    assert len(user.events()) == before + 2


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_stock_tensorflow_and_jax_are_recorded_and_explained(user, uv, source):
    user.enter_new_venv()
    shutil.rmtree(user.home / "tensorflow")
    user.shell("uv pip install tensorflow-cpu jax")
    install, *job = commands("xlact why").splitlines()
    if source == "git":
        commit_a_copy(user)
        install = f"cd clone\n{commands('git+file')}"
    user.shell(install)

    for framework, script in TRAINING.items():
        (user.home / "train.py").write_text(script)
        output = user.shell("\n".join(job))
        assert "xlact: 3 compilations took" in output
        assert "2 x shape of `tokens` changed on axis 0: 3, 5, 7" in output
        assert user.counts("framework", "--run", "last", "--name", "attend") == {framework: 3}
        hooks = user.events("--run", "last", "--kind", "hook")
        assert hooks and [hook for hook in hooks if "error" in hook] == []

    user.run("python", "-m", "xlact", "always", "on")
    for framework, script in TRAINING.items():
        user.machine.stop_personal_daemons()
        (user.home / "train.py").write_text(script)
        user.shell("python train.py")
        assert user.counts("framework", "--name", "attend")[framework] == 6


def test_the_source_archive_builds_or_names_what_it_lacks(user):
    user.enter_new_venv()
    shutil.copy(built("xlact-*.tar.gz"), user.home)
    without_libraries = {"PKG_CONFIG_LIBDIR": "/nonexistent"}
    output = user.shell(commands("tar.gz"), status=1, env=without_libraries)
    assert "apt-get install" in output and "libsqlite3-dev" in output
    user.shell(commands("tar.gz"))
    user.assert_records()


@pytest.mark.parametrize("link_mode", ["hardlink", "symlink"])
def test_uv_installs_it(user, uv, link_mode):
    user.enter_new_venv("--without-pip")
    user.shell(commands("uv pip"), env={"UV_LINK_MODE": link_mode})
    user.assert_records()
    assert_always_records(user)


def test_uv_installs_it_as_a_tool(user, uv):
    user.shell(commands("uv tool"))
    user.assert_records(SYSTEM_PYTHON)


def test_pip_installs_it_in_a_directory(installed):
    installed.run(*installed.pip, "install", "--target", "target", installed.wheel)
    installed.env["PATH"] = f"{installed.home}/target/bin:/usr/bin"
    installed.assert_records(SYSTEM_PYTHON)


def test_the_oldest_python_has_it_in_a_conda_environment(user, conda):
    user.activate(conda(user.home / "conda", "python=3.9", "pip"))
    subprocess.run(["chown", "-R", str(user.uid), user.environment], check=True)
    assert "xlact: 2 compilations" in user.shell(commands("xlact why"))
    assert (user.environment / "bin/xlact").exists()
    assert_always_records(user)


def test_the_newest_python_has_it_for_the_user(user, conda):
    user.activate(conda(user.home / "conda", "python>=3.14", "pip"))
    del user.env["VIRTUAL_ENV"]
    user.shell(commands("--user"))
    assert shutil.which("xlact", path=user.env["PATH"]) == f"{user.home}/.local/bin/xlact"
    user.assert_records()
    assert_always_records(user)


def test_a_type_checker_sees_its_types(installed):
    (installed.home / "typed.py").write_text("import xlact\nxlact.flush('soon')\n")
    python = installed.environment / "bin/python"
    command = [
        sys.executable,
        "-m",
        "mypy",
        "--python-executable",
        python,
        "--cache-dir",
        os.devnull,
    ]
    done = subprocess.run(
        [*command, "typed.py"],
        cwd=installed.home,
        capture_output=True,
        text=True,
        timeout=TIMEOUT_S,
    )
    assert '"flush" has incompatible type "str"' in done.stdout and "1 error" in done.stdout
