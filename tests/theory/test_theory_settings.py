"""The shipped settings load, and bad ones are refused by name."""

from pathlib import Path

import pytest

from cdplab.config.devices import MemorylessSpec
from cdplab.config.preset_files import PRESET_FOLDER
from cdplab.config.spec import validate
from cdplab.config.yaml_files import read_settings
from cdplab.errors import CdplabError
from cdplab.studies.theory.settings import TheorySpec

CHANNEL = {"family": "lognormal", "sigma": 42}


def game(**settings):
    return {"games": {"a": {"family": "lognormal", **settings}}}


def test_the_shipped_experiment_plays_both_families():
    settings = read_settings(Path(__file__).parents[2] / "experiments" / "theory.yaml")
    games = validate(TheorySpec, settings["theory"]).games.values()
    assert {each.family for each in games} == {"lognormal", "generalised_gaussian"}


@pytest.mark.parametrize("name", ["gaussian", "lognormal"])
def test_presets_load(name):
    settings = read_settings(PRESET_FOLDER / f"memoryless-{name}.yaml")
    del settings["format_version"]
    assert validate(MemorylessSpec, settings).family.endswith(name)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"sigma": 0}, "sigma: 0 is out of range"),
        ({"sigma": float("nan")}, "sigma"),
        ({"paper_level": 256}, "paper_level: 256 is out of range"),
        ({"ink_level": 150}, "darker"),
        ({"ink_level": 0}, "ink_level of at least 1"),
        ({"shape": 6}, "generalised_gaussian family only"),
        ({"family": "cauchy"}, "family"),
        ({"sigme": 3}, "Did you mean 'sigma'"),
    ],
)
def test_bad_channels_are_refused(change, message):
    with pytest.raises(CdplabError, match=message):
        validate(MemorylessSpec, CHANNEL | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"symbols": 10**9}, "symbols: .* out of range"),
        ({"ink_share": 1}, "ink_share: .* out of range"),
        ({"miss_rate": 0}, "miss_rate: .* out of range"),
        ({"importance_samples": 10**12}, "importance_samples: .* out of range"),
        ({"monte_carlo_samples": 0}, "monte_carlo_samples: .* out of range"),
        ({"channels": {}}, "channels"),
        ({"channels": {"a": {"defender": CHANNEL, "symbols": 1}}}, "channels.a.symbols"),
        (game(sigma_ratio={"low": 1, "high": 0.5, "points": 5}), "low must be less than high"),
        (game(sigma_ratio={"low": 0, "high": 1, "points": 5}), "games.a.sigma_ratio.low"),
        (game(defender_sigma={"low": 9, "high": 99, "points": 10**6}), "defender_sigma.points"),
        (game(levels="binary") | {"symbols": 10**6}, "1,681 pairs .* at most 1,000"),
        (game(sigma=42), "unknown setting 'sigma'"),
    ],
)
def test_bad_theory_sections_are_refused(change, message):
    with pytest.raises(CdplabError, match=message):
        validate(TheorySpec, {"channels": {"a": {"defender": CHANNEL}}} | change)
