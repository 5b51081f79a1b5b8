"""A faulty config gets one short message that names the fault and what is allowed."""

from pathlib import Path

import pytest

from cdplab.errors import CdplabError
from cdplab.workflow.plan import load_plan
from stand_ins import write_stand_in
from support import ROOT

ALIAS_BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))

FAULTS = [
    ("sead: 1", ["'sead'", "Did you mean 'seed'", "replicates"]),
    ("templates: {symbol: 64}", ["templates.symbol", "'symbols'", "ink_density"]),
    ("templates: {ink_density: 1.5}", ["templates.ink_density", "1.5", "above 0 and below 1"]),
    ("templates: {ink_density: '0,5'}", ["templates.ink_density", "'0,5'", "number"]),
    ("templates: {ink_density: .nan}", ["templates.ink_density", "finite"]),
    ("templates: {symbols: 100000}", ["templates.symbols", "at most 1,024"]),
    ("templates: {symbols: 1000, dots_per_symbol: 2}", ["dots_per_symbol", "1024"]),
    ("templates: 64", ["templates", "key: value"]),
    ("replicates: yes", ["replicates", "whole number", "'yes'"]),
    ("printers: [indigo550]", ["printers", "'indigo550'", "indigo5500", "phaser6500"]),
    ("printers: [phone]", ["printer 'phone'"]),
    ("printers: []", ["printers", "at least one"]),
    ("printers: [indigo5500, indigo5500]", ["printers", "twice"]),
    ("printers: [absent.yaml]", ["absent.yaml", "No such file"]),
    ("printers: [indigo5500, memoryless-gaussian]", ["can't be mixed"]),
    ("scanners: [v850]", ["scanners", "'v850'", "v850-2400"]),
    ("devices: {indigo5500: {jiter_um: 3}}", ["devices.indigo5500", "'jitter_um'"]),
    ("devices: {indigo5500: {threshold: 2}}", ["devices.indigo5500", "threshold", "below 1"]),
    ("devices: {indigo5500: {scale: {jiter_um: 2}}}", ["scale", "'jitter_um'"]),
    ("devices: {indigo550: {jitter_um: 3}}", ["nothing uses", "'indigo5500'"]),
    ("attacks: {sea: }", ["attacks.sea", "method 'sea'", "sae", "otsu"]),
    ("attacks: {sae: {widht: 8}}", ["attacks.sae.widht", "'width'", "epochs"]),
    ("attacks: {mine: {method: sae, epochs: 0}}", ["attacks.mine.epochs", "at least 1"]),
    ("attacks: {lda: {features: f6}}", ["attacks.lda.features", "f5", "'f6'"]),
    ("attacks: {lda: {features: F3}}", ["attacks.lda.features", "Did you mean 'f3'"]),
    ("attacks: {lda: {features: }}", ["attacks.lda.features", "a value is needed"]),
    ("attacks: {mine: {method: SAE}}", ["attacks.mine", "Did you mean 'sae'"]),
    ("attacks: {mine: {method: }}", ["attacks.mine", "method needs a value"]),
    ("attacks: {mine: {width: 8}}", ["attacks.mine", "without `method`"]),
    ("controls:", ["controls", "a value is needed", "Delete the line"]),
    ("controls: maybe", ["controls", "true or false"]),
    ("```yaml\nseed: 1\n```", ["line 1", "Delete any ```"]),
    ("attacks: {lda: {training_codes: 61}}", ["attacks.lda", "61", "splits.attacker is 60"]),
    ("attacks: {sae: {initial_weights: absent}}", ["attacks.sae", "absent"]),
    ("attacks: {../up: {method: otsu}}", ["../up", "letters, digits"]),
    ("attacks: {original: {method: otsu}}", ["attacks.original", "Choose another"]),
    ("authenticators: {resnet18: {attacks: [sae]}}", ["resnet18.attacks", "'sae'", "lda_f3"]),
    ("authenticators: {resnet18: {setup: 2}}", ["resnet18.setup", "all_printers"]),
    ("areas: [128]", ["areas", "64 symbols"]),
    ("splits: {validation: 10}", ["splits.validation", "at least 19"]),
    ("codes_per_run: 200", ["codes_per_run", "one print run"]),
    ("device: gpu", ["device", "'gpu'", "cuda"]),
    ("sweep: {templates.symbol: [16]}", ["sweep", "templates.symbol", "'symbols'"]),
    ("sweep: {template.symbols: [16]}", ["sweep", "'templates'"]),
    ("sweep: {attacks.sae.width: [16]}", ["sweep", "attack 'sae'", "otsu"]),
    ("sweep: {seed: 3}", ["sweep.seed", "list"]),
    ("sweep: {seed: [3, 3]}", ["sweep", "twice"]),
    ("sweep: {seed: &n [1,2,3,4,5,6,7,8,9], codes_per_run: *n, splits.train: *n}", ["729", "500"]),
    ("{splits: {test: 1000000}, codes_per_shard: 1}", ["20,000 jobs", "codes_per_shard"]),
    ("sweep: {attacks.otsu: [null]}", ["sweep.attacks.otsu", "name"]),
    ("sweep: {templates: [{symbols: 8}]}", ["sweep.templates", "name"]),
    ("{printers: memoryless-gaussian, templates: {dots_per_symbol: 2}}", ["dots_per_symbol", "1"]),
    ("{templates: {symbols: 1000}, attacks: {sae: }}", ["attacks.sae", "GB", "training_codes"]),
    ("{templates: {symbols: 1000}, codes_per_shard: 99}", ["GB", "codes_per_shard"]),
    ("{splits: {train: 99999}, authenticators: {resnet18: }}", ["resnet18", "GB", "splits.train"]),
    ("seed: 1\nseed: 2", ["line 2", "'seed' is set twice"]),
    ("templates:\n\tsymbols: 8", ["line 2", "not tabs"]),
    ("- seed", ["key: value"]),
    ("seed:\t1", ["line 1", "not tabs"]),
    ("miss_rate: 0,5", ["miss_rate", "'0,5'", "decimal point"]),
    ("splits:\n  test: 1,000", ["splits.test", "'1,000'", "no commas"]),
    ("splits: {test: 2.000}", ["splits", "test", "2.000", "no point"]),
    ("seed: 1\ntemplates: {ink_density: 0,5}", ["line 2", "'0,5'", "decimal point"]),
    ("devices: {indigo5500: {scale: {jitter_um: 1,5}}}", ["line 1", "'1,5'", "decimal point"]),
    ("sweep:\n  devices.indigo5500.jitter_um: [1,3, 2,4]", ["line 2", "'1,3'", "decimal point"]),
    ("sweep: {devices.indigo5500.jitter_um: [0,05]}", ["line 1", "'0,05'", "decimal point"]),
    ("sweep: {devices.indigo5500.jitter_um: [0,3,0,4]}", ["twice", "decimal point"]),
    ("seed: 1:30", ["seed", "'1:30'"]),
    ("seed: 0x10", ["seed", "'0x10'"]),
    ("seed: 2026-13-45", ["seed", "'2026-13-45'"]),
    ("devices: {indigo5500: {scale: {jitter_um: yes}}}", ["scale.jitter_um", "'yes'"]),
    ("printers: [no]", ["printer 'no'"]),
    ("printers: [“indigo5500”]", ["'“indigo5500”'", "Did you mean 'indigo5500'"]),
    ("miss_rate: “0.1”", ["miss_rate", "'“0.1”'"]),
    ("seed\u200b: 1", ["'seed\\u200b'", "Did you mean 'seed'"]),
    ("description: 'open\nseed: 1", ["line 2", "from line 1"]),
    ("description: a study: the first", ["line 1", "in quotes"]),
    ('data: "C:\\Users\\me"', ["line 1", "backslashes"]),
    ("seed: 1\n---\nseed: 2", ["line 2", "second document"]),
    ("seed: !!python/name:os.sep", ["line 1", "python/name"]),
    ("seed: 1\n\0", ["line 2", "UTF-8"]),
    ("sweep: &a {seed: *a}", ["line 1", "alias lies within"]),
    pytest.param(ALIAS_BOMB, ["line 6", "50,000 values"], id="aliases of aliases"),
    pytest.param("seed: " + "[" * 2000, ["line 1", "20 deep"], id="deep"),
    pytest.param("seed: 1\nareas: " + "[" * 20 + "]" * 20, ["line 2", "20 deep"], id="too deep"),
    pytest.param("#" * 300_000, ["256 kB"], id="huge"),
    ("sweep: {splits..test: [30]}", ["sweep", "no path"]),
    ("miss_rate: 1e-320", ["miss_rate", "at least 1e-12"]),
    ("attacks: {unet: {batch_size: 1000}}", ["attacks.unet", "batch_size, width or patch_px"]),
    ("attacks: {compact: {batch_size: 1e6}}", ["attacks.compact", "crop_symbols"]),
    ("authenticators: {resnet18: {batch_size: 1e4}}", ["authenticators.resnet18", "96 x 96"]),
    ("devices: {v850-2400: {blur_um: 500, scan_blur_sd: 2}}", ["v850-2400", "scan_blur_sd"]),
    (
        "{templates: {symbols: 1024}, devices: {indigo5500: {light_scatter_um: 300, "
        "resolution_dpi: 2400}}}",
        ["indigo5500", "light_scatter_um is 300", "at most 169"],
    ),
    (
        "{templates: {symbols: 400}, devices: {v850-6400: {resolution_ppi: 12800, sharpen: 1, "
        "sharpen_radius_um: 500}}}",
        ["v850-6400", "sharpen_radius_um"],
    ),
    (
        "{templates: {symbols: 8}, splits: {train: 50001}, authenticators: {one_class_svm: }}",
        ["one_class_svm", "50,001 scans", "at most 50,000"],
    ),
    ("authenticators: {two_class_svm: {c: 1e9}}", ["two_class_svm", "at most 5 ", "Lower c"]),
    (
        "{templates: {symbols: 400}, attacks: {lda: {features: f2, classifier: svm}}}",
        ["attacks.lda", "92,160,000 features"],
    ),
]


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(text, encoding="utf-8", **overrides):
        Path("mine.yaml").write_bytes(text.encode(encoding))
        return load_plan([Path("mine.yaml")], overrides)

    return load


@pytest.mark.parametrize(("text", "expected"), FAULTS)
def test_fault_is_named(load, text, expected):
    with pytest.raises(CdplabError) as failure:
        load(text)
    message = str(failure.value)
    assert message.startswith("mine.yaml")
    assert "\n" not in message
    assert len(message) < 450
    assert [part for part in expected if part not in message] == []


def test_a_value_that_is_not_utf8_is_refused_by_line(load):
    with pytest.raises(CdplabError, match="line 2: not UTF-8"):
        load("# Größe\ndescription: Größe", "cp1252")


def test_a_decimal_comma_in_an_override_is_named(load):
    with pytest.raises(CdplabError, match=r"templates\.5: .* decimal point"):
        load("{}", templates={"ink_density": "0", "5": None})


def test_overrides_arrive_as_text_and_merge_into_the_file(load):
    spec = load("splits: {train: 7}", splits={"test": "30"}, controls="false").spec
    assert (spec.splits.train, spec.splits.test, spec.controls) == (7, 30, False)


def test_overrides_can_unset_a_value_and_add_a_plain_method(load):
    spec = load("areas: [16]\nsweep:\ndevices:", areas=None, attacks={"compact": None}).spec
    assert (spec.areas, list(spec.attacks)) == (None, ["compact"])


def test_an_experiment_takes_nothing_from_config_yaml(load):
    Path("config.yaml").write_text("seed: 5")
    assert (load_plan().name, load_plan().spec.seed) == ("default", 5)
    assert (load("{}").name, load("{}").spec.seed) == ("mine", 0)


@pytest.mark.parametrize(
    "path", [ROOT / "config.yaml", *ROOT.glob("experiments/*.yaml")], ids=lambda path: path.stem
)
def test_shipped_experiments_have_a_plan(path, tmp_path):
    changes = {}
    if path.stem == "real-scans":
        changes["data"] = str(write_stand_in("csgc", tmp_path, codes=16, symbols=8).folder)
    plan = load_plan([path], changes)
    assert len({job.output for job in plan.jobs}) == len(plan.jobs)
    assert plan.spec.description
