"""The docs agree with the settings, and with each other. tests/docs/ runs their examples."""

import re
import runpy

import pytest

from manual import PAGES, blocks, name_of
from support import ROOT, plan_of


def test_the_reference_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_settings.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8"), "run `make docs`"


@pytest.mark.parametrize("page", ["first-run.md", "configuration.md", "design.md"])
def test_config_examples_have_a_plan(page):
    examples = blocks(ROOT / "docs" / page, "yaml")
    assert examples
    assert all(plan_of(example.text).of("write_report") for example in examples)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8"))
    for path, anchor in links:
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[2:] if f"({name_of(page)})" not in listed] == []
