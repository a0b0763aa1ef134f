"""The pages name all that the product has, and their links lead somewhere."""

import re

import pytest

from examples import ROOT, pages
from harness import Client

pytestmark = pytest.mark.unsanitized


def named_in(page):
    return set(re.findall(r"`([\w-]+)`", (ROOT / page).read_text()))


def test_every_field_is_on_its_page_and_in_a_view(daemon):
    refusal = daemon.xlact("query", "nothing=1", status=2).stderr
    fields = set(refusal.split("the fields are ")[1].splitlines()[0].split(", "))
    assert "name" in fields and fields <= named_in("docs/schema.md")
    listed = daemon.xlact("query", "-o", "csv").stdout.split()[0].split(",")
    columns = daemon.sql("SELECT name FROM pragma_table_info('events') WHERE name != 'time_us'")
    assert [name for [name] in columns] == listed


def test_every_command_and_option_is_on_a_page(machine):
    reader = Client(machine)
    listed = reader.xlact("--help").stdout.split("Commands:\n")[1].split("\n\n")[0]
    commands = {line.split()[0] for line in listed.splitlines()}
    assert "query" in commands and commands <= named_in("docs/command.md")

    text = "".join((ROOT / page).read_text() for page in pages())
    said = set(re.findall(r"(?<![\w-])--?\w[\w-]*", text))
    for command in commands:
        usage = reader.xlact(command, "--help").stdout
        for spellings in re.findall(r"^  +(?:(-\w), )?(--[\w-]+)", usage, re.M):
            assert said & set(spellings), (command, spellings)


def test_every_framework_with_an_adapter_has_its_label_in_the_metrics(daemon):
    package = daemon.machine.prefix / "lib/xlact/python/xlact/_frameworks.py"
    adapted = set(re.findall(r'^    "(\w+)": "_\w+",$', package.read_text(), re.M))
    labels = set(re.findall(r'framework="(\w+)"', daemon.xlact("metrics").stdout))
    assert labels == adapted | {"other"} and labels <= named_in("docs/metrics.md")


@pytest.mark.parametrize("page", pages())
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", (ROOT / page).read_text()):
        target = (ROOT / page).parent / name if name else ROOT / page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.+)", target.read_text().lower(), re.M)
            anchors = [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
            assert anchor in anchors, f"{name}#{anchor}"
