"""The benchmarks compare like with like. How fast either side is, only they say."""

import math

import pytest

import same_work
import scipy_baseline
from cdplab.attacks import Compact
from cdplab.seeds import Seed
from cdplab.storage.models import Model
from races import FIRST_STEPS, Race
from support import printed_pairs


def test_the_baselines_compute_what_cdplab_does():
    """Each refuses to give a row otherwise."""
    assert list(same_work.channel_ratio(Seed(1), 2, 32))
    assert list(same_work.lda_ratios(Seed(1), 32, "v850-2400"))


def test_a_baseline_that_computes_something_else_is_refused(monkeypatch):
    monkeypatch.setattr(scipy_baseline, "_blur", lambda image, sigma: image)
    with pytest.raises(AssertionError, match="the channels differ"):
        list(same_work.channel_ratio(Seed(1), 1, 32))


def race_to(steps, fit, limit_s=math.inf):
    """Its figure is the number of steps that a model was trained for."""
    return Race(fit, lambda m: m.learnt.history[-1]["step"], lambda n: n >= steps, Seed(0), limit_s)


def test_a_published_recipe_is_timed_until_the_goal_or_marked_as_stopped():
    pairs, spec = printed_pairs("attacker", 8), Compact(width=4, steps_per_epoch=2)

    def fit(spec, runtime):
        return spec.using(runtime).fit(*pairs.arrays)

    for race, steps, stopped in ((race_to(5, fit), 6, False), (race_to(5, fit, 0), 2, True)):
        published = race.published(spec)
        assert published[1] == steps
        assert race.ratio("", "{} {}", published, (1, 1)).at_least == stopped


def test_our_recipe_is_lengthened_until_the_goal_and_gets_no_ratio_short_of_it():
    def fit(spec, runtime):
        return spec.restored(Model(history=[{"step": spec.steps_per_epoch}]))

    assert race_to(3 * FIRST_STEPS, fit).ours(Compact())[1] == 4 * FIRST_STEPS
    race = race_to(3 * FIRST_STEPS, fit, limit_s=0)
    assert race.ratio("", "{} {}", (9, 0), race.ours(Compact())).times == 0
