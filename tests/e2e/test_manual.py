"""The manual pages, as man shows them."""

import re

import pytest

from harness import Client

pytestmark = pytest.mark.unsanitized  # such a build has no pages


def words(text):
    return " ".join(text.replace("`", "").split())


@pytest.fixture
def reader(machine):
    """With MANPATH unset, man looks beside the directories of PATH."""
    reader = Client(machine, MANWIDTH=80, LC_ALL="C.UTF-8")
    reader.env.pop("MANPATH", None)
    return reader


def programs(reader):
    listed = reader.xlact("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = dict(line.split(None, 1) for line in listed.splitlines())
    assert "query" in commands
    return {("xlact",): "", ("xlactd",): ""} | {("xlact", k): v for k, v in commands.items()}


def test_each_page_says_all_that_help_says_and_roff_has_no_complaint(reader):
    for program, summary in programs(reader).items():
        name = "-".join(program)
        shown = reader.run("man", "--warnings=w", name)
        assert shown.stderr == "", name
        page = words(shown.stdout)
        assert f"{name} - {summary}".lower() in page.lower()
        for line in reader.run(*program, "--help").stdout.splitlines():
            line = re.sub(r"^(Usage|Commands|Options|Examples?):", "", line)
            if program == ("xlact",):
                line = re.sub(r"^  (\w+)  ", r"xlact-\1(1) ", line)
            assert words(line).replace("- ", "-") in page.replace("- ", "-"), name


def test_whatis_can_read_each_page_and_those_that_it_names_exist(reader):
    pages = sorted(reader.machine.prefix.glob("share/man/man?/*"))
    assert len(pages) >= len(programs(reader))
    indexed = reader.run("lexgrog", *pages).stdout
    for page in pages:
        assert f'{page}: "{page.stem} - ' in indexed
        text = re.sub(r"\\f.|\\", "", page.read_text())
        for name, section in re.findall(r"(xlact[\w.-]*) ?\((\d)\)", text):
            assert (page.parent.parent / f"man{section}/{name}.{section}").exists(), page


def test_the_overview_names_the_fields(reader):
    fields = reader.xlact("query", "nothing=1", status=2).stderr.split("the fields are ")[1]
    assert f"The fields are {fields.splitlines()[0]}." in words(reader.run("man", "xlact").stdout)


def test_the_page_of_settings_has_those_that_the_daemon_reads(reader):
    shown = reader.run("man", "--warnings=w", "5", "xlactd.conf")
    in_effect = reader.run("xlactd", "--config", "/dev/null", "--check").stdout
    names = re.findall(r"^ *([a-z-]+) = ", in_effect, re.M)
    assert "max-size" in names and shown.stderr == ""
    section = shown.stdout.split("SETTINGS")[1]
    assert re.findall(r"^ *([a-z-]+) = ", section, re.M) == names and "--" not in section
