"""What every stage is told about its job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator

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

    @property
    def results(self) -> Path:
        """The experiment's folder."""
        return self.output.parents[1]

    def runtime(self, seed: Seed) -> Runtime:
        return Runtime(seed, self.device, self.checkpoint)

    def vouch(self, **details: Any) -> None:
        """Records that the job's files of fixed names are whole, and which job made them."""
        with atomic_path(self.output) as partial:
            partial.write_text(write_header("results", self.provenance, **details))
