"""An enrolled model: its record, its file, and its verdicts on images."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Annotated, Literal, Self, cast

import cv2
import numpy as np
from pydantic import Field, ValidationError

from cdplab.authenticators import Mismatch
from cdplab.authenticators.base import Authenticator, BuiltInAuthenticator
from cdplab.config.spec import Fraction, Spec
from cdplab.config.templates import MAX_DOTS_PER_SIDE
from cdplab.config.training import TrainingSpec
from cdplab.data.image_files import read_scan, read_template
from cdplab.errors import CdplabError
from cdplab.evaluation.intervals import clopper_pearson
from cdplab.images import Floats, Patterns, Pixels, as_array, as_patterns
from cdplab.scans.registration.single import CodeNotFoundError, RegistrationError
from cdplab.storage.models import Model, read_arrays, write_arrays
from cdplab.verification.captures import RIM_SYMBOLS, Capture, Flaw, Gate, align, is_cropped
from cdplab.verification.damage import Damage
from cdplab.verification.settings import Protection
from cdplab.verification.verdicts import (
    POOR_ENROLLED_SCAN,
    Decision,
    Doubts,
    Reading,
    SamePrintRule,
    Verdict,
    likeness,
    objection,
    objection_to_print,
    read,
    refusal,
    scores_of,
    suspicion_of,
)

FORMAT = "verifier"
# What the file calls its scores and its damage finder.
MISMATCH, CORRELATION, FINDER = "mismatch", "correlation", "damage"
NOTABLE_REACH = 0.05
ANOTHER_CODE = Verdict.FAKE, "It is a clear code, but not this template's."
ONLY_PHOTOCOPIES = "This model rules out photocopies only, not a forger's reprint."

File = str | PathLike[str]


class Rate(Spec):
    """A count out of a total, with the 95% interval of its share."""

    count: int
    total: int
    low: float
    high: float

    @classmethod
    def of(cls, passed: Iterable[bool]) -> Self:
        outcomes = list(passed)
        count, total = int(sum(outcomes)), len(outcomes)
        low, high = clopper_pearson(count / total, total)
        return cls(count=count, total=total, low=low, high=high)

    @property
    def share(self) -> float:
        return self.count / self.total


class FakeTrial(Spec):
    """How many fakes of one kind passed."""

    kind: str
    simulated: bool
    passed: dict[str, Rate]
    """By score: the model's, and correlation."""
    with_enrolled: Rate | None = None
    """Those that also pass for the enrolled print, where that was tried."""


class Measurements(Spec):
    """What an enrolment reports."""

    codes: dict[str, int]
    """How many originals served for `training`, `validation` and the `threshold`."""
    pretrained: bool
    miss_rate_interval: tuple[float, float]
    """Where the miss rate of this very threshold lies, with 95% confidence."""
    refused: int
    """The held-out originals that the gate stopped."""
    outliers: int = 0
    """The originals that were left out as damaged or unlike the others."""
    worst_aucs: dict[str, float] = Field(default={}, exclude=True)
    """Only in version 1, which chose among several scores."""
    attacker_ber: float
    simulated_originals: Rate
    """Those that reach the threshold: a check of the simulator."""
    trials: list[FakeTrial]
    notes: list[str]


class Record(Spec):
    """What an enrolment decided and measured. None of it names or shows a code."""

    symbols: tuple[int, int]
    """Rows and columns."""
    px_per_symbol: Annotated[int, Field(ge=1, le=16)]
    method: Literal["mismatch", "synthetic_reference", "codebook", "correlation"]
    """Any but the first is from version 1."""
    threshold: float
    miss_rate: Fraction
    """The share of fresh originals that is expected not to be called genuine, at most."""
    gate: Gate
    same_print: SamePrintRule
    scores: dict[str, BuiltInAuthenticator]
    """That of `method`, and the mismatch detector, which draws the maps. Only built-in methods,
    so that a file can't name code to run."""
    findings: Measurements
    doubts: Doubts | None = None
    """None in version 1."""
    against: Protection = "one-print"
    needs_enrolled: bool = False
    """Whether fakes pass unless they are compared with the item's enrolled scan."""


@dataclass(frozen=True)
class Examined:
    capture: Capture | None
    """None if no code was found."""
    result: Decision


@dataclass(frozen=True, repr=False)
class Verifier:
    """What `enroll` makes. It judges captures of codes from one printer, paper and scanner."""

    record: Record
    models: Mapping[str, Model]

    @classmethod
    def load(cls, path: File) -> Self:
        """What `save` or `cdplab enroll` wrote, in this version or an earlier one."""
        arrays, header = read_arrays(Path(path), FORMAT)
        try:
            record = Record.model_validate(header.get("record"))
        except ValidationError as error:
            place = ".".join(map(str, error.errors()[0]["loc"]))
            raise CdplabError(f"{path} is damaged: its record is wrong at '{place}'.") from None
        except CdplabError as error:
            raise CdplabError(f"{path} is damaged: {error}") from None
        if record.method not in record.scores or type(record.scores.get(MISMATCH)) is not Mismatch:
            raise CdplabError(f"{path} is damaged: its record is wrong at 'scores'.")
        models = {name: Model() for name in [*record.scores, *[FINDER] * bool(record.doubts)]}
        for key, values in arrays.items():
            name, _, own_key = key.partition("/")
            if name not in models or not np.isfinite(values).all():
                raise CdplabError(f"{path} is damaged: its array '{key}' is wrong.")
            models[name].arrays[own_key] = values
        return cls(record, models)

    def save(self, path: File, replace_existing: bool = False) -> None:
        """One safetensors file, which holds no template, scan, id or path."""
        if Path(path).exists() and not replace_existing:
            raise CdplabError(f"{path} exists already, and was left as it is.")
        arrays = {
            f"{name}/{key}": values
            for name, model in self.models.items()
            for key, values in model.arrays.items()
        }
        unused = {"seed", *TrainingSpec.model_fields} - {"precision"}  # by scoring
        record = self.record.model_dump(mode="json", exclude={"scores": {"__all__": unused}})
        write_arrays(Path(path), FORMAT, arrays, {}, record=record)

    def verify(
        self,
        template: Patterns | File,
        image: Pixels | File,
        enrolled: Pixels | File | None = None,
    ) -> Decision:
        """Judges one image, which needn't be cropped or aligned. Each may be an array or a file.

        `enrolled` is the factory's scan of the very item that `image` should show.
        """
        return self.examine(template, image, enrolled).result

    def examine(
        self,
        template: Patterns | File,
        image: Pixels | File,
        enrolled: Pixels | File | None = None,
    ) -> Examined:
        """The same, with the aligned capture. Several threads may call it at once."""
        if enrolled is None and self.record.needs_enrolled:
            raise CdplabError(
                "This model can't tell a reprint from an original by the template alone. Give the "
                "factory's scan of the item with --enrolled."
            )
        pattern, pixels = self._pattern(template), _pixels(image)
        reference = None if enrolled is None else self._reference(pattern, enrolled, pixels)
        try:
            capture = align(pattern, pixels, self.record.px_per_symbol)
        except RegistrationError as error:
            if isinstance(error, CodeNotFoundError) and self._is_some_code(pattern, pixels):
                return Examined(None, self.result(*ANOTHER_CODE))
            return Examined(None, self.result(Verdict.TOO_POOR, str(error)))
        return Examined(capture, self.judge(capture, reference))

    def judge(self, capture: Capture, enrolled: Capture | None = None) -> Decision:
        """The verdict on a capture that is aligned already."""
        record, reading = self.record, self._read(capture)
        score = reading.score
        if record.method != MISMATCH:
            score = float(scores_of([capture], self._fitted(record.method))[0])
        found = objection(reading, score, record.threshold, record.gate, record.doubts)

        alike = None
        if enrolled is not None:
            reference = self._read(enrolled)
            damage = Damage(reading.damage.hidden | reference.damage.hidden)
            alike = likeness(damage.mend(capture), damage.mend(enrolled), damage.hidden)
            poor = refusal(reference, record.gate) is not None
            found = found or objection_to_print(
                reading, alike, record.same_print, record.doubts, poor
            )
            if damage.is_extensive:
                found = found or POOR_ENROLLED_SCAN

        verdict, reason = found or (Verdict.GENUINE, self._why_genuine(reading, alike is not None))
        limit = None if alike is None else record.same_print.threshold
        result = self.result(verdict, reason)
        return replace(result, score=score, enrolled_score=alike, enrolled_threshold=limit)

    def result(self, verdict: Verdict, reason: str) -> Decision:
        """With no score."""
        record = self.record
        return Decision(
            verdict, None, record.threshold, record.method, reason, against=record.against
        )

    def suspect_map(self, capture: Capture) -> Floats:
        """The probability that each symbol is wrong. It shows a forger what to mend."""
        return np.pad(suspicion_of(capture, self._detector), RIM_SYMBOLS)

    def __repr__(self) -> str:
        record, (rows, columns) = self.record, self.record.symbols
        return f"<Verifier of {columns} by {rows} symbols, at {record.px_per_symbol} px per symbol>"

    def _why_genuine(self, reading: Reading, with_enrolled: bool) -> str:
        said = ["It matches its template" + " and its enrolled scan" * with_enrolled + "."]
        if reading.damage.reach > NOTABLE_REACH:
            said.append(f"Only the intact part was judged: {reading.damage.words}.")
        if self.record.against == "photocopy":
            said.append(ONLY_PHOTOCOPIES)
        return " ".join(said)

    def _read(self, capture: Capture) -> Reading:
        return read(capture, self._detector, self.models.get(FINDER))

    @cached_property
    def _detector(self) -> Mismatch:
        return cast(Mismatch, self._fitted(MISMATCH))

    def _fitted(self, name: str) -> Authenticator:
        """On the CPU, since a threshold must mean the same on every machine."""
        fitted = self.record.scores[name].restored(self.models[name])
        return fitted.using(device="cpu", px_per_symbol=self.record.px_per_symbol)

    def _pattern(self, template: Patterns | File) -> Patterns:
        if isinstance(template, str | PathLike):
            pattern, name = read_template(Path(template), MAX_DOTS_PER_SIDE), str(template)
        else:
            pattern, name = as_patterns(as_array(template)), "The template"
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
        name = str(enrolled) if isinstance(enrolled, str | PathLike) else "The enrolled scan"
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
        if self.record.gate.is_coarse(reference):
            raise CdplabError(f"{name} can't serve as the enrolled scan. {Flaw.COARSE.value}")
        return reference

    def _is_some_code(self, pattern: Patterns, pixels: Pixels) -> bool:
        """Whether the whole image is one well captured code, which the search can't have missed."""
        if not is_cropped(pattern, pixels) or pixels.min() == pixels.max():
            return False
        rows, columns = (n * self.record.px_per_symbol for n in pattern.shape)
        resized = cv2.resize(pixels, (columns, rows), interpolation=cv2.INTER_AREA)
        cropped = np.asarray(resized, pixels.dtype)
        gate = self.record.doubts.usual if self.record.doubts else self.record.gate
        return gate.shows_a_code(Capture(pattern, cropped, len(pixels) / len(pattern)))


def _pixels(image: Pixels | File) -> Pixels:
    return read_scan(Path(image)) if isinstance(image, str | PathLike) else as_array(image)
