"""Trains an authenticator on the defender's originals and fakes."""

from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np

from cdplab.authenticators.base import AnyAuthenticator
from cdplab.errors import CdplabError
from cdplab.images import Fakes, Patterns, Pixels
from cdplab.storage.image_sets import common_codes, read_image_set, read_shards
from cdplab.workflow.machine import check_fit_in_memory
from cdplab.workflow.stages.context import Context, PlannedSeed


@dataclass(frozen=True)
class TupleFiles:
    """The shards of the templates, of each source's scans, and of each attack's estimates."""

    templates: list[Path]
    originals: list[list[Path]]
    fakes: list[list[Path]]
    estimates: list[list[Path]]

    def read(self) -> tuple[Patterns, Pixels, Fakes]:
        """As `fit` takes them, for the codes that every source has a scan of."""
        sources = [read_shards(shards) for shards in self.originals + self.fakes]
        if not len(codes := common_codes(sources)):
            raise CdplabError("No code has a fake of every kind. List fewer under its attacks.")
        scans, printers = [source.of(codes).images for source in sources], len(self.originals)
        templates, *estimates = (
            read_shards(shards).of(codes).patterns for shards in [self.templates, *self.estimates]
        )
        # Checked against a forger's estimates, the originals are fakes.
        fakes = [(templates, each) for each in scans[printers:]] + [
            (e, scans[0]) for e in estimates
        ]
        if printers == 1:
            return templates, scans[0], fakes
        return np.tile(templates, (printers, 1, 1)), np.concatenate(scans[:printers]), fakes


def run(
    job: Context,
    spec: AnyAuthenticator,
    seed: PlannedSeed,
    training: TupleFiles,
    validation: TupleFiles,
) -> None:
    sources = [
        shards for files in (training, validation) for shards in files.originals + files.fakes
    ]
    check_fit_in_memory(chain(*sources), "Lower data.px_per_symbol, or use fewer attacks or codes.")
    dots_per_symbol = read_image_set(training.templates[0], slice(0)).dots_per_symbol
    authenticator = spec.using(job.runtime(seed), dots_per_symbol=dots_per_symbol)
    held_back = validation.read() if spec.needs("validation") else None
    authenticator.fit(*training.read(), validation=held_back).save(job.output, job.provenance)
