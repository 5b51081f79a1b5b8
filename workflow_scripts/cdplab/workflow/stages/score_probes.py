"""Scores sets of probes against one shard of templates."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cdplab.authenticators.base import AnyAuthenticator
from cdplab.errors import CdplabError
from cdplab.images import Pairs
from cdplab.storage.formats import write_arrays, write_header
from cdplab.storage.image_sets import ImageSet, common_codes, read_image_set
from cdplab.workflow.stages.context import Context, PlannedSeed


@dataclass(frozen=True)
class ProbeSet:
    printer: str
    fake_printer: str
    scans: Path
    enrolled: Path | None = None
    estimates: Path | None = None
    """With swapped roles, what the scans are checked against."""

    def read(self, templates: ImageSet) -> tuple[ImageSet, Pairs]:
        probes, enrolled = read_image_set(self.scans), None
        if self.enrolled:
            factory = read_image_set(self.enrolled)
            probes = probes.of(common_codes([probes, factory]))
            enrolled = factory.of(probes.codes).scans
        if self.estimates:
            templates = read_image_set(self.estimates)
        return probes, Pairs(templates.of(probes.codes).patterns, probes.scans, enrolled)


def run(
    job: Context,
    spec: AnyAuthenticator,
    seed: PlannedSeed,
    model: Path | None,
    areas: list[int] | None,
    tiles: int,
    templates: Path,
    probes: list[ProbeSet],
) -> None:
    """Writes a row for each probe, area and tile. Without `areas`, a code is whole."""
    known = read_image_set(templates)
    method = spec.restored(model).using(job.runtime(seed), dots_per_symbol=known.dots_per_symbol)
    side = min(known.scans.symbols)
    if areas and min(areas) > side:
        raise CdplabError(f"areas: some side must be at most the code's {side} symbols.")
    parts = []
    for probe_set in probes:
        images, whole = probe_set.read(known)
        for symbols in [area for area in areas or [side] if area <= side]:
            pairs = whole.centre(symbols, tiles) if areas else whole
            per_code = len(pairs) // len(whole)
            enrolled = pairs.enrolled.pixels if pairs.enrolled else None
            scores, features = method.score_with_features(*pairs.arrays, enrolled)
            if not np.isfinite(scores).all():
                raise CdplabError(
                    f"{spec.method} gave {probe_set.scans} a score that isn't finite."
                )
            part = {
                "printer": np.full(len(pairs), probe_set.printer),
                "fake_printer": np.full(len(pairs), probe_set.fake_printer),
                "symbols": np.full(len(pairs), symbols),
                "tile": np.tile(np.arange(per_code), len(whole)),
                "code": images.codes.repeat(per_code),
                "run": images.runs.repeat(per_code),
                "score": scores.astype(np.float64),
            }
            parts.append(part if features is None else part | {"features": features})
    columns = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    write_arrays(job.output, write_header("scores", job.provenance), columns)
