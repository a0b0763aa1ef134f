"""The examples in README.md and docs/, for the tests that run them.

for block in examples.blocks("docs/service.md"):
    if block.is_shell:
        run(block.script)
"""

import re
import textwrap
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FENCED = re.compile(
    r"^(?P<fence> *(?:```|~~~))(?P<language>.*)\n(?P<text>(?:.*\n)*?)(?P=fence)$"
    r"|^#+ (?P<heading>.+)",
    re.MULTILINE,
)


@dataclass(frozen=True)
class Block:
    page: str  # from the root: "docs/ci.md"
    line: int  # of the opening fence
    heading: str  # the nearest above it
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    @property
    def is_shell(self):
        return self.language in ("sh", "console")

    @property
    def session(self):
        """Of a `console` block: each command, without its `$ `, and the output shown for it."""
        return re.findall(r"^\$ ((?:.*\\\n)*.*\n)((?:(?!\$ ).*\n)*)", self.text, re.MULTILINE)

    @property
    def script(self):
        """What a reader would type: all of an `sh` block, and the `$ ` lines of a `console`."""
        assert self.is_shell, f"{self} is in {self.language}"
        if self.language == "sh":
            return self.text
        return "".join(command for command, _ in self.session)


def pages():
    return [
        "README.md",
        "CONTRIBUTING.md",
        *sorted(str(p.relative_to(ROOT)) for p in ROOT.glob("docs/**/*.md")),
    ]


def blocks(page):
    """The fenced blocks of a page, in order."""
    text = (ROOT / page).read_text()
    found, heading = [], ""
    for match in FENCED.finditer(text):
        if match["heading"]:
            heading = match["heading"]
        else:
            line = text.count("\n", 0, match.start()) + 1
            body = textwrap.dedent(match["text"])
            found.append(Block(page, line, heading, match["language"].strip(), body))
    return found


def block(page, containing):
    """The one block of a page that has this text in it."""
    found = [each for each in blocks(page) if containing in each.text]
    assert len(found) == 1, f"{len(found)} blocks of {page} have {containing!r}"
    return found[0]
