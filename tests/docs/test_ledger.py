"""No example of the README or the docs goes without a test."""

import re

import pytest
from ledger import APART, DEVELOPERS, TAKEN, TYPED

import examples

pytestmark = pytest.mark.unsanitized
TESTS = examples.ROOT / "tests"


@pytest.mark.parametrize("page", sorted({*examples.pages(), *TYPED, *TAKEN, *APART}))
def test_every_block_is_in_the_ledger(page):
    named = [*TYPED.get(page, ()), *TAKEN.get(page, ()), *DEVELOPERS.get(page, ())]
    accounted = [examples.block(page, text) for text in named]
    rest = [block for block in examples.blocks(page) if block not in accounted]

    # A block with no language is a diagram, or a line of output.
    for block in rest:
        assert block.language or not re.search(r"^(\$|sudo|xlactd?) ", block.text, re.M), block
    rest = [str(block) for block in rest if block.language]
    tests, count = APART.get(page, (None, 0))
    assert len(rest) == count, f"tests/docs/ledger.py does not say who runs each of {rest}"
    if tests:
        paths = (TESTS / tests).glob("*.py")
        assert any(f'"{page}"' in path.read_text() for path in paths), f"{tests} never reads it"
    for text, test in TAKEN.get(page, {}).items():
        assert f'block("{page}", {text!r})'.replace("'", '"') in (
            (TESTS / test).read_text().replace("'", '"')
        )


@pytest.mark.parametrize("page", examples.pages())
def test_each_command_of_dev_that_a_page_names_exists(person, page):
    usage = person.run(examples.ROOT / "dev", "--help").stdout
    named = re.findall(r"\./dev ([a-z][\w-]*)", (examples.ROOT / page).read_text())
    assert set(named) <= set(re.findall(r"^  ([a-z][\w-]*)", usage, re.M))
