"""The jobs that import real templates and scans, in the place of simulated ones."""

from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from cdplab.config.data_folders import Files
from cdplab.config.equipment import Device, Scanner
from cdplab.config.jobs import Job
from cdplab.config.planning.originals import Originals
from cdplab.config.preset_files import Printer
from cdplab.config.real_data import RealData

SHARD_CODES = 250
SURVEYED_SCANS = 8


@dataclass(eq=False)
class RealOriginals(Originals):
    data: RealData

    @property
    def areas(self) -> list[int] | None:
        return self.spec.areas

    @property
    def shard_size(self) -> int:
        return self.spec.codes_per_shard or SHARD_CODES

    @cached_property
    def survey(self) -> Job:
        files, printer = self.data.files, self.equipment.printers[0].name
        scans = {
            role: dict(islice(found.items(), SURVEYED_SCANS))
            for role in ("verifier", "attacker", "factory")
            if (found := self.data.scans(printer, role))
        }
        assert self.spec.data is not None
        return self.job(
            "survey_data",
            ["survey"],
            None,
            replicate=0,
            external=self.data.digests(files.templates, *scans.values()),
            folder=str(Path(self.spec.data.folder).expanduser()),
            templates=_text(files.templates),
            scans={role: _text(found) for role, found in scans.items()},
            px_per_symbol=self.spec.data.px_per_symbol,
            registered=files.registered,
            simulated_dots=self.spec.templates.dots_per_symbol if self.spec.attacks else None,
        )

    def templates(self, split: str, shard: range, stream: str = "template") -> Job:
        """Those of another `stream` are the same templates, each under the next code's id."""
        files = self._of(self.data.files.templates, split, shard)
        if stream != "template":
            codes = self.data.splits[split]
            following = [codes[(number + 1) % len(codes)] for number in shard]
            others = [self.data.files.templates[code] for code in following]
            files = dict(zip(files, others, strict=True))
        return self._imported([stream + "s"], files, None, "", split, shard)

    def scans(
        self,
        printer: Device[Printer],
        scanner: Scanner,
        role: str,
        split: str,
        shard: range,
        copy: int = 0,
    ) -> Job | None:
        return self._scans([printer.name], self.data.scans(printer.name, role), role, split, shard)

    def real_fakes(self, kind: tuple[str, str, str], split: str, shard: range) -> Job | None:
        attack, printer, fake_printer = kind
        names = [attack, f"{fake_printer}-from-{printer}"]
        return self._scans(names, self.data.fakes[kind], "verifier", split, shard)

    def _scans(
        self, names: list[str], files: Files, role: str, split: str, shard: range
    ) -> Job | None:
        if not (scans := self._of(files, split, shard)):
            return None
        templates = {code: self.data.files.templates[code] for code in scans}
        return self._imported([*names, role], templates, scans, role, split, shard)

    def _imported(
        self,
        names: list[str],
        templates: Files,
        scans: Files | None,
        role: str,
        split: str,
        shard: range,
    ) -> Job:
        return self.job(
            "import_images",
            [*names, split],
            shard,
            replicate=0,
            external=self.data.digests(templates, scans or {}),
            survey=self.survey,
            role=role,
            split=split,
            templates=_text(templates),
            scans=_text(scans) if scans else None,
            runs={code: self.data.runs[code] for code in templates},
            registered=self.data.files.registered,
            dots_per_symbol=self.spec.templates.dots_per_symbol,
        )

    def _of(self, files: Files, split: str, shard: range) -> Files:
        codes = self.data.splits[split][shard.start : shard.stop]
        return {code: files[code] for code in codes if code in files}


def _text(files: dict[str, Path]) -> dict[str, str]:
    return {code: str(path) for code, path in files.items()}
