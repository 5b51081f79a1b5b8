"""The public names, as a user meets them."""

import subprocess
import sys

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure
from PIL import Image
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

import cdplab as cdp
from cdplab.attacks import LDA, Otsu
from cdplab.authenticators import Correlation, EnrolledPrint
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.seeds import Seed

CHANNEL = cdp.Channel("indigo5500", "v850-2400")
CODES = cdp.random_codes(8, symbols=24, seed=0)
SCANS = CHANNEL(CODES, seed=1)


def test_importing_it_loads_no_library_and_completion_lists_every_name():
    program = "import sys, cdplab; print(*dir(cdplab)); print(*sys.modules)"
    names, modules = subprocess.check_output(
        [sys.executable, "-c", program], text=True
    ).splitlines()
    assert not {"numpy", "torch", "pydantic"} & set(modules.split())
    assert {"Channel", "random_codes", "attacks", "evaluate", "load_dataset"} <= set(names.split())
    for package in (cdp, cdp.attacks, cdp.authenticators):
        assert all(getattr(package, name).__doc__ for name in dir(package))


def test_a_template_is_the_same_in_every_form():
    pixels = np.where(CODES[0], 0, 255).astype(np.uint8)
    picture = Image.fromarray(pixels)
    forms = [CODES[0], CODES[0] * 1, CODES[0].tolist(), pixels, pixels * np.uint16(257)]
    expected = Correlation().score(CODES, SCANS)[0]
    for form in [*forms, picture, picture.convert("1"), picture.convert("RGB")]:
        np.testing.assert_array_equal(CHANNEL(form, 1), SCANS[0])
        assert Correlation().score(form, SCANS[0]) == expected
    assert Correlation().score([picture], [Image.fromarray(SCANS[0])]).tolist() == [expected]
    assert Otsu().fit(pixels, SCANS[0]).estimate(SCANS[1]).shape == (24, 24)


def test_a_seed_is_one_print_whoever_scans_it():
    def likeness(scans):
        return EnrolledPrint().score(CODES, scans, enrolled=SCANS)

    rescans = [CHANNEL(CODES, 1, scan="again"), CHANNEL.with_scanner("v850-6400")(CODES, 1)]
    assert not np.array_equal(rescans[0], SCANS)
    assert min(likeness(each).min() for each in rescans) > likeness(CHANNEL(CODES, 2)).max()
    np.testing.assert_array_equal(CHANNEL(CODES[:3], np.int64(1)), SCANS[:3])


def test_the_codes_of_a_run_share_its_ink():
    channel, same = CHANNEL.with_printer(run_amount_sd=0.3), CODES[[0] * 12]
    grey = channel(same, 0, runs=np.arange(12) // 4).mean((1, 2)).reshape(3, 4)
    assert grey.mean(1).std() > 3 * grey.std(1).mean()


def test_with_a_seed_for_each_code_and_run_a_print_is_the_same_in_any_stack():
    seeds, runs = list(range(8)), [Seed(9).child(code // 3) for code in range(8)]
    whole = CHANNEL(CODES, seeds, runs=runs)
    np.testing.assert_array_equal(
        CHANNEL(CODES[:3:-1], seeds[:3:-1], runs=runs[:3:-1]), whole[:3:-1]
    )


def test_a_tensor_gives_the_same_scan_with_gradients():
    ink = torch.tensor(CODES[0], dtype=torch.float64, requires_grad=True)
    spread = torch.tensor(CHANNEL.printer.dot_spread_um, dtype=torch.float64, requires_grad=True)
    scan = CHANNEL.with_printer(dot_spread_um=spread)(ink, 1)
    assert np.abs(scan.detach().numpy() - SCANS[0]).max() < 0.51
    scan.mean().backward()
    ends = [
        CHANNEL.with_printer(dot_spread_um=spread.item() + step)(ink.detach(), 1).mean()
        for step in (-0.01, 0.01)
    ]
    assert spread.grad.item() == pytest.approx((ends[1] - ends[0]).item() / 0.02, rel=0.02)
    assert ink.grad.mean() < 0


def test_a_calibrations_folder_stands_for_both_devices(tmp_path):
    for name, preset in {"printer": "phaser6500", "scanner": "v850-2400"}.items():
        (tmp_path / f"{name}.yaml").write_bytes((PRESET_FOLDER / f"{preset}.yaml").read_bytes())
    expected = cdp.Channel("phaser6500", "v850-2400")(CODES, 1, scan="a")
    np.testing.assert_array_equal(cdp.Channel(tmp_path)(CODES, 1, scan="a"), expected)


def test_evaluate_agrees_with_scikit_learn_and_scipy():
    originals, fakes = np.random.default_rng(0).normal([[1], [0]], 1, (2, 200)).round(1)
    labels, scores = np.repeat([1, 0], 200), [*originals, *fakes]
    result = cdp.evaluate(originals, list(fakes), threshold=0.5)
    assert result.auc == pytest.approx(roc_auc_score(labels, scores))
    accepted = binomtest(int((fakes >= 0.5).sum()), 200)
    assert result.p_fa == accepted.statistic
    assert result.intervals["p_fa"] == pytest.approx(accepted.proportion_ci())
    drawn = result.plot_roc(Figure().subplots()).lines[0].get_xydata()
    expected = np.column_stack(roc_curve(labels, scores, drop_intermediate=False)[:2])
    np.testing.assert_allclose(drawn[::-1], expected, atol=1e-12)


def test_a_forger_who_averages_prints_makes_better_fakes():
    own, codes = cdp.random_codes(6, 32, 1), cdp.random_codes(24, 32, 2)
    forgers = {
        f"{n} prints": cdp.Forger(LDA(prints=n), CHANNEL.with_scanner("v850-6400"), CHANNEL)
        for n in (1, 5)
    }
    forgers = {name: each.fit(own, 1) for name, each in forgers.items()}
    one, five = (cdp.bit_error_rates(f.estimate(codes, 2), codes).mean() for f in forgers.values())
    assert five < 0.8 * one
    defences = {"correlation": Correlation(), "enrolled": EnrolledPrint()}
    scores = cdp.play(codes, CHANNEL, forgers, defences, seed=2)
    assert scores["correlation"]["5 prints"].mean() > scores["correlation"]["1 prints"].mean()
    assert scores["enrolled"]["original"].min() > scores["enrolled"]["5 prints"].max()


def test_a_dataset_gives_an_attack_as_many_prints_as_it_averages():
    seen = []

    class Onlooker(cdp.Attack):
        def estimate(self, scans):
            seen.append(scans)
            return CODES

    CHANNEL.dataset(CODES, 1, {"three": (attack := Onlooker(prints=3))})
    np.testing.assert_array_equal(seen[0], cdp.Forger(attack, CHANNEL, CHANNEL).scan(CODES, 1))


def test_a_channel_gives_a_torch_dataset_whose_fakes_are_new_prints():
    class Oracle(cdp.Attack):
        def estimate(self, scans):
            return CODES

    data = CHANNEL.dataset(CODES, 1, {"oracle": Oracle()})
    np.testing.assert_array_equal(data.originals, SCANS)
    assert not np.array_equal(data.fakes["oracle"].scans, SCANS)
    batch = next(iter(torch.utils.data.DataLoader(data.to_torch(), batch_size=4)))
    assert batch["fakes"]["oracle"].shape == batch["original"].shape == (4, 1, 72, 72)


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: cdp.Channel("indigo550", "v850-2400"), "Did you mean 'indigo5500'"),
        (lambda: cdp.Channel("v850-2400", "indigo5500"), "unknown printer"),
        (lambda: cdp.Channel("indigo5500"), "needs a scanner"),
        (lambda: cdp.Channel("no/such/folder"), "printer.yaml"),
        (lambda: CHANNEL.with_printer(jitter=1), "Did you mean 'jitter_um'"),
        (lambda: CHANNEL(CODES, 1.5), "whole number"),
        (lambda: CHANNEL(CODES, None), "whole number"),
        (lambda: CHANNEL(CODES, [1, 2]), "8 codes, and 2 seeds"),
        (lambda: CHANNEL(CODES, range(8), runs="aabbccdd"), "the run of each of 8"),
        (lambda: CHANNEL(CODES, range(8), runs=[0] * 8), "a cdplab.seeds.Seed for each"),
        (lambda: cdp.grey(SCANS.astype(int)), "uint8 or uint16, not int64"),
        (lambda: cdp.symbol_means(SCANS, 5), "don't have 5 px"),
        (lambda: cdp.Forger(LDA, CHANNEL, CHANNEL), r"such as LDA\(\)"),
        (lambda: cdp.play(CODES, CHANNEL, {"otsu": Otsu()}, {}, 1), "for each Forger"),
        (lambda: cdp.play(CODES, CHANNEL, {}, [Correlation()], 1), "for each Authenticator"),
        (lambda: CHANNEL(SCANS, 1), "True or 1 for ink"),
        (lambda: CHANNEL(CODES[:0], 1), "shape"),
        (lambda: CHANNEL("code.png", 1), "not paths"),
        (lambda: CHANNEL(np.zeros((24, 24, 3), np.uint8), 1), "colour"),
        (lambda: CHANNEL(torch.full((8, 8), 255.0), 1), "ink from 0 to 1"),
        (lambda: CHANNEL(np.eye(2000, dtype=bool), 1), "at most 1024"),
        (lambda: cdp.random_codes(0), "count"),
        (lambda: cdp.random_codes(5, symbols=4), "symbols: 4 is out of range"),
        (lambda: Correlation().score(CODES[:3], SCANS), "3 templates, and 8 scans"),
        (lambda: Correlation().score(CODES, SCANS / 255), "uint8 or uint16"),
        (lambda: Correlation().score(CODES, SCANS[:, 1:]), "whole multiple"),
        (lambda: Correlation().score(SCANS, CODES), "Templates"),
        (lambda: cdp.evaluate(SCANS, SCANS), "a score for each"),
        (lambda: cdp.evaluate([1, np.nan], [0]), "NaN"),
    ],
)
def test_a_mistake_is_named(attempt, message):
    with pytest.raises(cdp.CdplabError, match=message):
        attempt()
