"""The right verdicts on real scans, from a model that has seen one block of them."""

import shutil

import pytest

import captures
import ordeals
from cdplab import enroll
from cdplab.channel.simulate import one_thread
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.data.image_files import read_scan, read_template, write_scan
from cdplab.verification.settings import Settings

HARD = captures.SHARED / "hard-captures"
MARKED = range(0, 40, 10)

pytestmark = pytest.mark.skipif(not HARD.exists(), reason="shared/data is absent")


@pytest.fixture(scope="module")
def enrolment(tmp_path_factory):
    """Of 40 scans, one in ten with a pen line. Also the reasons for leaving any out."""
    folder, left_out = tmp_path_factory.mktemp("real"), {}
    ordeals.write_real(folder, range(101, 141), 100)
    for place in MARKED:
        path = folder / f"originals/{place}.png"
        write_scan(path, captures.damaged(read_scan(path), "pen", place))
    effort = ordeals.BRIEF.model_copy(update={"detector_steps": 800, "finder_steps": 500})
    shutil.copy(PRESET_FOLDER / "phaser6500.yaml", folder / "printer.yaml")
    shutil.copy(PRESET_FOLDER / "v850-2400.yaml", folder / "scanner.yaml")
    settings = Settings(calibration=folder, effort=effort)
    with one_thread():
        model = enroll(folder, settings, lambda p, why: left_out.update({p: why}))
    return model, {int(path.stem): why for path, why in left_out.items()}


def test_marked_originals_are_named(enrolment):
    _, left_out = enrolment
    assert sorted(left_out) == list(MARKED)
    assert all("pen line" in why for why in left_out.values())


def test_other_sheets_are_genuine_and_two_percent_of_wrong_symbols_are_not(enrolment):
    model, _ = enrolment
    pairs = [captures.real_scan(number) for number in range(201, 401, 6)]
    assert sum(model.verify(*pair).verdict != "genuine" for pair in pairs) <= 1
    assert {model.verify(ordeals.wrong(t, 0.02), scan).verdict for t, scan in pairs} == {"fake"}


def test_wrong_symbols_of_the_faintest_kind_are_not_genuine(enrolment):
    pairs = [captures.real_scan(number) for number in range(201, 401, 20)]
    verdicts = [enrolment[0].verify(ordeals.holes_added(t, 0.03), x).verdict for t, x in pairs]
    assert verdicts.count("genuine") == 0


@pytest.mark.parametrize("name", ["shake", "dust"])
def test_a_shaken_or_dusty_original_is_no_fake(enrolment, name):
    for number in range(201, 401, 20):
        template, scan = captures.real_scan(number)
        assert (
            enrolment[0].verify(template, ordeals.DAMAGES[name](scan, 4, number)).verdict != "fake"
        )


@pytest.mark.parametrize(
    ("name", "verdicts", "cause"),
    [
        ("clean", {"genuine"}, ""),
        ("scratch", {"genuine"}, ""),
        ("on-paper", {"genuine"}, ""),
        ("pen", {"genuine", "too_poor"}, "pen line"),
        ("glare", {"genuine", "too_poor"}, "glare"),
        ("sharpened", {"genuine", "too_poor"}, "sharpened"),
        ("out-of-focus", {"too_poor"}, "out of focus"),
        ("odd-columns-shifted", {"too_poor"}, "every other column"),
        ("negative", {"too_poor"}, "negative"),
    ],
)
def test_hard_captures(enrolment, name, verdicts, cause):
    model, _ = enrolment
    template = read_template(HARD / f"{'on-paper-' * (name == 'on-paper')}template.png", 400)
    result = model.verify(template, HARD / f"{name}.png")
    assert result.verdict in verdicts
    assert result.verdict == "genuine" or cause in result.reason
    assert model.verify(ordeals.wrong(template, 0.02), HARD / f"{name}.png").verdict != "genuine"


def test_covered_fakes_are_not_genuine(enrolment):
    template, scan = captures.real_scan(333)
    for name, image in ordeals.cover_ups(template, scan, 0.02):
        assert enrolment[0].verify(ordeals.wrong(template, 0.02), image).verdict != "genuine", name
