"""Running planned jobs inside another job, for work whose amount depends on results."""

import json
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from cdplab.errors import CdplabError
from cdplab.storage.tables import read_scores
from cdplab.workflow.code_digest import PACKAGE_FOLDER, code_digest, digest_files
from cdplab.workflow.jobs import CHECKPOINT_FILE, RULES, Job, to_json
from cdplab.workflow.runner import function_of
from cdplab.workflow.stages import Context, attacks, authenticators, prints  # noqa: F401

_MAKING_IMAGES = ("draw_templates", "print_originals", "estimate_templates", "print_fakes")
_STAGES = (*_MAKING_IMAGES, "train_attack", "train_authenticator", "score_probes")


@dataclass
class Workbench:
    """Keeps models and scores in `folder`, so that a later run goes on from them, and no images.

    What the experiment's own jobs made is taken from `results`.
    """

    results: Path
    folder: Path
    device: str
    used: set[Path] = field(default_factory=set)

    def __post_init__(self) -> None:
        self._stages = {rule: function_of(rule) for rule in _STAGES}
        self._code = {path: digest_files([path]) for path in PACKAGE_FOLDER.rglob("*.py")}

    def __call__(self, jobs: Sequence[Job]) -> list[pd.DataFrame]:
        try:
            return [read_scores([self._make(job)]) for job in jobs]
        finally:
            for rule in _MAKING_IMAGES:
                shutil.rmtree((self.folder / RULES[rule].output).parent, ignore_errors=True)

    def tidy(self) -> None:
        """Deletes what only earlier settings needed, and what a killed run left half written."""
        for path in set(filter(Path.is_file, self.folder.rglob("*"))) - self.used:
            path.unlink()

    def _make(self, job: Job) -> Path:
        if (planned := self.results / job.output).exists():
            return planned
        output = self.folder / job.output
        self._keep(job)
        if not output.exists():
            self._check_code(job)
            arguments = json.loads(to_json(job.arguments, lambda each: str(self._make(each))))
            provenance = {"identity": job.identity, "code_digest": code_digest(job.sources)}
            provenance |= {"arguments": arguments, "device": self.device}
            checkpoint = self.folder / CHECKPOINT_FILE.format(rule=job.rule, stem=job.stem)
            context = Context(output, self.device, checkpoint, provenance)
            self._stages[job.rule](context, **arguments)
            checkpoint.unlink(missing_ok=True)
        return output

    def _check_code(self, job: Job) -> None:
        """An identity is of the code on disk. After an edit, that isn't the code that runs here."""
        for path in (PACKAGE_FOLDER / file for file in job.sources if file.endswith(".py")):
            if self._code.get(path) != digest_files([path]):
                raise CdplabError("cdplab's code has changed during this run. Start it again.")

    def _keep(self, job: Job) -> None:
        """Scores that are there already still keep the models that they came from."""
        if (path := self.folder / job.output) not in self.used:
            if job.rule not in _MAKING_IMAGES:
                self.used.add(path)
            for source in job.inputs:
                self._keep(source)
