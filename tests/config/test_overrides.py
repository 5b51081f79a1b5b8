"""Every entry of --config has its effect, or is refused in words."""

import pytest

from cdplab.errors import CdplabError
from cdplab.workflow.overrides import overridden, read_command_line, read_overrides
from cdplab.workflow.plan import load_plan

FILE = """
splits: {train: 7}
attacks: {otsu: , lda_f3: {method: lda, features: f3}}
sweep: {seed: [1, 2]}
"""


@pytest.fixture
def spec_with(tmp_path):
    (file := tmp_path / "mine.yaml").write_text(FILE)
    return lambda *entries: load_plan([file], *read_overrides(entries)).spec


def test_a_dotted_path_changes_one_setting(spec_with):
    spec = spec_with("splits.test=30", "attacks.lda_f3.features=f1", "areas=[16, 32]")
    assert (spec.splits.train, spec.splits.test, spec.areas) == (7, 30, [16, 32])
    assert (list(spec.attacks), spec.attacks["lda_f3"].features) == (["otsu", "lda_f3"], "f1")
    assert list(spec_with("sweep.templates.symbols=[16]").sweep) == ["seed", "templates.symbols"]


def test_an_empty_mapping_clears_its_place(spec_with):
    assert spec_with("sweep={}").sweep == {}
    assert spec_with("splits={}").splits.train == 200
    assert list(spec_with("attacks={}", "attacks.compact=").attacks) == ["compact"]
    with pytest.raises(CdplabError, match="attacks: at least one entry"):
        spec_with("attacks={}")


@pytest.mark.parametrize("text", ["010", "1.50", "True", "scans #2", "a: b", "x=y", "C:\\new"])
def test_text_stays_as_typed(spec_with, text):
    assert spec_with(f"description={text}").description == text


def test_the_folder_and_the_other_settings_of_data_keep_each_other():
    both = {"data": {"folder": "new", "layout": "own"}}
    assert overridden({"data": {"folder": "old", "layout": "own"}}, {"data": "new"}) == both
    assert overridden({"data": "new"}, {"data.layout": "own"}) == both
    assert overridden(both, {"data": None}) == {"data": None}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("estimates", "Name a stage before --config"),
        ("splits..test=3", "such as seed=3"),
        ("splits.tset=3", "Did you mean 'test'"),
        ("seed.x=3", "seed: expected a whole number"),
        ("splits={test: 3", "--config splits"),
        ("templates={ink_density: 0,5}", "decimal point"),
        ("splits={test: 3, test: 4}", "set twice"),
    ],
)
def test_a_faulty_entry_is_named(spec_with, entry, message):
    with pytest.raises(CdplabError, match=message):
        spec_with(entry)


@pytest.mark.parametrize("text", ["", "\n", "# seed: 1\n", "---\n", "\N{BYTE ORDER MARK}"])
def test_a_file_without_settings_is_refused(tmp_path, text):
    (file := tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(CdplabError, match="holds no settings"):
        load_plan([file], {"seed": 1})


def test_every_use_of_an_option_is_found():
    typed = "fakes -c2 --configfile a -C x=1 y=2 -n --configfile=b --config=z=3 --cores 4"
    given = read_command_line(typed.split())
    assert (given.files, given.changes) == (["a", "b"], [["x=1", "y=2"], ["z=3"]])
    assert given.rest == ["fakes", "-c2", "-n", "--cores", "4"]
