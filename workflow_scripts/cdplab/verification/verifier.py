"""An enrolled model: its file, and its verdicts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Self

import cv2
import numpy as np
from pydantic import ValidationError

from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.config.training import TrainingSpec
from cdplab.errors import CdplabError
from cdplab.images import Floats, Patterns, Pixels
from cdplab.scans.image_files import read_scan, read_template
from cdplab.scans.registration.single import CodeNotFoundError, RegistrationError
from cdplab.storage.models import Model, read_arrays, write_arrays
from cdplab.verification.captures import RIM_SYMBOLS, Capture, align, is_cropped
from cdplab.verification.quality import Flaw
from cdplab.verification.record import Record
from cdplab.verification.scores import MISMATCH, SAME_PRINT, Score
from cdplab.verification.verdicts import Result, Verdict

FORMAT = "verifier"
ANOTHER_PRINT = Verdict.FAKE, "It is another print than the one that was enrolled."
POOR_ENROLLED_SCAN = (
    Verdict.TOO_POOR,
    "It doesn't match its enrolled scan, but that scan is itself unlike a good one of an original.",
)

File = str | PathLike[str]


@dataclass(frozen=True)
class Examined:
    """All that is known of an image before it is scored."""

    capture: Capture | None
    objection: tuple[Verdict, str] | None = None
    enrolled_score: float | None = None
    enrolled_is_poor: bool = False


@dataclass(frozen=True)
class Verifier:
    record: Record
    models: Mapping[str, Model]

    @classmethod
    def load(cls, path: File) -> Self:
        arrays, header = read_arrays(Path(path), FORMAT)
        try:
            record = Record.model_validate(header.get("record"))
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise CdplabError(f"{path} is damaged: its record is wrong at '{place}'.") from None
        models = {name: Model() for name in record.scores}
        for key, values in arrays.items():
            name, _, own_key = key.partition("/")
            if name not in models or not np.isfinite(values).all():
                raise CdplabError(f"{path} is damaged: its array '{key}' is wrong.")
            models[name].arrays[own_key] = values
        return cls(record, models)

    def save(self, path: File, replace_existing: bool = False) -> None:
        if Path(path).exists() and not replace_existing:
            raise CdplabError(f"{path} exists already, and was left as it is.")
        arrays = {
            f"{name}/{key}": values
            for name, model in self.models.items()
            for key, values in model.arrays.items()
        }
        unused = set(TrainingSpec.model_fields) - {"precision"}
        record = self.record.model_dump(mode="json", exclude={"scores": {"__all__": unused}})
        write_arrays(Path(path), FORMAT, arrays, {}, record=record)

    def verify(
        self,
        template: Patterns | File,
        image: Pixels | File,
        enrolled: Pixels | File | None = None,
    ) -> Result:
        """`enrolled` is the factory's scan of the very item that `image` should show."""
        return self.judge(self.examine(template, image, enrolled))

    def examine(
        self,
        template: Patterns | File,
        image: Pixels | File,
        enrolled: Pixels | File | None = None,
    ) -> Examined:
        """Reads, aligns and checks the quality. Several threads may do so at once."""
        pattern, pixels = self._pattern(template), _pixels(image)
        reference = None if enrolled is None else self._reference(pattern, enrolled, pixels)
        try:
            capture = align(pattern, pixels, self.record.px_per_symbol)
        except RegistrationError as error:
            if isinstance(error, CodeNotFoundError) and self._is_some_code(pattern, pixels):
                return Examined(
                    None, (Verdict.FAKE, "It is a clear code, but not this template's.")
                )
            return Examined(None, (Verdict.TOO_POOR, str(error)))
        flaw, objection = self.record.gate.flaw(capture), None
        if flaw:
            objection = (Verdict.FAKE if flaw.shows_a_fake else Verdict.TOO_POOR), flaw.value
        if reference is None:
            return Examined(capture, objection)
        likeness = float(SAME_PRINT.of([capture], [reference])[0])
        return Examined(capture, objection, likeness, self.record.gate.flaw(reference) is not None)

    def judge(self, examined: Examined) -> Result:
        record, likeness = self.record, examined.enrolled_score
        score = None
        if examined.capture is not None:
            score = float(self._score(record.method).of([examined.capture])[0])
        if examined.objection:
            verdict, reason = examined.objection
        elif score is None or not score >= record.threshold:
            verdict, reason = Verdict.FAKE, "It matches its template less well than originals do."
        elif likeness is not None and not likeness >= record.same_print.threshold:
            verdict, reason = POOR_ENROLLED_SCAN if examined.enrolled_is_poor else ANOTHER_PRINT
        else:
            also = "" if likeness is None else " and its enrolled scan"
            verdict, reason = Verdict.GENUINE, f"It matches its template{also}."
        result = Result(verdict, score, record.threshold, record.method, reason, likeness)
        if likeness is None:
            return result
        return replace(result, enrolled_threshold=record.same_print.threshold)

    def suspect_map(self, capture: Capture) -> Floats:
        """The probability that each symbol is wrong. It shows a forger what to mend."""
        return np.pad(self._score(MISMATCH).suspect_map(capture), RIM_SYMBOLS)

    def _score(self, name: str) -> Score:
        return Score(self.record.scores[name], self.models[name])

    def _pattern(self, template: Patterns | File) -> Patterns:
        if isinstance(template, np.ndarray):
            pattern, name = template, "The template"
        else:
            pattern, name = read_template(Path(template), MAX_DOTS_PER_SIDE), str(template)
        if pattern.shape != self.record.symbols:
            its, ours = (
                " by ".join(map(str, s[::-1])) for s in (pattern.shape, self.record.symbols)
            )
            raise CdplabError(
                f"{name} has {its} symbols, and the model's threshold holds for {ours} only. "
                "Enroll codes of this size."
            )
        if pattern.min() == pattern.max():
            raise CdplabError(f"{name} is blank.")
        return pattern

    def _reference(self, pattern: Patterns, enrolled: Pixels | File, probe: Pixels) -> Capture:
        name = "The enrolled scan" if isinstance(enrolled, np.ndarray) else str(enrolled)
        pixels = _pixels(enrolled)
        if np.array_equal(pixels, probe):
            raise CdplabError(
                f"{name} is the very image that is to be verified, so comparing them proves "
                "nothing. Capture the item afresh."
            )
        try:
            reference = align(pattern, pixels, self.record.px_per_symbol)
        except RegistrationError as error:
            raise CdplabError(f"{name} can't serve as the enrolled scan. {error}") from None
        if self.record.gate.flaw(reference) is Flaw.COARSE:
            raise CdplabError(f"{name} can't serve as the enrolled scan. {Flaw.COARSE.value}")
        return reference

    def _is_some_code(self, pattern: Patterns, pixels: Pixels) -> bool:
        """Whether the whole image is one well captured code, which the search can't have missed."""
        if not is_cropped(pattern, pixels):
            return False
        rows, columns = (n * self.record.px_per_symbol for n in pattern.shape)
        resized = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        cropped = np.asarray(resized, pixels.dtype)
        return self.record.gate.shows_a_code(Capture(pattern, cropped, len(pixels) / len(pattern)))


def _pixels(image: Pixels | File) -> Pixels:
    return image if isinstance(image, np.ndarray) else read_scan(Path(image))
