"""Trains an authenticator on the defender's originals and fakes."""

from dataclasses import dataclass
from pathlib import Path

from cdplab.authenticators.interface import authenticator_module
from cdplab.config.authenticators import AuthenticatorSpec
from cdplab.images import Tuples
from cdplab.runtime import Runtime
from cdplab.stages.context import Context, PlannedSeed
from cdplab.storage.image_sets import read_shards
from cdplab.storage.models import write_model


@dataclass(frozen=True)
class TupleFiles:
    """The shards of the templates, and of each source's scans."""

    templates: list[Path]
    originals: list[list[Path]]
    fakes: list[list[Path]]

    def read(self) -> Tuples:
        return Tuples(
            read_shards(self.templates).patterns,
            [read_shards(shards).scans for shards in self.originals],
            [read_shards(shards).scans for shards in self.fakes],
        )


def run(
    job: Context,
    spec: AuthenticatorSpec,
    seed: PlannedSeed,
    training: TupleFiles,
    validation: TupleFiles,
) -> None:
    runtime = Runtime(seed, job.device)
    model = authenticator_module(spec).fit(spec, training.read(), validation.read(), runtime)
    write_model(job.output, model, job.provenance)
