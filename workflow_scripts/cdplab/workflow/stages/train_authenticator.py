"""Trains an authenticator on the defender's originals and fakes."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.errors import CdplabError
from cdplab.images import Tuples
from cdplab.storage.image_sets import common_codes, read_shards
from cdplab.storage.models import write_model
from cdplab.workflow.machine import check_fit_in_memory
from cdplab.workflow.stages.context import Context, PlannedSeed


@dataclass(frozen=True)
class TupleFiles:
    """The shards of the templates, of each source's scans, and of each attack's estimates."""

    templates: list[Path]
    originals: list[list[Path]]
    fakes: list[list[Path]]
    estimates: list[list[Path]]

    def read(self) -> Tuples:
        """The codes that every source has a scan of."""
        sources = [read_shards(shards) for shards in self.originals + self.fakes]
        if not len(codes := common_codes(sources)):
            raise CdplabError("No code has a fake of every kind. List fewer under its attacks.")
        scans, genuine = [source.of(codes).scans for source in sources], len(self.originals)
        templates, *estimates = (
            read_shards(shards).of(codes).patterns for shards in [self.templates, *self.estimates]
        )
        return Tuples(templates, scans[:genuine], scans[genuine:], estimates)


def run(
    job: Context,
    spec: AuthenticatorSpec,
    seed: PlannedSeed,
    training: TupleFiles,
    validation: TupleFiles,
) -> None:
    sources = [
        shards for files in (training, validation) for shards in files.originals + files.fakes
    ]
    check_fit_in_memory(chain(*sources), "Lower data.px_per_symbol, or use fewer attacks or codes.")
    runtime = job.runtime(seed)
    model = authenticator_module(spec).fit(spec, training.read(), validation.read(), runtime)
    write_model(job.output, model, job.provenance)
