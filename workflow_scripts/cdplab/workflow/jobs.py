"""The workflow's rules, a job, and the identity that names a job's output."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import BaseModel

from cdplab.method import Method
from cdplab.workflow.code_digest import code_digest, source_files

# Under results/NAME/.
JOB_FILE = "jobs/{rule}/{stem}.json"
LOG_FILE = "logs/{rule}/{stem}.log"
CHECKPOINT_FILE = "checkpoints/{rule}/{stem}.safetensors"
FRESH_FOLDER = "fresh"  # the models and scores behind the answers to a design question
FIGURES, RECOMMENDED = "provenance/figures", "provenance/recommended"  # see shared_folder
RECORD = "provenance/{stem}.json"


class Rule(NamedTuple):
    module: str
    """Of `cdplab.workflow.stages`. It has a function of the rule's name."""
    output: str
    published: tuple[str, ...] = ()
    """Files with fixed names, for people to read. Its `output` records which job made them."""


RULES = {
    "draw_templates": Rule("prints", "templates/{stem}.h5"),
    "print_originals": Rule("prints", "prints/{stem}.h5"),
    "survey_data": Rule("real_scans", "imported/{stem}.json"),
    "import_images": Rule("real_scans", "imported/{stem}.h5"),
    "calibrate_devices": Rule("calibration", "calibrations/{stem}.json"),
    "train_attack": Rule("attacks", "attacks/{stem}.safetensors"),
    "estimate_templates": Rule("attacks", "estimates/{stem}.h5"),
    "print_fakes": Rule("prints", "fakes/{stem}.h5"),
    "train_authenticator": Rule("authenticators", "authenticators/{stem}.safetensors"),
    "score_probes": Rule("authenticators", "scores/{stem}.h5"),
    "write_tables": Rule(
        "tables", RECORD, ("estimation.csv", "metrics.csv", "scores.csv", "published.csv")
    ),
    "work_out_theory": Rule("theory", RECORD, ("theory.csv", "minimax.csv")),
    "answer_design": Rule("answer_design", "answers/{stem}.json"),
    "write_design": Rule(
        "write_design",
        RECORD,
        ("design.csv", "confirmation.csv", "robustness.csv", "remedies.csv", RECOMMENDED),
    ),
    "draw_figures": Rule("figures", RECORD, (FIGURES,)),
    "write_report": Rule("report", RECORD, ("report.html",)),
}

# The rules behind each name that can be asked for or forced.
STAGES = {
    "templates": ["draw_templates", "survey_data"],
    "prints": ["print_originals", "import_images"],
    "calibration": ["calibrate_devices"],
    "estimates": ["train_attack", "estimate_templates"],
    "fakes": ["print_fakes"],
    "authenticators": ["train_authenticator"],
    "scores": ["score_probes", "write_tables", "work_out_theory"],
    "design": ["answer_design", "write_design"],
    "figures": ["draw_figures", "write_report"],
}


def module_of(rule: str) -> str:
    return f"cdplab.workflow.stages.{RULES[rule].module}"


@dataclass(frozen=True, eq=False)
class Job:
    """One call of a rule's function. Arguments are JSON, specs and other jobs, at any depth."""

    rule: str
    name: str
    arguments: dict[str, Any]
    method_modules: tuple[str, ...] = ()
    """Modules that the function imports by name."""
    external: dict[str, str] = field(default_factory=dict)
    """The digest of each file of the user's that the job reads."""
    package_files: tuple[str, ...] = ()
    """cdplab's own data that the job reads, other than what lies beside its modules."""
    checks: dict[str, Any] = field(default_factory=dict)
    """Further arguments, by which the job may refuse to run. They don't change what it writes."""
    labels: dict[str, Any] = field(default_factory=dict)
    """How `open_run` finds its output: the `kind` of thing, and the choices that lead to it."""

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return source_files(module_of(self.rule), *self.method_modules) + self.package_files

    @cached_property
    def identity(self) -> str:
        """A digest of all that the output depends on: settings, inputs' identities and code."""
        content = [self.rule, self.name, self.arguments, self.external, code_digest(self.sources)]
        return hashlib.sha256(to_json(content, lambda job: job.identity).encode()).hexdigest()

    @cached_property
    def inputs(self) -> list["Job"]:
        found: dict[Job, None] = {}
        to_json(self.arguments, found.setdefault)
        return list(found)

    @property
    def is_network(self) -> bool:
        return isinstance(spec := self.arguments.get("spec"), Method) and spec.uses_torch

    @property
    def stem(self) -> str:
        return f"{self.name}.{self.identity[:12]}"

    @property
    def output(self) -> str:
        return self.file(RULES[self.rule].output)

    def file(self, pattern: str) -> str:
        """Its `JOB_FILE`, `LOG_FILE` or `CHECKPOINT_FILE`."""
        return pattern.format(rule=self.rule, stem=self.stem)


def to_json(content: Any, name_job: Callable[[Job], str | None]) -> str:
    def encode(value: Any) -> Any:
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else name_job(value)

    return json.dumps(content, default=encode)
