"""The docs agree with the source, and with each other. tests/docs/ runs their examples."""

import re
import runpy

import pytest

from manual import MANUAL, PAGES, blocks, name_of
from support import ROOT, plan_of


def test_the_reference_is_current():
    for page, text in runpy.run_path(str(ROOT / "docs/write_reference.py"))["pages"]().items():
        assert page.read_text(encoding="utf-8") == text, "run `make docs`"


@pytest.mark.parametrize("page", ["configuration.md", "design.md"])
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
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    listed = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in MANUAL if f"({name_of(page)})" not in listed] == []


def test_the_source_and_the_configs_name_pages_that_exist():
    patterns = ["*.yaml", "experiments/*", "profiles/*/*", "rules/*", "workflow_scripts/**/*.py"]
    text = "".join(file.read_text("utf-8") for each in patterns for file in ROOT.glob(each))
    named = set(re.findall(r"docs/[\w/-]+\.md", text))
    assert named
    assert named <= set(map(name_of, MANUAL))


def test_every_example_is_listed_and_so_is_run():
    [steps] = blocks(ROOT / "examples/README.md", "sh")
    files = [*ROOT.glob("examples/*.py"), *ROOT.glob("examples/*.yaml")]
    assert [file.name for file in files if name_of(file) not in steps.text] == []
