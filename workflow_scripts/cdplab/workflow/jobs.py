"""A job, and the identity that names its output."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic import BaseModel

from cdplab.method import Method
from cdplab.workflow.code_digest import code_digest, source_files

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

# Where each rule's output goes under results/NAME/. Its code is cdplab.workflow.stages.RULE.
OUTPUTS = {
    "draw_templates": "templates/{}.h5",
    "print_originals": "prints/{}.h5",
    "survey_data": "imported/{}.json",
    "import_images": "imported/{}.h5",
    "calibrate_devices": "calibrations/{}.json",
    "train_attack": "attacks/{}.safetensors",
    "estimate_templates": "estimates/{}.h5",
    "print_fakes": "fakes/{}.h5",
    "train_authenticator": "authenticators/{}.safetensors",
    "score_probes": "scores/{}.h5",
    "write_tables": "provenance/{}.json",
    "work_out_theory": "provenance/{}.json",
    "answer_design": "answers/{}.json",
    "write_design": "provenance/{}.json",
    "draw_figures": "provenance/{}.json",
    "write_report": "provenance/{}.json",
}

FRESH_FOLDER = "fresh"  # the models and scores behind the answers to a design question
JOB_FILE = "jobs/{rule}/{stem}.json"
LOG_FILE = "logs/{rule}/{stem}.log"
CHECKPOINT_FILE = "checkpoints/{rule}/{stem}.safetensors"

FIGURES, RECOMMENDED = "provenance/figures", "provenance/recommended"  # see shared_folders

# Files with fixed names, for people to read. The rule's output above vouches for them.
PUBLISHED = {
    "write_tables": ["estimation.csv", "metrics.csv", "scores.csv", "published.csv"],
    "work_out_theory": ["theory.csv", "minimax.csv"],
    "write_design": [
        *("design.csv", "confirmation.csv", "robustness.csv", "remedies.csv"),
        RECOMMENDED,
    ],
    "draw_figures": [FIGURES],
    "write_report": ["report.html"],
}


@dataclass(frozen=True, eq=False)
class Job:
    """One call of a stage. Arguments are JSON values, specs and other jobs, at any depth."""

    rule: str
    name: str
    arguments: dict[str, Any]
    method_modules: tuple[str, ...] = ()
    """Modules that the stage imports by name."""
    external: dict[str, str] = field(default_factory=dict)
    """The digest of each file of the user's that the job reads."""
    package_files: tuple[str, ...] = ()
    """cdplab's own data that the job reads, other than what lies beside its modules."""
    checks: dict[str, Any] = field(default_factory=dict)
    """Further arguments, by which the job may refuse to run. They don't change what it writes."""

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return (
            source_files(f"cdplab.workflow.stages.{self.rule}", *self.method_modules)
            + self.package_files
        )

    @cached_property
    def identity(self) -> str:
        """A digest of all that the output depends on: settings, inputs' identities and code."""
        content = [self.rule, self.name, self.arguments, self.external, code_digest(self.sources)]
        return hashlib.sha256(to_json(content, lambda job: job.identity).encode()).hexdigest()

    @property
    def is_network(self) -> bool:
        return isinstance(spec := self.arguments.get("spec"), Method) and spec.uses_torch

    @property
    def stem(self) -> str:
        return f"{self.name}.{self.identity[:12]}"

    @property
    def output(self) -> str:
        return OUTPUTS[self.rule].format(self.stem)

    @cached_property
    def inputs(self) -> list["Job"]:
        found: dict[Job, None] = {}
        to_json(self.arguments, found.setdefault)
        return list(found)


def to_json(content: Any, name_job: Callable[[Job], str | None]) -> str:
    def encode(value: Any) -> Any:
        return value.model_dump(mode="json") if isinstance(value, BaseModel) else name_job(value)

    return json.dumps(content, default=encode)
