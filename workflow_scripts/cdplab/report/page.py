"""The report: one HTML page that needs no network and no script."""

import base64
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml
from PIL import Image

from cdplab.report.base import write_page
from cdplab.report.tables import Table


@dataclass(frozen=True)
class Picture:
    path: Path
    caption: str

    @property
    def leading(self) -> bool:
        """Whether it sums the run up, and so comes before the other tables."""
        name = self.path.stem
        return name.startswith(("heat_", "trend_", "costs")) and not name.endswith("_simulated")

    @property
    def data(self) -> str:
        return base64.b64encode(self.path.read_bytes()).decode()

    @property
    def inches(self) -> float:
        """Its width as drawn, from which the page knows how far it can shrink and stay legible."""
        with Image.open(self.path) as image:
            return round(image.width / image.info["dpi"][0], 2)


@dataclass(frozen=True)
class Verdict:
    """The answer to the design question for one printer and verifier, and its evidence."""

    title: str
    met: bool
    target: str
    headline: str
    sentences: list[str]
    tables: list[Table]
    pictures: list[Picture]


@dataclass(frozen=True)
class Page:
    name: str
    settings: dict[str, Any]
    identity: str
    scope: str
    """Which codes the findings are about."""
    findings: list[str]
    warnings: list[str] = field(default_factory=list)
    controls: list[str] = field(default_factory=list)
    tables: list[Table] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)

    def write(self, path: Path) -> None:
        settings = yaml.safe_dump(self.settings, sort_keys=False, allow_unicode=True)
        write_page(path, __file__, page=self, settings=settings)
