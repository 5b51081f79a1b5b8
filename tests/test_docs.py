"""The docs say what the code does."""

import re
import runpy

import pytest

from support import ROOT, plan_of

PAGES = [ROOT / "README.md", ROOT / "results/README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def test_the_reference_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "docs/write_settings.py"))
    assert script["page"]() == script["PAGE"].read_text(encoding="utf-8"), "run `make docs`"


@pytest.mark.parametrize("example", blocks(ROOT / "docs/configuration.md", "yaml"))
def test_config_examples_have_a_plan(example):
    assert plan_of(example).of("write_report")


def test_the_library_example_runs(capsys):
    [example] = blocks(ROOT / "docs/library.md", "python")
    exec(example, {})
    assert "AUC" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
