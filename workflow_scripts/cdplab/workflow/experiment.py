"""An experiment: everything that one config file can set."""

from typing import Annotated, Any, Literal, cast

from pydantic import (
    BeforeValidator,
    ConfigDict,
    Field,
    field_serializer,
    field_validator,
    model_validator,
)

from cdplab.attacks.base import AnyAttack, Attack
from cdplab.authenticators.base import AnyAuthenticator, Authenticator
from cdplab.config.spec import (
    Devices,
    Name,
    OneOrMore,
    Spec,
    as_number,
    as_number_or_truth,
    check_name,
    unknown,
)
from cdplab.config.templates import TemplateSpec
from cdplab.errors import CdplabError
from cdplab.method import Method
from cdplab.method_names import built_in_names
from cdplab.studies.design.settings import DesignSpec
from cdplab.studies.theory.settings import TheorySpec

DEFAULT_ATTACKS = {"otsu": {"method": "otsu"}, "lda_f3": {"method": "lda"}}
DEFAULT_AUTHENTICATORS = {"correlation": {"method": "correlation"}, "ber_otsu": {"method": "ber"}}

CodeCount = Annotated[int, Field(ge=2, le=1_000_000)]

# The settings that can be swept and hold names or paths, in which 010 isn't 10.
TEXT_SETTINGS = {
    *("data", "folder", "preset", "initial_weights", "attacks", "estimator", "target"),
    *("printers", "fake_printers", "training_printers", "scanners", "scanner", "attacker_scanner"),
}


def _table_of(kind: type[Method], section: str) -> BeforeValidator:
    def read(table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        methods = {}
        for name, entry in table.items():
            if entry is None or (isinstance(entry, dict) and "method" not in entry):
                _check_is_a_method(str(name), kind, section)
                entry = {"method": name, **(entry or {})}
            methods[name] = kind.named(entry, f"{section}.{check_name(str(name), section)}")
        return methods

    return BeforeValidator(read)


def _check_is_a_method(name: str, kind: type[Method], section: str) -> None:
    if name not in (known := built_in_names(kind.built_ins)):
        raise CdplabError(
            f"{section}.{check_name(name, section)}: {unknown('method', name, known)} An entry "
            "without `method` is taken for the method of its name."
        )


def _read_swept(key: str, value: Any) -> Any:
    """A sweep's values are validated only point by point, but the report shows them all."""
    if isinstance(value, dict):
        return {name: _read_swept(name, each) for name, each in value.items()}
    if isinstance(value, list):
        return [_read_swept(key, each) for each in value]
    return value if key in TEXT_SETTINGS else as_number_or_truth(value)


Areas = Annotated[list[Annotated[int, Field(ge=8)]], OneOrMore, Field(min_length=1)]
Attacks = Annotated[dict[Name, AnyAttack], Field(min_length=1), _table_of(Attack, "attacks")]
Authenticators = Annotated[
    dict[Name, AnyAuthenticator], Field(min_length=1), _table_of(Authenticator, "authenticators")
]


class SplitsSpec(Spec):
    """How many templates each split has. No template is in two."""

    attacker: CodeCount = 60
    """The attacker's own codes, to learn from."""
    train: CodeCount = 200
    """The defender's codes, to train authenticators on."""
    validation: CodeCount = 100
    """The defender's codes, to stop training and set thresholds."""
    test: CodeCount = 200
    """The codes that every reported figure comes from."""


class DataSpec(Spec):
    """Real scans in the place of simulated ones. `data: FOLDER` is short for `folder` alone."""

    folder: str
    """A folder of your own, or of a public data set."""
    layout: Literal["auto", "own", "indigo", "pulfer", "csgc", "scantrust"] = "auto"
    """How its files are arranged."""
    density: int = Field(default=50, ge=1, le=99)
    """The percentage of ink, which chooses among the codes of the Indigo set."""
    px_per_symbol: int | None = Field(default=None, ge=1, le=32)
    """The verifier's resolution; `null` keeps the nearest to the scans' own."""
    fakes: Literal["auto", "real", "simulated", "both"] = "auto"
    """`auto` takes the real fakes if there are any, and otherwise simulates `attacks`."""

    @model_validator(mode="before")
    @classmethod
    def _has_a_folder(cls, settings: Any) -> Any:
        if isinstance(settings, dict) and settings.get("folder") is None:
            raise ValueError("name the folder of your scans, as in --config data=FOLDER")
        return settings


class DeviceChanges(Spec):
    """A printer or scanner made from a preset. Any other key replaces that setting of it."""

    model_config = ConfigDict(extra="allow")

    preset: str | None = None
    """The preset or YAML file to start from; `null` takes the preset of the entry's own name."""
    scale: dict[str, float] = Field(default_factory=dict)
    """Factors to multiply settings by."""

    @model_validator(mode="before")
    @classmethod
    def _read_changes(cls, entry: Any) -> Any:
        if not isinstance(entry, dict):
            return entry
        return {k: v if k in cls.model_fields else as_number(v) for k, v in entry.items()}


class ExperimentSpec(Spec):
    """The top level of a config file."""

    description: str | None = None
    """Shown at the head of the report."""
    seed: int = Field(default=0, ge=0)
    """The root of every random stream."""
    replicates: int = Field(default=1, ge=1, le=1000)
    """Independent repeats."""
    replicated: Literal["everything", "authenticators"] = "everything"
    """What a replicate repeats: all of it, or only the training of authenticators."""
    data: DataSpec | None = None
    """Real scans to work on."""
    templates: TemplateSpec = Field(default_factory=TemplateSpec)
    """The design of the codes."""
    splits: SplitsSpec = Field(default_factory=SplitsSpec)
    """How many codes each party has."""
    codes_per_run: int = Field(default=5, ge=1, le=1_000_000)
    """Codes printed together, which share the state that the printer was in."""
    printers: Devices = Field(default=["indigo5500"])
    """The defender's printers: presets, YAML files or names from `devices`."""
    fake_printers: Devices | None = None
    """The printers that reprint each estimate; `null` means the defender's, which with `data` is
    calibrated on the scans."""
    scanners: Devices = Field(default=["v850-2400"])
    """The verifier's scanners. With `data`, leave it out to have one calibrated on the scans."""
    attacker_scanner: str = "v850-6400"
    """The attacker's scanner."""
    devices: dict[Name, DeviceChanges] = Field(default_factory=dict)
    """Changes to presets, and new devices made from them."""
    assumptions: Literal["all", "fitted"] = "all"
    """Where a calibrated printer meets another scanner, `all` repeats the experiment with each of
    the alternatives that calibration couldn't rule out."""
    attacks: Attacks = Field(default=cast(Any, DEFAULT_ATTACKS), validate_default=True)
    """Attacks by name. `method` can be left out where it equals the name."""
    authenticators: Authenticators = Field(
        default=cast(Any, DEFAULT_AUTHENTICATORS), validate_default=True
    )
    """Authenticators by name, likewise."""
    controls: bool = True
    """Also scores reprints of the true template and prints of another, to expose leaks."""
    swapped: Literal["auto", "always", "never"] = "auto"
    """Also presents each original with a forger's estimate in the place of its template. `auto`
    does so wherever simulated fakes meet real originals."""
    areas: Areas | None = None
    """Sides of the central squares to score, in symbols; `null` scores whole codes."""
    tiles: int = Field(default=1, ge=1, le=16)
    """Scores up to this many squares of each area across a code, and as many down."""
    miss_rate: float = Field(default=0.05, ge=1e-12, lt=1)
    """The share of originals that a threshold may reject, set on the validation split."""
    sweep: dict[str, Any] = Field(default_factory=dict)
    """Maps dotted paths of settings to lists of values. Every combination is run."""
    design: DesignSpec | None = None
    """Asks for the smallest code that meets a target."""
    paper: Literal["yadav2019", "pulfer2022"] | None = None
    """Sets the results beside this paper's, in `published.csv`."""
    theory: TheorySpec | None = None
    """Adds exact error rates of memoryless channels, and their minimax game."""
    device: str = Field(default="auto", pattern=r"^(auto|cpu|cuda(:\d+)?)$")
    """Where torch computes: `auto`, `cpu`, `cuda` or `cuda:N`. Changing it reruns nothing."""
    jobs_per_card: int | None = Field(default=None, ge=1, le=64)
    """Jobs that may use one GPU at once, each within its own share of the memory; `null` allows
    one for every 6 GB."""
    codes_per_shard: int | None = Field(default=None, ge=1)
    """The most codes that one job handles; `null` sets it from their size."""

    @field_validator("data", mode="before")
    @classmethod
    def _folder_alone(cls, data: Any) -> Any:
        return {"folder": data} if isinstance(data, str | int) else data

    @field_validator("templates", "splits", "devices", "sweep", mode="before")
    @classmethod
    def _empty_section(cls, section: Any) -> Any:
        """A heading whose entries are all commented out."""
        return {} if section is None else section

    @field_serializer("sweep")
    def _show_sweep(self, sweep: dict[str, Any]) -> dict[str, Any]:
        """In one spelling. The points themselves are made from the values as they were written."""

        def read(key: str, values: Any) -> Any:
            if isinstance(values, dict):
                return {name: _read_swept(key, each) for name, each in values.items()}
            return _read_swept(key, values)

        return {path: read(path.rpartition(".")[2], values) for path, values in sweep.items()}
