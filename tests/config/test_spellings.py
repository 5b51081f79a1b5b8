"""However a config or preset is saved and spelt, it means the same, or is refused in words."""

import contextlib
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from cdplab.config.devices import PrinterSpec, ScannerSpec
from cdplab.config.preset_files import load_printer
from cdplab.config.spec import Spec, types_in, validate
from cdplab.config.yaml_files import read_settings
from cdplab.errors import CdplabError
from cdplab.workflow.experiment import NEVER_SWEPT, TEXT_SETTINGS, ExperimentSpec
from cdplab.workflow.overrides import read_overrides
from cdplab.workflow.plan import load_plan, make_plan

QUICK = settings(derandomize=True, database=None, deadline=None)

CONFIG = """\
seed: {ten}
controls: {no}
splits: {{test: {thousand}}}
areas: [{ten}, 64]
miss_rate: {tenth}
devices:
  indigo5500: {{jitter_um: {ten}, scale: {{grain_sd: {tenth}}}}}
attacks:
  sae: {{augment: {no}, epochs: {ten}}}
sweep:
  devices.indigo5500.mottle_sd: [{tenth}, 0.2]
  attacks.sae:
    short: {{steps_per_epoch: {thousand}, augment: {no}}}
"""
SPELLINGS = {
    "ten": ["10", "010", "+10", "1e1", "10.0", "'10'", '"1E+1"', "!!int 10"],
    "thousand": ["1000", "1_000", "1e3", "1.0e+3", "'1000'"],
    "tenth": ["0.1", ".1", "0.10", "1e-1", "'0.1'", '"1.0E-01"'],
    "no": ["false", "no", "Off", "FALSE", "'false'"],
}
CLEAN = CONFIG.format(**{name: each[0] for name, each in SPELLINGS.items()})


@st.composite
def saved(draw, text):
    text = draw(st.sampled_from(["", "# Größe, in µm\n", "---\n"])) + text
    text = text.replace(" ", draw(st.sampled_from(" \N{NO-BREAK SPACE}")))
    text = text.replace("\n", draw(st.sampled_from(["\n", "\r\n", "\r", "  \n\n"])))
    single_byte = [] if "\N{NO-BREAK SPACE}" in text else ["cp1252"]
    return text.encode(draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", *single_byte])))


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return tmp_path_factory.mktemp("spellings") / "mine.yaml"


def identities(file, content, *overrides):
    file.write_bytes(content)
    return [job.identity for job in load_plan([file], *overrides).jobs]


@settings(QUICK, max_examples=30)
@given(st.fixed_dictionaries({k: st.sampled_from(v) for k, v in SPELLINGS.items()}), st.data())
def test_spellings_give_the_same_jobs(file, spellings, data):
    text, clean = CONFIG.format(**spellings), identities(file, CLEAN.encode())
    assert identities(file, data.draw(saved(text))) == clean
    entries = [
        f"{key}={value if isinstance(value, str) else json.dumps(value)}"
        for key, value in yaml.load(text, yaml.BaseLoader).items()
    ]
    assert identities(file, b"{}", *read_overrides(entries)) == clean


@settings(QUICK, max_examples=20)
@given(st.sampled_from(["{}", "'{}'", "{:e}"]), st.data())
def test_spellings_give_the_same_printer(file, form, data):
    numbers = load_printer("indigo5500").model_dump(exclude={"kind"}) | {"format_version": 1}
    text = "".join(f"{key}: {form.format(value)}\n" for key, value in numbers.items())
    file.write_bytes(data.draw(saved(text)))
    assert load_printer(file) == load_printer("indigo5500")


def test_names_that_look_like_other_things_stay_names(file):
    file.write_text(
        "description: no\nattacks: {010: {method: otsu}, off: {method: otsu}}\n"
        "devices: {1e3: {preset: indigo5500}, no: {preset: indigo7600}}\n"
        "sweep: {printers: [1e3, no]}"
    )
    spec = load_plan([file]).spec
    assert (spec.description, list(spec.attacks)) == ("no", ["010", "off"])
    assert spec.sweep == {"printers": ["1e3", "no"]}


def specs_within(spec):
    yield spec
    for name, field in spec.model_fields.items():
        for each in types_in(field.annotation) if name not in NEVER_SWEPT else ():
            if isinstance(each, type(Spec)):
                yield from specs_within(each)


def test_a_sweep_knows_every_setting_that_holds_text():
    fields = [item for spec in specs_within(ExperimentSpec) for item in spec.model_fields.items()]
    with_text = {name for name, field in fields if str in types_in(field.annotation)}
    tables = {"devices", "scale", "authenticators"}
    assert with_text - NEVER_SWEPT - tables <= TEXT_SETTINGS


PATHS = [
    *ExperimentSpec.model_fields,
    *("templates.symbols", "templates.ink_density", "templates.density_tolerance", "splits.test"),
    *("design.p_fa", "design.threats", "design.drift", "theory.channels", "data.folder"),
    *("attacks.otsu.method", "attacks.otsu.scanner", "attacks.otsu", "attacks.matched.estimator"),
    *("attacks.sae.initial_weights", "attacks.sae.patch_px", "authenticators.resnet18.attacks"),
    *(f"devices.indigo5500.{key}" for key in [*PrinterSpec.model_fields, "preset", "family"]),
    *(f"devices.v850-2400.{key}" for key in ScannerSpec.model_fields),
    *("devices.indigo5500", "devices.indigo5500.scale", "devices.indigo5500.scale.jitter_um"),
]
WORDS = st.sampled_from(
    [
        *("", "0", "1", "-1", "16", "0.5", "1e-320", "1e400", "9" * 30, "nan", "no", "2.000", "a"),
        *("otsu", "phone", "indigo7600", "method", "scale", "a.yaml", "\0.yaml", "x" * 300, "é\n"),
    ]
)
VALUES = st.recursive(
    st.none() | WORDS,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.none() | WORDS, inner, max_size=2)
    ),
    max_leaves=3,
)


@settings(QUICK, max_examples=400)
@given(st.sampled_from(PATHS), VALUES, st.booleans())
def test_any_value_anywhere_gives_a_plan_or_a_message(file, path, value, swept):
    for key in [path, "sweep"] if swept else reversed(path.split(".")):
        value = {key: [value] if swept and key == path else value}
    with contextlib.suppress(CdplabError), contextlib.chdir(file.parent):
        assert make_plan("any", validate(ExperimentSpec, value)).of("write_report")


@settings(QUICK, max_examples=200)
@given(
    st.lists(
        st.sampled_from([*"[]{},:?-#|>'\"\\\n\t%=~", *"a 0", ": ", "<<", "&a ", "*a", "!!int "])
    )
)
def test_any_text_gives_settings_or_a_message(file, pieces):
    file.write_text("a: " + "".join(pieces))
    with contextlib.suppress(CdplabError):
        assert isinstance(read_settings(file), dict)
