"""Every built-in method keeps the contract that outsiders test theirs with, which can be broken."""

from typing import ClassVar

import numpy as np
import pytest

import cdplab as cdp
from cdplab.attacks import LDA, Copier, Otsu
from cdplab.authenticators import Codebook, SyntheticReference
from cdplab.testing import check_attack, check_authenticator

BRIEF = {"width": 8, "epochs": 3, "steps_per_epoch": 40, "learning_rate": 0.01}
BRIEF_ATTACK = BRIEF | {"epochs": 2, "steps_per_epoch": 30, "batch_size": 4, "patch_px": 64}


def built_in(package, settings):
    kinds = [getattr(package, name) for name in dir(package)]
    return [kind(**{k: v for k, v in settings.items() if k in kind.settings()}) for kind in kinds]


ATTACKS = [
    *(each for each in built_in(cdp.attacks, BRIEF_ATTACK) if not isinstance(each, cdp.Reprint)),
    *(Otsu(enhance=enhance) for enhance in ("equalise", "sharpen")),
    Copier(halftone="error_diffusion"),
    *(LDA(features=features) for features in ("f1", "f2", "f4", "f5")),
    *(LDA(classifier=classifier) for classifier in ("qda", "svm", "naive_bayes")),
]
AUTHENTICATORS = [
    *built_in(cdp.authenticators, BRIEF),
    Codebook(score="masked"),
    SyntheticReference(comparison="correlation", **BRIEF),
]


@pytest.mark.parametrize("attack", ATTACKS, ids=repr)
def test_attack(attack):
    assert check_attack(attack) < 0.36


@pytest.mark.parametrize("authenticator", AUTHENTICATORS, ids=repr)
def test_authenticator(authenticator):
    assert (check_authenticator(authenticator) > 0.95) == authenticator.reads_template


class Contrast(cdp.Authenticator):
    def score(self, templates, scans):
        means = cdp.symbol_means(scans, self.px_per_symbol)
        return means.mean((1, 2), where=~templates) - means.mean((1, 2), where=templates)


class Backwards(Contrast):
    def score(self, templates, scans):
        return -super().score(templates, scans)


class Standardised(Contrast):
    def score(self, templates, scans):
        scores = super().score(templates, scans)
        return scores - scores.mean()


class Unseeded(Contrast):
    def fit(self, templates, scans):
        self.offset = np.random.default_rng().random()

    def score(self, templates, scans):
        return super().score(templates, scans) + self.offset


class Shared(Contrast):
    usual: ClassVar = {}

    def fit(self, templates, scans):
        self.usual["contrast"] = super().score(templates, scans).mean()

    def score(self, templates, scans):
        return super().score(templates, scans) - self.usual["contrast"]


class EightBitsOnly(cdp.Attack):
    def estimate(self, scans):
        k = self.px_per_symbol
        return scans[:, k // 2 :: k, k // 2 :: k] < 100


class White(cdp.Attack):
    def estimate(self, scans):
        return cdp.symbol_means(scans, self.px_per_symbol) > 0.4


@pytest.mark.parametrize(
    ("check", "method", "rule"),
    [
        (check_authenticator, Backwards(), "score higher"),
        (check_authenticator, Standardised(), "others in its stack"),
        (check_authenticator, Unseeded(), "same seed"),
        (check_authenticator, Shared(), "fitting another"),
        (check_attack, EightBitsOnly(), "16-bit"),
        (check_attack, White(), "beat guessing"),
    ],
)
def test_a_broken_rule_is_named(check, method, rule):
    with pytest.raises(AssertionError, match=rule):
        check(method)
