"""The shell blocks of the README and the docs, typed as they stand, on real jobs."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from ledger import TYPED
from scene import reader_on

import examples
from harness import TIMEOUT_S, Machine, eventually

pytestmark = pytest.mark.unsanitized

# A command that fails does not end the block, but none goes unnoticed.
SHELL = """set -o pipefail; trap 'echo "$? $BASH_COMMAND" >>"$HOME/failed"' ERR\n"""


@pytest.fixture(scope="module")
def history(prefix):
    """The store of someone who has run a C job, and train.py as "baseline" and as "nightly"."""
    with tempfile.TemporaryDirectory(prefix="xl") as directory:
        machine = Machine(prefix, Path(directory))
        try:
            reader = reader_on(machine)
            reader.xlact("run", "--", "job", "remark=1")
            for name in ("baseline", "nightly"):
                reader.xlact("run", "--name", name, "--", "python", "train.py")
        finally:
            machine.shut_down()
        (store,) = reader.state.glob("*.db")
        yield store


def without_figures(text):
    """What stays the same from one run, and one machine, to the next."""
    text = re.sub(r"\b[0-9a-f]{12}\b( \(\w+\))?|\b[A-Z][a-z]{2} \d\d [\d:]{8}", "0", text)
    text = re.sub(r"\d+([.,]\d+)*( (min|s|ms|us|µs)\b)?", "N", " ".join(text.split()))
    return re.sub(r"N((,| or| \.\.\.)? N\b)+", "N", text)


def type_in(reader, block, typed):
    """Returns what the block printed."""
    screen, failed = reader.home / "screen", reader.home / "failed"
    failed.write_text("")
    wanted = re.compile(r"(?s:.*?)".join(f"(?:{each})" for each in typed.shows))
    with screen.open("w") as out:
        streams = {"stdin": subprocess.DEVNULL, "stdout": out, "stderr": out}
        shell = reader.start("bash", "-c", SHELL + block.script, start_new_session=True, **streams)
    try:
        if typed.endless:
            eventually(lambda: wanted.search(screen.read_text()) or shell.poll() is not None)
            assert shell.poll() is None, screen.read_text()
        else:
            shell.wait(3 * TIMEOUT_S)
        output, failures = screen.read_text(), failed.read_text().splitlines()
    finally:
        if shell.poll() is None:
            os.killpg(shell.pid, signal.SIGTERM)
            shell.wait(TIMEOUT_S)

    expected = [f"1 {typed.fails}"] if typed.fails else []
    assert len(failures) == len(expected), f"{block}: {failures}\n{output}"
    assert all(map(str.startswith, failures, expected)), f"{block}: {failures}\n{output}"
    assert wanted.search(output), f"{block} does not show {typed.shows}:\n{output}"
    return output


@pytest.mark.parametrize("page", TYPED)
def test_the_commands_do_what_the_page_says(machine, history, page):
    (framework,) = {typed.framework for typed in TYPED[page].values()}
    reader = reader_on(machine, framework)
    reader.state.mkdir(mode=0o700, parents=True)
    for path in history.parent.glob(f"{history.name}*"):
        shutil.copy(path, reader.state)
    (machine.directory / "job.c").write_text(examples.block("docs/c.md", "int main").text)

    for text, typed in TYPED[page].items():
        block = examples.block(page, text)
        reader.run("bash", "-ec", typed.given)
        if typed.staged:
            typed.staged(reader)
        if typed.beside_job:
            steps = ["emit=1", f"flush={TIMEOUT_S * 1000}"]
            job = reader.start("xlact", "run", "--name", "nightly", "--", "job", *steps, "wait")
            assert job.line() == "0"
        output = type_in(reader, block, typed)
        if typed.beside_job:
            job.go_on()
            job.finish()
        for name in typed.writes:
            assert (machine.directory / name).stat().st_size > 100, f"{block}: {name}"
        shown = [each for _, each in block.session if each] if block.language == "console" else []
        assert shown or typed.shows or typed.writes, f"nothing is asked of {block}"
        for part in (part for each in shown for part in re.split(r"(?m)^\.\.\.$", each)):
            assert without_figures(part) in without_figures(output), f"{block}:\n{output}"
