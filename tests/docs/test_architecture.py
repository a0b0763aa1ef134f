"""The includes point the way that docs/architecture.md says."""

import graphlib
import re
from collections import defaultdict

import pytest

from examples import ROOT

pytestmark = pytest.mark.unsanitized
CLI = "client/cli/"


def drawn():
    """For each directory of the page's tables, what its last column names."""
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| (`.*?) \|.*\|(.*)\|$", page, re.M)
    return {
        directory: set(re.findall(r"`(.*?)`", needs))
        for directories, needs in rows
        for directory in re.findall(r"`(.*?)`", directories)
    }


def includes(directory):
    """Each file of C under it, and each file of the project that it includes."""
    for path in sorted((ROOT / directory).rglob("*.[ch]")):
        for included in re.findall(r'^#include "(.*/.*)"', path.read_text(), re.M):
            yield str(path.relative_to(ROOT)), included


def part_of(path):
    """In the command, a folder, or a module that is in none."""
    return re.match(r"\w+/?", path.removeprefix(CLI))[0]


def beneath(parts, part):
    return {part}.union(*(beneath(parts, need) for need in parts.get(part, ())))


@pytest.mark.parametrize(
    "directory",
    ["base/", "proto/", "storage/", "daemon/", "client/lib/", CLI, "client/tensorflow/"],
)
def test_a_directory_includes_only_those_beneath_it(directory):
    allowed = tuple(beneath(drawn(), directory))
    found = list(includes(directory))
    assert found and [each for each in found if not each[1].startswith(allowed)] == []


def test_the_parts_of_the_command_include_only_those_beneath_them():
    parts, graph = drawn(), defaultdict(set)
    for path, included in includes(CLI):
        if included.startswith(CLI) and part_of(path) != part_of(included):
            graph[part_of(path)].add(part_of(included))
    graphlib.TopologicalSorter(graph).prepare()  # it raises for a cycle

    for folder in (f"{path.name}/" for path in (ROOT / CLI).iterdir() if path.is_dir()):
        assert folder in parts
        assert graph[folder] - {"commands"} <= beneath(parts, folder), folder
    assert graph["reading"] <= beneath(parts, "reading")
