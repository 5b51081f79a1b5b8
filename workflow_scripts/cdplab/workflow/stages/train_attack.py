"""Trains an attack on the attacker's own pairs."""

from dataclasses import dataclass, replace
from pathlib import Path

from cdplab.attacks.interface import attack_module, reprint_module
from cdplab.attacks.workshop import Workshop
from cdplab.authenticators.interface import authenticator_module
from cdplab.config.attacks import AttackSpec, Reprint
from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.runtime import Runtime
from cdplab.storage.image_sets import read_codes, read_shards
from cdplab.storage.models import Model, read_model, write_model
from cdplab.workflow.machine import check_fit_in_memory
from cdplab.workflow.stages.context import Context, PlannedSeed
from cdplab.workflow.stages.devices import Devices


@dataclass(frozen=True)
class WorkshopFiles:
    own: Devices
    estimator: Path | None = None
    verifier: Devices | None = None
    detector: AuthenticatorSpec | None = None
    detector_model: Path | None = None

    def open(self, runtime: Runtime) -> Workshop:
        printer, scanner, code_dpi = self.own.open("attacker")
        estimator = read_model(self.estimator) if self.estimator else Model()
        workshop = Workshop(estimator, printer, code_dpi, scanner)
        if self.detector is None or self.verifier is None:
            return workshop
        learnt = read_model(self.detector_model) if self.detector_model else Model()
        return replace(
            workshop,
            verifier_scanner=self.verifier.open("verifier")[1],
            detector=authenticator_module(self.detector).scorer(self.detector, learnt, runtime),
        )


def run(
    job: Context,
    spec: AttackSpec,
    seed: PlannedSeed,
    templates: list[Path],
    scans: list[list[Path]],
    training_codes: int,
    validation_codes: int,
    workshop: WorkshopFiles | None,
) -> None:
    """`scans` holds, for each shard, every print that the attack averages."""
    # Real scans can be missing, or fail to register.
    spare = sum(len(read_codes(copies[0])) for copies in scans) - validation_codes
    if spare < 1:
        raise CdplabError("The attacker's split has too few scans to learn from.")
    share = min(training_codes / spare, 1)
    check_fit_in_memory((copies[0] for copies in scans), "Lower training_codes.", share)
    known = read_shards(templates)

    def pairs(rows: slice) -> Pairs:
        scanned = read_shards(scans, rows)
        return Pairs(known.of(scanned.codes).patterns, scanned.scans)

    training, validation = pairs(slice(min(training_codes, spare))), pairs(slice(spare, None))
    runtime = job.runtime(seed)
    if isinstance(spec, Reprint):
        assert workshop is not None
        model = reprint_module(spec).fit(
            spec, training, validation, workshop.open(runtime), runtime
        )
    else:
        model = attack_module(spec).fit(spec, training, validation, runtime)
    write_model(job.output, model, job.provenance)
