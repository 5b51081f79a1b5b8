"""What a model says of originals, fakes and captures that show too little."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.stats import binomtest

import ordeals
from cdplab.attacks import Copier
from cdplab.errors import CdplabError
from cdplab.images import enlarge
from cdplab.seeds import Seed
from cdplab.verification import augmentation
from cdplab.verification.captures import Flaw, Gate, align
from cdplab.verification.summary import summary


def verdicts(verifier, *columns):
    return [str(verifier.verify(*row).verdict) for row in zip(*columns, strict=False)]


def turned(image, degrees):
    page = np.pad(image, 40, constant_values=255)
    turn = cv2.getRotationMatrix2D((len(page) / 2, len(page) / 2), degrees, 1)
    return cv2.warpAffine(page, turn, page.shape, borderValue=255)


def blurred(image, sd):
    return cv2.GaussianBlur(image, (0, 0), sd)


def noisy(image, sd):
    return (image + np.random.default_rng(0).normal(0, sd, image.shape)).clip(0, 255).astype("u1")


def digital(template):
    return enlarge(~template, 3) * np.uint8(255)


@pytest.mark.parametrize("pose", ["aligned", "turned"])
def test_fresh_originals_are_missed_no_more_than_stated(verifier, fresh, pose):
    templates, scans = fresh
    if pose == "turned":
        scans = [turned(scan, 17 * number + 5) for number, scan in enumerate(scans[:24])]
    missed = len(scans) - verdicts(verifier, templates, scans).count("genuine")
    assert verifier.record.miss_rate == 0.05
    assert binomtest(missed, len(scans), 0.05, "greater").pvalue > 0.01


def test_wrong_symbols_are_found(verifier, shop, fresh):
    assert set(verdicts(verifier, fresh[0], shop.fakes(fresh[0][:8], wrong=0.05))) == {"fake"}


@pytest.mark.parametrize("halftone", ["threshold", "error_diffusion"])
def test_photocopies_are_fakes_even_if_cropped_off_centre(verifier, shop, fresh, halftone):
    stolen = shop.scan(fresh[0][:5], "fresh", "v850-6400")
    dots = Copier(halftone=halftone).using(px_per_symbol=8).estimate(stolen)
    said = verdicts(verifier, fresh[0], shop.scan(dots, "copy"))
    # A briefly trained model may take a copier's blots for damage.
    assert "genuine" not in said
    assert said.count("fake") >= 4


SPOILT = {
    "blank": ("too_poor", lambda template, scan: np.full_like(scan, 200)),
    "noise": ("too_poor", lambda template, scan: noisy(np.full_like(scan, 128), 50)),
    "blurred": ("too_poor", lambda template, scan: blurred(scan, 2)),
    "noisy": ("too_poor", lambda template, scan: noisy(scan, 70)),
    "blurred, noisy": ("too_poor", lambda template, scan: noisy(blurred(scan, 2.5), 4)),
    "coarse": ("too_poor", lambda template, scan: cv2.resize(scan, (72, 72), interpolation=3)),
    "half": ("too_poor", lambda template, scan: scan[:, :72]),
    "tiny": ("too_poor", lambda template, scan: scan[::8, ::8]),
    "negative": ("too_poor", lambda template, scan: ~scan),
    "digital": ("fake", lambda template, scan: digital(template)),
    "digital, blurred": ("fake", lambda template, scan: blurred(digital(template), 1)),
    "digital, turned": ("fake", lambda template, scan: turned(digital(template), 30)),
}


@pytest.mark.parametrize("name", SPOILT)
def test_what_is_no_good_capture_never_passes_whatever_its_score(verifier, fresh, name):
    credulous = replace(verifier, record=verifier.record.model_copy(update={"threshold": -1e9}))
    expected, spoil = SPOILT[name]
    assert credulous.verify(fresh[0][0], spoil(fresh[0][0], fresh[1][0])).verdict == expected


def test_a_blur_of_a_whole_symbol_is_noticed_at_one_pixel_per_symbol(shop, fresh):
    templates = fresh[0][:30]
    scans = shop.scan(templates, "fresh", "phone")
    enrolled = [align(*pair, 1) for pair in zip(templates[:20], scans, strict=False)]
    gate = Gate.learn([enrolled, augmentation.turned(enrolled, Seed(0))])
    for template, scan in zip(templates[20:], scans[20:], strict=True):
        assert gate.flaw(align(template, scan, 1)) is None
        aligned = align(template, scan, 1)
        assert gate.flaw(replace(aligned, pixels=blurred(aligned.pixels, 1))) is Flaw.BLURRED


def test_a_blank_is_no_other_code_whatever_the_gate_allows(verifier, fresh):
    doubts, anything = verifier.record.doubts, (-99.0, 99.0)
    usual = doubts.usual.model_copy(
        update=dict.fromkeys(("sharpness", "detail", "noise"), anything)
    )
    record = verifier.record.model_copy(
        update={"doubts": doubts.model_copy(update={"usual": usual})}
    )
    blank = np.full_like(fresh[1][0], 230)
    assert replace(verifier, record=record).verify(fresh[0][0], blank).verdict == "too_poor"


def test_another_code_is_a_fake(verifier, fresh):
    result = verifier.verify(fresh[0][0], fresh[1][1])
    assert (result.verdict, result.score) == ("fake", None)


def test_exposure_light_and_bit_depth_hardly_move_the_score(verifier, fresh):
    template, scan = fresh[0][0], fresh[1][0]
    dim = ((scan * 0.5 + 20) * np.linspace(1, 0.8, len(scan)) * 257).astype(np.uint16)
    usual = verifier.verify(template, scan).score
    assert verifier.verify(template, dim).score == pytest.approx(usual, abs=0.002)


def test_the_enrolled_scan_stops_a_perfect_fake(verifier, shop, fresh):
    templates, enrolled = fresh[0][:5], fresh[1]
    same = shop.scan(templates, "fresh", name="later")
    perfect = shop.scan(templates, "second print")
    assert verdicts(verifier, templates, same, enrolled) == verdicts(verifier, templates, same)
    assert "genuine" in verdicts(verifier, templates, perfect)
    assert set(verdicts(verifier, templates, perfect, enrolled)) == {"fake"}


@pytest.mark.parametrize("finer", [2, 4])
def test_the_enrolled_scan_stops_a_copy_of_the_prints_picture(verifier, shop, fresh, finer):
    templates, enrolled = fresh[0][:3], fresh[1]
    stolen = shop.scan(templates, "fresh", "v850-6400")
    copies = ordeals.imitations(stolen, 48, finer, "indigo5500", "v850-2400")
    results = [verifier.verify(*row) for row in zip(templates, copies, enrolled, strict=False)]
    assert all(0.5 < result.enrolled_score < result.enrolled_threshold for result in results)
    assert "genuine" not in {result.verdict for result in results}


def test_a_better_press_makes_up_for_no_wrong_symbols(verifier, fresh):
    guesses = np.array([ordeals.wrong(template, 0.05) for template in fresh[0][:4]])
    press = ordeals.finer_press("indigo7600", 2)
    copies = ordeals.reprinted(guesses, press, "indigo5500", "v850-2400", 48)
    assert set(verdicts(verifier, fresh[0], copies)) == {"fake"}


def test_an_enrolled_scan_never_rescues_a_fake(verifier, shop, fresh):
    [fake] = shop.fakes(fresh[0][:1])
    result = verifier.verify(fresh[0][0], fake, enrolled=noisy(fake, 2))
    assert (result.verdict, result.enrolled_score > 0.9) == ("fake", True)


def test_a_poor_enrolled_scan_makes_no_fake_of_an_original(verifier, shop, fresh):
    templates, scans = fresh[0][:3], fresh[1][:3]
    enrolled = [noisy(each, 120) for each in shop.scan(templates, "fresh", name="later")]
    alone = verdicts(verifier, templates, scans)
    expected = ["too_poor" if verdict == "genuine" else verdict for verdict in alone]
    assert "genuine" in alone
    assert verdicts(verifier, templates, scans, enrolled) == expected


def test_an_enrolled_scan_must_be_another_image_of_the_same_code(verifier, fresh):
    template, scan = fresh[0][0], fresh[1][0]
    with pytest.raises(CdplabError, match="the very image"):
        verifier.verify(template, scan, scan.copy())
    with pytest.raises(CdplabError, match="can't serve as the enrolled scan"):
        verifier.verify(template, scan, fresh[1][1])


def test_a_template_of_another_size_is_refused(verifier, fresh):
    with pytest.raises(CdplabError, match=r"32 by 48 symbols.*48 by 48 only"):
        verifier.verify(fresh[0][0][:, :32], fresh[1][0][:, :96])


def test_a_template_may_be_an_image_and_other_arrays_are_explained(verifier, fresh):
    template, scan = fresh[0][0], fresh[1][0]
    as_images = Image.fromarray(~template * np.uint8(255)), Image.fromarray(scan)
    assert verifier.verify(*as_images) == verifier.verify(template, scan)
    for arguments, message in [
        ((scan, template), "Templates are True or 1 for ink"),
        ((template, scan / 255), "uint8 or uint16"),
        ((template, fresh[1][:2]), "2-D"),
    ]:
        with pytest.raises(CdplabError, match=message):
            verifier.verify(*arguments)


def test_the_map_points_at_the_wrong_symbols(verifier, shop, fresh):
    template = fresh[0][0]
    wrong = np.random.default_rng(0).random(template.shape) < 0.04
    [scan] = shop.scan((template ^ wrong)[None], "mapped")
    suspicion = verifier.suspect_map(verifier.examine(template, scan).capture)
    assert suspicion[wrong].mean() > 10 * suspicion[~wrong].mean()


def test_the_summary_has_every_kind_of_fake_beside_correlation(verifier):
    findings, text = verifier.record.findings, "\n".join(summary(verifier.record))
    totals = {trial.kind: trial.passed["correlation"].total for trial in findings.trials}
    assert totals == {
        "photocopy": 6,
        "estimated reprint": 8,
        "reprint on a better press": 6,
        "imitation of the print": 4,
        "copy_shop": 6,
    }
    assert findings.trials[-1].passed[verifier.record.method].count == 0
    assert findings.pretrained
    for words in ("real copy_shop", "one print run", "helped to set", "from 6 second scans"):
        assert words in text
