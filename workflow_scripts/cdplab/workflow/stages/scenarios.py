"""Turning an experiment into the channels and fitted methods that meet a design's fresh codes.

Fresh codes are played in memory. Models are not fitted there: the experiment's own training jobs
make them. So the model that is confirmed is the very one that the recommended experiment trains,
and one that the sweep has trained is found by its identity.
"""

import hashlib
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

from cdplab.attacks.base import Attack, Reprint
from cdplab.channel.channel import Channel
from cdplab.evaluation.game import Forger
from cdplab.evaluation.threats import ORIGINAL
from cdplab.images import Floats
from cdplab.method import Method
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.formats import read_arrays, write_arrays, write_header
from cdplab.studies.design.fresh_codes import LARGEST_CHUNK, Chunk, ProbeKind, Scenario
from cdplab.workflow.code_digest import code_digest, source_files
from cdplab.workflow.consistency import check_consistency
from cdplab.workflow.equipment import FITTED, Device, load_equipment
from cdplab.workflow.experiment import ExperimentSpec, Label
from cdplab.workflow.jobs import CHECKPOINT_FILE, RULES, Job, to_json
from cdplab.workflow.planning.design import averaging, counted_attacks
from cdplab.workflow.planning.detectors import Detector, Planner
from cdplab.workflow.planning.fakes import Source
from cdplab.workflow.planning.originals import Originals, Shard
from cdplab.workflow.runner import run_stage
from cdplab.workflow.stages import Context

MAKING_IMAGES = ("draw_templates", "print_originals", "estimate_templates", "print_fakes")

AnyMethod = TypeVar("AnyMethod", bound=Method)


@dataclass(eq=False)
class FreshFolder:
    """Keeps one answer's models and scores, so that a later run goes on from them. No images."""

    answering: Context
    path: Path
    used: set[Path] = field(default_factory=set)

    def made(self, job: Job) -> Path:
        """The job's output: the sweep's if that has it, or else made here unless it is already."""
        if (swept := self.answering.results / job.output).exists():
            return swept
        self._keep(job)
        if not (output := self.path / job.output).exists():
            arguments = json.loads(to_json(job.arguments, lambda each: str(self.made(each))))
            device = self.answering.device
            provenance = {"identity": job.identity, "code_digest": code_digest(job.sources)}
            provenance |= {"arguments": arguments, "device": device}
            checkpoint = self.path / job.file(CHECKPOINT_FILE)
            own = Context(output, device, checkpoint, provenance, self.answering.check_unchanged)
            run_stage(job.rule, own, arguments)
        return output

    def delete_images(self) -> None:
        for rule in MAKING_IMAGES:
            shutil.rmtree((self.path / RULES[rule].output).parent, ignore_errors=True)

    def tidy(self) -> None:
        """Deletes what only earlier settings needed, and what a killed run left half written."""
        for path in set(filter(Path.is_file, self.path.rglob("*"))) - self.used:
            path.unlink()

    def _keep(self, job: Job) -> None:
        """A model that is there already still keeps those that it came from."""
        if (path := self.path / job.output) not in self.used:
            self.used.add(path)
            for source in job.inputs:
                self._keep(source)


@dataclass(frozen=True)
class StoredScores:
    """One scenario's chunks of scores, each in a file that is named by all that it depends on."""

    folder: FreshFolder
    scoring: dict[str, Job]
    """For originals and each attack, the job that would score test codes. It never runs, but its
    identity covers every setting, device, model and method that fresh codes meet too."""

    def get(self, chunk: Chunk) -> Floats | None:
        path = self._path(chunk)
        return read_arrays(path, "scores")[1]["score"] if path.exists() else None

    def __setitem__(self, chunk: Chunk, scores: Floats) -> None:
        self.folder.answering.check_unchanged()
        provenance = self._described(chunk) | {"device": self.folder.answering.device}
        write_arrays(self._path(chunk), write_header("scores", provenance), {"score": scores})

    def _described(self, chunk: Chunk) -> dict[str, Any]:
        return chunk._asdict() | {
            "codes": [chunk.codes.start, chunk.codes.stop],
            "scored_like": self.scoring[chunk.kind.attack].identity,
            "code_digest": code_digest(source_files(__name__)),
        }

    def _path(self, chunk: Chunk) -> Path:
        identity = hashlib.sha256(json.dumps(self._described(chunk)).encode()).hexdigest()
        name = f"{chunk.kind.attack}.{chunk.purpose}.from{chunk.codes.start}.{identity[:12]}.h5"
        self.folder.used.add(path := self.folder.path / "scores" / name)
        return path


@dataclass(frozen=True, eq=False)
class PlannedScenario:
    """One model of an authenticator, with the attacks that it meets, before any is trained."""

    conditions: dict[str, Label]
    planner: Planner
    detector: Detector
    printer: Device[Any]
    scoring: dict[str, Job]
    """See `StoredScores`."""

    def fitted(self, folder: FreshFolder) -> Scenario:
        originals, name = self.planner.originals, self.detector.authenticator
        spec, equipment, verifier = originals.spec, originals.equipment, self.detector.scanner
        seed, dots_per_symbol = Seed(spec.seed).child("fresh"), spec.templates.dots_per_symbol

        def channel(printer: Device[Any], scanner: Device[Any]) -> Channel:
            return Channel(
                printer.spec,
                scanner.spec,
                dots_per_symbol=dots_per_symbol,
                code_dpi=self.printer.spec.resolution_dpi,
                device=folder.answering.device,
            )

        def restored(method: AnyMethod, model: Job | None, *purpose: str) -> AnyMethod:
            runtime = Runtime(seed.child(*purpose), folder.answering.device)
            method = method.restored(folder.made(model) if model else None)
            return method.using(runtime, dots_per_symbol=dots_per_symbol)

        @cache  # forgers that have one attack between them share its estimates
        def attack(name: str, model: Job | None) -> Attack:
            return restored(spec.attacks[name], model, "estimate", name)

        def attack_of(source: Source) -> Attack:
            return attack(source.attack, self.planner.fakes.model(source, verifier))

        def forger(source: Source) -> Forger:
            own, estimator = attack_of(source), None
            if isinstance(own, Reprint):
                estimator = attack_of(replace(source, attack=own.estimator))
            sees = channel(self.printer, equipment.attack_scanners[source.attack])
            return Forger(own, sees, channel(source.reprinter, verifier), estimator)

        try:
            model = self.planner.model(self.detector)
            authenticator = restored(spec.authenticators[name], model, "score")
            forgers = {ProbeKind(s.attack, s.reprinted_on): forger(s) for s in self._sources()}
        finally:
            folder.delete_images()
        return Scenario(
            self.conditions,
            spec.templates,
            channel(self.printer, verifier),
            channel(self.printer, equipment.factory_scanners.get(name, verifier)),
            authenticator,
            forgers,
            lambda attack, prints: self._averaging(attack, prints).fitted(folder),
            seed,
            chunk_size=_chunk_size(self.planner),
            store=StoredScores(folder, self.scoring),
        )

    def _sources(self) -> Iterator[Source]:
        for attack in self.scoring:
            if attack != ORIGINAL:
                yield from self.planner.fakes.sources(attack, [self.printer])

    def _averaging(self, attack: str, prints: int) -> "PlannedScenario":
        """The attacker retrains on what it averages. The authenticator's model stays."""
        own = self.planner.originals
        planner = Planner(replace(own, spec=averaging(own.spec, prints), jobs={}), self.planner)
        scoring = _scoring(planner, self.detector, self.printer, [attack])
        return replace(self, planner=planner, scoring=scoring)


def plan_scenarios(
    conditions: dict[str, Label], spec: ExperimentSpec, printer: str, scanner: str, name: str
) -> Iterator[PlannedScenario]:
    """For each assumption, and each model of the authenticator `name`. It meets every limit."""
    alternatives = load_equipment(spec).assumptions
    for assumption in [FITTED, *alternatives]:
        equipment = load_equipment(spec, assumption)
        check_consistency(spec, equipment)
        planner = Planner(Originals(spec, equipment, 0, {}))
        [own] = (each for each in equipment.printers if each.name == printer)
        detectors = [
            each
            for each in planner.detectors()
            if (each.authenticator, each.scanner.name) == (name, scanner) and own in each.printers
        ]
        assumed = conditions | ({"assumption": assumption} if alternatives else {})
        for each in detectors:
            model = {"trained_on": each.trained_on} if len(detectors) > 1 else {}
            scoring = _scoring(planner, each, own, counted_attacks(spec))
            yield PlannedScenario(assumed | model, planner, each, own, scoring)


def _scoring(
    planner: Planner, detector: Detector, printer: Device[Any], attacks: list[str]
) -> dict[str, Job]:
    chunk, kinds = Shard("test", range(_chunk_size(planner))), [ORIGINAL, *attacks]
    jobs = {kind: planner.shard_scores(detector, kind, chunk, [printer]) for kind in kinds}
    return {kind: job for kind, job in jobs.items() if job}


def _chunk_size(planner: Planner) -> int:
    return min(planner.originals.shard_size, LARGEST_CHUNK)
