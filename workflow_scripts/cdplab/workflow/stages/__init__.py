"""One file-to-file function for each rule of the workflow, and what each is told about its job.

A job's code is its function's module and all that this imports. So the modules are kept apart
wherever an edit to one mustn't rerun the other: the report reruns no training, and the printer no
import of real scans.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

from cdplab.errors import CdplabError
from cdplab.process import installed_memory_mb
from cdplab.runtime import Runtime
from cdplab.seeds import Seed
from cdplab.storage.atomic import atomic_path
from cdplab.storage.formats import write_header

PlannedSeed = Annotated[Seed, BeforeValidator(lambda pair: Seed(pair[0], tuple(pair[1])))]


@dataclass(frozen=True)
class Context:
    output: Path
    device: str
    checkpoint: Path
    provenance: dict[str, Any]
    check_unchanged: Callable[[], None] = lambda: None
    """Raises if the code, or a file of the user's, is no longer what the run was planned with."""

    @property
    def results(self) -> Path:
        """The experiment's folder."""
        return self.output.parents[1]

    def runtime(self, seed: Seed) -> Runtime:
        return Runtime(seed, self.device, self.checkpoint)

    def record(self, **details: Any) -> None:
        """Writes the job's output as JSON. That comes last, so any other files of it are whole."""
        with atomic_path(self.output) as partial:
            partial.write_text(write_header("results", self.provenance, **details))


def check_fit_in_memory(image_sets: Iterable[Path], advice: str, share: float = 1) -> None:
    """For real scans, whose size the plan couldn't know. `share` of them is to be read."""
    mb = share * sum(path.stat().st_size for path in image_sets) / 1e6
    if mb > installed_memory_mb():
        raise CdplabError(
            f"Training would hold {mb / 1e3:.1f} GB of scans, and this machine has "
            f"{installed_memory_mb() / 1e3:.1f} GB of memory. {advice}"
        )
