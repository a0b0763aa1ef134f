"""Completion: what the programs offer, and what Tab then types in bash, zsh and fish."""

import os
import re
import select
import time

import pytest

from harness import TIMEOUT_S, eventually
from stories import Run

AWKWARD = ["a b", "b'c", 'c"d', "d$(touch hit)", "e`touch hit`", "f;touch hit", "g\\h", "h!!", "i*"]
AWKWARD += ["j:k", "k=l", "é", "m'", "p{1,2}"]


def offered(client, *words, program="xlact"):
    done = client.run(program, "--complete", *words)
    assert done.stderr == ""
    return [line.split("\t")[0] or line[1:] for line in done.stdout.splitlines()]


@pytest.fixture
def history(daemon):
    for name in AWKWARD:
        Run(daemon, "odd", name).launcher()
    Run(daemon, "x\x1b]0;title\x07", "x\ny", program="\x1b[2J").launcher()
    Run(daemon, "y", program="\x1b[2J\n\tfiles 0").process()
    run = Run(daemon, "4711", "nightly")
    run.process(run.compiled("attend", 1, 2, under="train::step"), run.remarked("GRAPH_BREAK", "f"))
    return daemon


def test_the_options_offered_are_those_of_help(person):
    commands = offered(person, "")
    overview = person.xlact("--help").stdout
    assert commands == re.findall(r"^  (\w+)  ", overview, re.M) and "query" in commands
    for program, *command in [["xlact"], ["xlactd"], *(["xlact", name] for name in commands)]:
        text = person.run(program, *command, "--help").stdout.split("Options:\n")[1]
        rows = re.findall(r"^  (?:(-\w),|   ) (--\S+)", text.split("\n\n")[0], re.M)
        options = [option for row in rows for option in row if option]
        assert sorted(offered(person, *command, "-", program=program)) == sorted(options)


def test_each_choice_offered_is_one_that_the_command_takes(daemon):
    for words in (["query", "-o"], ["query", "--kind"], ["query", "--count-by"], ["runs", "-S"]):
        choices = offered(daemon, *words, "")
        assert len(choices) >= 3
        daemon.xlact(words[0], *(word for choice in choices for word in (words[1], choice)))
    daemon.xlact("query", *offered(daemon, "query", ""))
    daemon.xlact("query", *offered(daemon, "query", "warning="), *offered(daemon, "tail", "eager="))


OFFERS = {
    "ru": ["run", "runs"],
    "nothing ": [],
    "query -o ": ["short", "json", "csv"],
    "query -ao j": ["json"],
    "query --out j": ["json"],
    "query -oj": ["-ojson"],
    "export --format ": ["sqlite", "perfetto"],
    "export -o ": ["files 0"],
    "query --db=a": ["files 5"],
    "query -n ": ["all"],
    "query --kind remark,lo": ["remark,loss"],
    "query cause!=sh": ["cause!=shape"],
    "query -g -- --no": ["--no-pager"],
    "query -- --no": [],
    "check --forbid a": ["all"],
    "check --forbid GR": ["GRAPH_BREAK"],
    "run --name ": [],
    "run --name -- ": ["command 1"],
    "run -q -- python --he": ["command 2"],
    "doctor ls -": ["command 2"],
    "sync ": ["--socket", "--help", "--version"],
}


def test_words_are_read_as_the_command_would_read_them(person):
    assert {line: offered(person, *line.split(" ")) for line in OFFERS} == OFFERS


def test_runs_and_functions_come_from_the_store(history, person):
    def offers(client, words, wanted):
        eventually(lambda: offered(client, *words) == wanted)

    offers(history, ["why", ""], ["attend"])
    offers(history, ["query", "--name", "f"], ["f"])
    offers(history, ["diff", "47"], ["files 0", "4711"])
    offers(history, ["check", "--none-under", ""], ["train::step"])
    offers(person, ["--socket", history.socket, "why", "--run", "ni"], ["nightly"])
    offers(person, ["why", "--db", f"~/../{history.db.name}", "--run=ni"], ["--run=nightly"])

    def all_runs():
        text = history.xlact("--complete", "query", "--run", "").stdout
        return f"{AWKWARD[0]}\t" in text and text

    lines = eventually(all_runs).splitlines()
    assert [line.split("\t")[0] for line in lines[:4]] == ["last", "4711", "nightly", "y"]
    assert len(lines) == 5 + len(AWKWARD)
    assert all(line.replace("\t", "", 1).isprintable() for line in lines)


def test_it_starts_no_daemon_and_outlasts_one_that_is_frozen(person, daemon):
    assert offered(person, "report", "--run", "") == ["last"]
    assert not person.state.exists() and not list(person.home.glob("run/*"))
    with daemon.frozen():
        assert offered(daemon, "report", "--run", "") == ["last"]


# How each is started, and then told to complete.
SHELLS = {
    "bash": ("bash --norc --noprofile -i", "source /usr/share/bash-completion/bash_completion"),
    "zsh": (
        "zsh --no-rcs -i",
        "bindkey -e; fpath+=$SHARE/zsh/site-functions; autoload compinit; compinit -uD",
    ),
    "fish": ("fish -i", "set fish_autosuggestion_enabled 0"),
}


class Shell:
    """An interactive one on a terminal, which finds the scripts where they are installed."""

    def __init__(self, client, name):
        command, set_up = SHELLS[name]
        share = client.machine.prefix / "share"
        self.result = client.home / "result"
        self.recorder = client.home / "record"
        self.recorder.write_text('#!/bin/sh\nprintf "%s\\0" "$@" >"$0.new"; mv "$0.new" ~/result\n')
        self.recorder.chmod(0o755)
        # Or fish would start to read every manual page, in the background.
        (client.home / ".local/share/fish/generated_completions").mkdir(parents=True)
        self.terminal, other_end = os.openpty()
        client.start(
            *["setsid", "--ctty", *command.split()],
            env={"XDG_DATA_DIRS": share, "SHARE": share, "TERM": "xterm", "LC_ALL": "C.UTF-8"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), other_end),
        )
        os.close(other_end)
        self.enter(f"{set_up}; ~/record\r")

    def enter(self, keys):
        """Types once the shell turns bracketed paste on, as it does to read a line."""
        deadline, screen = time.monotonic() + TIMEOUT_S, b""
        while b"\x1b[?2004h" not in screen.rpartition(b"\x1b[?2004l")[2]:
            assert select.select([self.terminal], [], [], TIMEOUT_S)[0], screen
            screen += os.read(self.terminal, 1 << 16)
        os.write(self.terminal, keys.encode())
        self.screen = b""
        while not self.result.exists():
            assert time.monotonic() < deadline, self.screen
            if select.select([self.terminal], [], [], 0.002)[0]:
                self.screen += os.read(self.terminal, 1 << 16)
        words = self.result.read_text().split("\0")[:-1]
        self.result.unlink()
        # An empty line makes sure of a prompt that has not been read yet.
        os.write(self.terminal, b"\r")
        return words

    def words_of(self, keys):
        """The arguments that the line would give, once these keys have been typed."""
        return self.enter(f"{keys}\x01~/record \r")[1:]


TYPED = {
    "xlact que\t--count-\tcause\t": "query|--count-by|cause",
    "xlact query --output=j\t-a": "query|--output=json|-a",
    "xlact query --kind remark,lo\t": "query|--kind|remark,loss",
    "xlact query warn\tMEGA\t": "query|warning=MEGAMORPHIC_FUNCTION",
    "xlact query cause!=sh\t": "query|cause!=shape",
    "xlact query --annotation train::s\t": "query|--annotation|train::step",
    "xlact why att\t--run ni\t": "why|attend|--run|nightly",
    "xlact query --db two\t": "query|--db|two words.db",
    "xlact query --db=fold\tin\t": "query|--db=folder/inside.db",
    "xlact query --run a\\ \t": "query|--run|a b",
    'xlact query --run "d\\$(t\t': "query|--run|d$(touch hit)",
    "xlact query --name two\t": "query|--name|two",
    "xlact diff ni\ttwo\t": "diff|nightly|two words.db",
    "xlact run --name=a:b -- lexgro\t": "run|--name=a:b|--|lexgrog",
    "xlact run --name=a:b -- xlact que\t": "run|--name=a:b|--|xlact|query",
    "xlact run -- cat two\t": "run|--|cat|two words.db",
    "xlactd --max-si\t1G --group roo\t": "--max-size|1G|--group|root",
    **{
        f"xlact query --run {quote}{name[0]}\t": f"query|--run|{name}"
        for name in AWKWARD
        for quote in ("", "'", '"')
    },
}


@pytest.mark.unsanitized
@pytest.mark.parametrize("name", SHELLS)
def test_tab_types_it_in_a_real_shell(history, name):
    directory = history.machine.directory
    (directory / "folder").mkdir()
    for file in ("two words.db", "folder/inside.db"):
        (directory / file).touch()
    shell = Shell(history, name)
    typed = {}
    for _ in range(5):  # on a loaded machine, the program may give up on the daemon
        wrong = [keys for keys in TYPED if typed.get(keys) != TYPED[keys]]
        typed |= {keys: "|".join(shell.words_of(keys)) for keys in wrong}
    os.close(shell.terminal)
    assert typed == TYPED
    assert not (directory / "hit").exists()
