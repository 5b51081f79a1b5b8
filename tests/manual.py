"""The pages of the manual, their examples, and the commands that an example gives."""

import os
import re
import subprocess
import textwrap
from typing import NamedTuple

from support import ROOT

MANUAL = sorted(ROOT.glob("docs/**/*.md"))
PAGES = [
    *sorted(ROOT.glob("*.md")),
    ROOT / "results/README.md",
    ROOT / "examples/README.md",
    *MANUAL,
]


class Block(NamedTuple):
    language: str
    text: str

    @property
    def file(self):
        """The name that its first line gives it, if a reader is to save it."""
        named = re.match(r"# (\w+\.(?:py|yaml))\n", self.text)
        return named and named[1]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page, *languages):
    fenced = r"^ *```(\w*)\n(.*?)^ *```"
    found = re.findall(fenced, page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)
    every = [Block(language, textwrap.dedent(text)) for language, text in found]
    return [block for block in every if block.language in languages or not languages]


def commands(script, programs):
    """The arguments that bash gives `programs`, none of which it runs. Any other is an error."""
    recorders = [f"{name}() {{ printf '%s\\0' {name} \"$@\"; echo; }}" for name in programs]
    prelude = ["set -eu", 'basename() { command -p basename "$@"; }', "PATH=/dev/null", *recorders]
    done = subprocess.run(
        ["bash", "-c", "\n".join([*prelude, script])],
        capture_output=True,
        text=True,
        env={"PATH": os.defpath},
    )
    assert done.returncode == 0, f"tests/reader.py can't follow this example: {done.stderr}"
    return [line.split("\0")[:-1] for line in done.stdout.splitlines()]
