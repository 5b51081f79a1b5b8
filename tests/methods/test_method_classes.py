"""What a class of the user's own inherits: settings, checked calls, and saving."""

import shutil
from functools import cached_property
from pathlib import Path

import numpy as np
import pytest
import torch
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.preprocessing import FunctionTransformer

import cdplab as cdp
from cdplab.attacks import LDA, Compact, Otsu
from cdplab.authenticators import Codebook, Correlation, EnrolledPrint, NeymanPearson, ResNet18
from cdplab.storage.models import write_model

CHANNEL = cdp.Channel("indigo5500", "v850-2400")
CODES = cdp.random_codes(16, 16)
SCANS, FAKES = CHANNEL(CODES, 1), CHANNEL(~CODES, 2)


class Keeper(cdp.Authenticator):
    """Keeps whatever it is handed."""

    def fit(self, templates, scans, kept=None):
        self.kept = kept


def test_what_fit_assigns_comes_back_from_the_file_as_it_was(tmp_path):
    kept = {
        "numbers": [1, 2.5, True, None, "text", (np.float32(0.1), np.int64(3))],
        3: np.arange(6, dtype=np.uint16).reshape(2, 3).T,
        "odd": [float("nan"), np.array([np.inf]), torch.tensor([0.1, 3e38], dtype=torch.bfloat16)],
        "weights": dict(torch.nn.Linear(2, 1).state_dict()),
    }
    Keeper().fit(CODES, SCANS, kept=kept).save(tmp_path / "model")
    loaded = Keeper.load(tmp_path / "model")
    assert repr(loaded.kept) == repr(kept)
    assert loaded.px_per_symbol == 3


def test_so_does_a_scikit_learn_estimator(tmp_path):
    points = np.random.default_rng(0).random((40, 2))
    search = GridSearchCV(RandomForestClassifier(3, random_state=0), {"max_depth": [1, 2]}, cv=2)
    forest = search.fit(points[:20], points[:20, 0] > 0.5)
    Keeper().fit(CODES, SCANS, kept=forest).save(tmp_path / "model")
    loaded = Keeper.load(tmp_path / "model").kept
    np.testing.assert_array_equal(loaded.predict_proba(points), forest.predict_proba(points))


class Linear(cdp.Authenticator):
    inputs: int = 2

    def model_post_init(self, _):
        self.model = torch.nn.Linear(self.inputs, 1)

    def fit(self, templates, scans):
        torch.nn.init.constant_(self.model.weight, 7)


def test_a_module_that_the_constructor_makes_gets_its_weights_back(tmp_path):
    Linear(inputs=3).fit(CODES, SCANS).save(tmp_path / "model")
    assert Linear.load(tmp_path / "model").model.weight.tolist() == [[7, 7, 7]]


class Hoarder(cdp.Authenticator):
    """Learns in every place but a plain attribute."""

    _seen: list = []  # noqa: RUF012 - pydantic copies it
    _mean = staticmethod(np.mean)

    def model_post_init(self, _):
        self.layers = torch.nn.Sequential(torch.nn.Linear(1, 9), torch.nn.Dropout())

    @cached_property
    def head(self):
        return torch.nn.Linear(9, self.px_per_symbol).double()

    def fit(self, templates, scans):
        self._seen.append(len(scans))
        self._name, self._fitted = 2, 3
        self.layers.double().eval().gain = 5
        for weights in (self.layers[0].weight, self.head.weight):
            torch.nn.init.constant_(weights, 0.1)

    def score(self, templates, scans):
        inputs = torch.tensor(scans[:, 0, :1], dtype=torch.float64) * self.layers.gain
        return self.head(self.layers(inputs))[:, 0] + sum(self._seen) + self._name * self._fitted


def test_nothing_that_fit_changed_is_lost_in_a_file_or_a_copy(tmp_path):
    (fitted := Hoarder().fit(CODES, SCANS)).save(tmp_path / "model")
    for other in (Hoarder.load(tmp_path / "model"), fitted.using(), fitted.with_settings(seed=1)):
        np.testing.assert_array_equal(other.score(CODES, SCANS), fitted.score(CODES, SCANS))


def test_a_module_that_fit_rebuilds_is_refused(tmp_path):
    for other in (torch.nn.Linear(3, 1), torch.nn.Sequential(torch.nn.Linear(2, 1))):
        (fitted := Linear().fit(CODES, SCANS)).model = other
        with pytest.raises(cdp.CdplabError, match="no longer has the layers"):
            fitted.save(tmp_path / "model")


def test_what_the_constructor_makes_of_a_setting_follows_that_setting():
    class Scaled(cdp.Authenticator):
        gain: float = 1

        def model_post_init(self, _):
            self.gains, self.seen = np.full(2, self.gain), []

        def fit(self, templates, scans):
            self.seen.append(len(scans))

    changed = Scaled().fit(CODES, SCANS).with_settings(gain=3)
    assert (changed.gains.tolist(), changed.seen) == ([3, 3], [16])
    assert Linear().with_settings(inputs=5).model.in_features == 5


def test_fitting_a_copy_leaves_the_original_alone():
    untrained = Linear()
    assert untrained.using(device="cpu").fit(CODES, SCANS).model.weight.min() == 7
    assert untrained.model.weight.max() < 1


@pytest.mark.parametrize(
    ("kept", "advice"),
    [
        (len, "as arrays"),
        (np.ma.masked_less([1, 2], 2), "as arrays"),
        ([torch.nn.Linear(1, 1)], "state_dict"),
        (FunctionTransformer(shutil.which), "can't name code"),
    ],
)
def test_what_needs_pickling_is_refused(kept, advice, tmp_path):
    with pytest.raises(cdp.CdplabError, match=f"self.kept holds .*{advice}"):
        Keeper().fit(CODES, SCANS, kept=kept).save(tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_a_file_is_loaded_by_its_own_class_and_never_names_code_to_run(tmp_path):
    LDA(features="f1").fit(CODES, SCANS).save(tmp_path / "lda")
    assert cdp.Attack.load(tmp_path / "lda").features == "f1"
    with pytest.raises(cdp.CdplabError, match="holds the method lda"):
        Compact.load(tmp_path / "lda")
    (tmp_path / "mine.py").write_text("raise SystemExit('it ran')")
    spec = {"method": f"{tmp_path}/mine.py:Mine"}
    write_model(tmp_path / "mine", Keeper().learnt, {"arguments": {"spec": spec}})
    with pytest.raises(cdp.CdplabError, match="so Attack can't load it"):
        cdp.Attack.load(tmp_path / "mine")


def test_a_model_that_release_0_3_trained_loads_as_its_method():
    """The smoke experiment wrote it, from scans of 8 px per symbol."""
    attack = LDA.load(Path(__file__).parents[1] / "formats/v1/lda.safetensors")
    scans = cdp.Channel("indigo5500", "v850-6400")(CODES, 1)
    estimates = attack.using(px_per_symbol=8).estimate(scans)
    assert cdp.bit_error_rates(estimates, CODES).mean() < 0.19


def test_a_method_is_given_what_it_names_and_no_more():
    given = {}

    class Asker(cdp.Authenticator):
        def fit(self, templates, scans, fakes, validation):
            given.update(codes=len(templates), fakes=fakes, validation=validation)

    class Heir(Asker):
        def fit(self, templates, scans, **others):
            super().fit(templates, scans, **others)

    assert [kind.needs("fakes") for kind in (Asker, Heir, Keeper)] == [True, True, False]
    assert Heir().fit(CODES, SCANS, FAKES).learns()
    [(templates, fakes)], (held_back, _, [(_, held_fakes)]) = given["fakes"], given["validation"]
    assert given["codes"] == 14
    np.testing.assert_equal((templates, fakes), (CODES[:14], FAKES[:14]))
    np.testing.assert_equal((held_back, held_fakes), (CODES[14:], FAKES[14:]))
    assert not Correlation().fit(CODES, SCANS, FAKES).learns()


def test_each_function_has_its_own_parameters_whatever_its_heir_asks_for():
    class Parent(cdp.Authenticator):
        def fit(self, templates, scans, validation):
            self.counts = len(templates), len(validation[0])

    class Heir(Parent):
        def fit(self, templates, scans, fakes):
            super().fit(templates, scans)

    assert Parent().fit(CODES, SCANS, (CODES[:3], SCANS[:3])).counts == (16, 3)
    assert Heir().fit(CODES, SCANS, FAKES).counts == (14, 2)


def test_jobs_get_the_score_of_a_subclass_and_not_its_parents():
    class Opposite(ResNet18):
        def score(self, templates, scans):
            return -super().score(templates, scans)

    fitted = Opposite(width=2, epochs=1, steps_per_epoch=1).fit(CODES, SCANS, FAKES)
    scores, _ = fitted.score_with_features(CODES, SCANS)
    np.testing.assert_array_equal(scores, fitted.score(CODES, SCANS))


def test_every_function_that_a_job_calls_knows_the_size_of_a_symbol():
    class Plain(cdp.Authenticator):
        def suspect_map(self, templates, scans):
            return cdp.symbol_means(scans, self.px_per_symbol)

        def score_with_features(self, templates, scans, enrolled=None):
            return torch.full([len(scans)], self.px_per_symbol, dtype=torch.bfloat16), None

    assert Plain().suspect_map(CODES[0], SCANS[0]).shape == (16, 16)
    assert Plain().score_with_features(CODES, SCANS)[0].tolist() == [3] * 16
    assert not Plain.needs("enrolled")


def test_a_method_that_changes_its_arguments_spoils_nothing_for_others():
    class Vandal(cdp.Authenticator):
        def score(self, templates, scans, enrolled):
            templates[:], scans[:], enrolled[:] = False, 0, 0
            return np.zeros(len(scans))

    defences = {"enrolled": EnrolledPrint()}
    alone = cdp.play(CODES, CHANNEL, {}, defences, 1)
    after = cdp.play(CODES.copy(), CHANNEL, {}, {"vandal": Vandal(), **defences}, 1)
    np.testing.assert_equal(after["enrolled"], alone["enrolled"])


def test_its_device_is_one_that_torch_takes():
    assert Keeper().using(device=torch.device("cpu")).device == torch.device("cpu")
    assert torch.zeros(1, device=Keeper().device).sum() == 0
    assert Keeper().generator(np.int64(1)).random() == Keeper().generator(1).random()


def test_the_seed_decides_what_a_network_learns():
    brief = {"width": 4, "epochs": 1, "steps_per_epoch": 2}
    first, again, other = (
        Compact(seed=seed, **brief).fit(CODES, SCANS).learnt.arrays["head.weight"]
        for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_other_settings_keep_what_was_learnt_and_leave_the_original_alone():
    codebook = Codebook().fit(CODES, SCANS)
    masked = codebook.with_settings(score="masked")
    expected = Codebook(score="masked").fit(CODES, SCANS).score(CODES, FAKES)
    np.testing.assert_array_equal(masked.score(CODES, FAKES), expected)
    assert not np.array_equal(codebook.score(CODES, FAKES), expected)


def test_a_second_fit_starts_afresh():
    class Adding(Linear):
        step = 2

        def model_post_init(self, _):
            self.total = np.zeros(1)

        def fit(self, templates, scans):
            self.total += self.step

    assert Adding().fit(CODES, SCANS).fit(CODES, SCANS).total.tolist() == [2]


def test_scans_that_may_be_from_another_scanner_are_refused_until_the_caller_says(tmp_path):
    LDA().fit(CODES, SCANS).save(tmp_path / "lda")
    attack, twice = LDA.load(tmp_path / "lda"), np.tile(SCANS, (1, 2, 2))
    with pytest.raises(cdp.CdplabError, match="16 by 16 symbols at 6"):
        attack.estimate(twice)
    assert attack.using(px_per_symbol=3).estimate(twice).shape == (16, 32, 32)
    assert attack.estimate(twice[:, :60, :60]).shape == (16, 20, 20)


def test_a_data_sets_fakes_are_taken_as_they_are_and_no_probes_give_no_scores():
    data = cdp.Dataset(CODES, SCANS, {"negative": FAKES})
    ours, plain = (NeymanPearson().fit(CODES, SCANS, fakes) for fakes in (data.fakes, FAKES))
    np.testing.assert_array_equal(ours.score(CODES, SCANS), plain.score(CODES, SCANS))
    assert ours.score(CODES[:0], SCANS[:0]).shape == (0,)


class PerPixel(cdp.Attack):
    def estimate(self, scans):
        return scans < 128


def define(body):
    exec(f"class Mine(cdp.Authenticator):\n  {body}", scope := {"cdp": cdp, "np": np})
    return scope["Mine"]()


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: LDA(feature="f1"), "LDA: feature: .*Did you mean 'features'"),
        (lambda: Otsu(training_codes=3), "unknown setting 'training_codes'"),
        (lambda: Codebook(score="mask"), "Did you mean 'masked'"),
        (lambda: Otsu().using("cpu"), "takes keywords"),
        (lambda: Otsu().using(px_per_symbol=2.5), "whole number"),
        (lambda: Otsu().using(device="gpu").device, "device is auto, cpu"),
        (lambda: Correlation().score(SCANS), "takes self, templates, scans"),
        (lambda: Compact().fit(CODES, SCANS, validation=SCANS), "validation is a pair"),
        (lambda: ResNet18().fit(CODES, SCANS, FAKES, SCANS), "validation is .templates"),
        (lambda: NeymanPearson().fit(CODES, SCANS, (FAKES,) * 3), "kinds in a list"),
        (lambda: setattr(Keeper(), "learnt", SCANS), "self.learnt is one of cdplab's own"),
        (
            lambda: define("a: list = []\n  def fit(self, t, s): self.a.append(1)").fit(
                CODES, SCANS
            ),
            "a is a setting",
        ),
        (lambda: LDA().estimate(SCANS), "Call fit first"),
        (lambda: Otsu().estimate(SCANS), r"using\(px_per_symbol"),
        (lambda: Otsu().fit(CODES, SCANS).estimate(SCANS[..., 1:]), "don't have 3 px"),
        (lambda: NeymanPearson().fit(CODES, SCANS), "learns from fakes"),
        (lambda: EnrolledPrint().score(CODES, SCANS), "needs enrolled"),
        (lambda: Codebook().fit(CODES, SCANS).score(CODES, SCANS[:, ::3, ::3]), "fitted to .* 3"),
        (lambda: define("def score(self, scans): ..."), "takes self, templates, scans"),
        (lambda: define("def fit(self, templates, scans, labels): ..."), "give it labels"),
        (lambda: define("def __init__(self, power=1): ..."), "needs no __init__"),
        (lambda: define("def _new(self): ..."), "Mine._new hides"),
        (lambda: setattr(Keeper(), "generator", 1), "self.generator is one of cdplab's own"),
        (lambda: define("def score(self, scans, templates): ..."), "self, templates, scans"),
        (lambda: LDA.fit(CODES, SCANS), r"LDA\(\).fit"),
        (lambda: PerPixel().fit(CODES, SCANS).estimate(SCANS), r"of shape \(16, 16, 16\)"),
        (lambda: define("mean: np.ndarray | None = None"), "annotated attribute is a setting"),
        (
            lambda: define("a: int = 0\n  def fit(self, t, s): self.a = 1").fit(CODES, SCANS),
            "a is a setting",
        ),
        (
            lambda: define("def score(self, t, s): return 1.0").score(CODES, SCANS),
            "a number for each of the 16 probes",
        ),
        (
            lambda: define("def score(self, t, s): return [np.nan] * 16").score(CODES, SCANS),
            "isn't finite",
        ),
    ],
)
def test_a_mistake_is_named(attempt, message):
    with pytest.raises(cdp.CdplabError, match=message):
        attempt()
