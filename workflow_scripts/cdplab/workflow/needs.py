"""The memory and time that a job asks of a scheduler, from the size of its work.

The figures are generous, since a job that overruns them on a cluster is killed. Times are for one
slow core in float32. `benchmarks/scaling.py` sets the memory beside what jobs really take.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from cdplab.attacks.base import Attack, Reprint
from cdplab.config.devices import MemorylessSpec, PrinterSpec
from cdplab.config.training import TrainingSpec
from cdplab.workflow.extents import Extent, extent_of
from cdplab.workflow.jobs import Job

NUMPY_MB, TORCH_MB, CUDA_MB = 400, 900, 3000
START_MINUTES = 10
# Partitions refuse longer jobs, and training that is cut off goes on from its checkpoint.
LONGEST_MINUTES = 24 * 60

CHANNEL_MB_PER_DOT, CHANNEL_S_PER_DOT = 3e-3, 1e-5
IMAGE_MB_PER_PX, IMAGE_S_PER_PX = 5e-5, 2e-7
PRODUCTS_PER_S = 5e9
GPU_SPEED_UP = 20
TILE_PX = 2**20
# For a network that has no setting of that name.
ASSUMED_WIDTH = 64


@dataclass(frozen=True)
class Needs:
    mb: float
    seconds: float = 0
    can_use_gpu: bool = False

    def memory_mb(self, on_gpu: bool, attempt: int = 1) -> int:
        libraries = CUDA_MB if on_gpu else TORCH_MB if self.can_use_gpu else NUMPY_MB
        return attempt * math.ceil((libraries + self.mb) / 100) * 100

    def minutes(self, on_gpu: bool, attempt: int = 1) -> int:
        minutes = self.seconds / 60 / (GPU_SPEED_UP if on_gpu else 1)
        return min(attempt * (START_MINUTES + math.ceil(minutes)), LONGEST_MINUTES)


@lru_cache(maxsize=4096)
def needs_of(job: Job) -> Needs:
    return _ESTIMATES[job.rule](job)


@dataclass(frozen=True)
class _Network:
    """What one pass over a pixel takes."""

    products: float
    mb: float
    weights_mb: float

    @classmethod
    def of(cls, spec: Any, px_per_symbol: int) -> "_Network":
        """Counted from the layers: products for each squared channel, values for each channel."""
        products, values = 50 / px_per_symbol**2, 30 / px_per_symbol**2
        if spec.sample_side(8, 2)[1] > 8:  # it works on pixels
            products, values = 30, 10
        # Narrow layers are bound by memory rather than by arithmetic.
        width = getattr(spec, "width", ASSUMED_WIDTH)
        return cls(products * width * max(width, 32), 4e-6 * values * width, 0.1 * width**2)


def _printing(job: Job) -> Needs:
    made, printer = extent_of(job), job.arguments["devices"]["printer"]
    if isinstance(printer, MemorylessSpec):
        return Needs(4 * made.mb, made.px * IMAGE_S_PER_PX)
    finer = 1.0  # as a calibrated printer is
    if isinstance(printer, PrinterSpec):
        finer = max(printer.resolution_dpi / job.arguments["devices"]["code_dpi"], 1)
    dots = (made.symbols * made.dots_per_symbol * finer + 8) ** 2
    working_mb = dots * CHANNEL_MB_PER_DOT + made.px_per_code * IMAGE_MB_PER_PX
    seconds = made.codes * dots * CHANNEL_S_PER_DOT + made.px * IMAGE_S_PER_PX
    return Needs(2.2 * made.mb + working_mb, seconds, can_use_gpu=True)


def _applying(spec: Any, sets: list[Extent], held_mb: float, passes: int = 1) -> Needs:
    """A method that goes through `sets` a code at a time."""
    largest = max(sets, key=lambda each: each.px_per_code)
    mb, px = held_mb + largest.px_per_code * IMAGE_MB_PER_PX, passes * sum(s.px for s in sets)
    if isinstance(spec, TrainingSpec):
        network = _Network.of(spec, largest.px_per_symbol)
        # An attack works in tiles. With no gradients to keep, a layer's values are soon freed.
        at_once = TILE_PX if isinstance(spec, Attack) else math.inf
        mb += network.mb / 3 * min(largest.px_per_code, at_once)
        seconds = px * (IMAGE_S_PER_PX + network.products / PRODUCTS_PER_S)
        return Needs(mb, seconds, can_use_gpu=True)
    if getattr(spec, "features", "f3") != "f3":
        features = 9 * largest.px_per_symbol**2
        return Needs(mb + 200 + 8e-5 * features**2, px * 9 * features / PRODUCTS_PER_S)
    return Needs(mb + 100, px * 5 * IMAGE_S_PER_PX)


def _estimating(job: Job) -> Needs:
    copies = [extent_of(scans) for scans in job.arguments["scans"]]
    # Averaging sums the copies in wider integers.
    return _applying(job.arguments["spec"], copies, copies[0].mb * (1.2 if len(copies) == 1 else 8))


def _scoring(job: Job) -> Needs:
    probes = job.arguments["probes"]
    sets = [extent_of(each[key]) for each in probes for key in ("scans", "enrolled") if key in each]
    # One source is read while the last is still held.
    held_mb = 2.2 * len(sets) / len(probes) * max(each.mb for each in sets)
    copies = 1 if job.arguments["tiles"] == 1 else 1.5  # for tiles are cut out
    passes = len(job.arguments["areas"] or [0])
    return _applying(job.arguments["spec"], sets, copies * held_mb, passes)


def _training(spec: Any, sets: list[Extent], sources: int = 1) -> Needs:
    """`sources` is the number of scans in one sample."""
    like, held_mb = sets[0], sum(each.mb for each in sets) + max(each.mb for each in sets)
    if not isinstance(spec, TrainingSpec):
        once = _applying(spec, sets, held_mb, passes=2)
        return Needs(once.mb + (TORCH_MB if isinstance(spec, Reprint) else 0), once.seconds)
    k, whole_px = like.px_per_symbol, like.symbols * like.px_per_symbol
    crop_px = getattr(spec, "patch_px", None) or k * (getattr(spec, "crop_symbols", 0) or whole_px)
    batch_px = spec.batch_size * sources * min(crop_px, whole_px) ** 2
    all_px = sum(each.px for each in sets)
    # Validation is counted as a pass over all the data.
    px = spec.epochs * (batch_px * (spec.steps_per_epoch or 0) or all_px) + spec.epochs * all_px / 3
    network = _Network.of(spec, k)
    mb, seconds = batch_px * network.mb, px * 3 * network.products / PRODUCTS_PER_S
    if isinstance(spec, Reprint):  # which keeps the channel's gradients too
        dots_per_px = 16 * (like.dots_per_symbol / k) ** 2
        mb += batch_px * dots_per_px * 4 * CHANNEL_MB_PER_DOT
        seconds += px * dots_per_px * 3 * CHANNEL_S_PER_DOT
    return Needs(held_mb + network.weights_mb + mb, seconds, can_use_gpu=True)


def _training_an_attack(job: Job) -> Needs:
    shards = job.arguments["scans"]
    learning = _training(job.arguments["spec"], [extent_of(copies[0]) for copies in shards])
    averaging_mb = 8 * extent_of(shards[0][0]).mb if len(shards[0]) > 1 else 0
    return Needs(learning.mb + averaging_mb, learning.seconds, learning.can_use_gpu)


def _training_an_authenticator(job: Job) -> Needs:
    splits = job.arguments["training"], job.arguments["validation"]
    sources = [shards for split in splits for shards in split["originals"] + split["fakes"]]
    sets = [extent_of(shard) for shards in sources for shard in shards]
    return _training(job.arguments["spec"], sets, len(sources) // 2)


def _summarising(job: Job) -> Needs:
    rows = sum(_score_rows(job.arguments.get("tables", job)))
    return Needs(600 + 3e-5 * rows, 2e-5 * rows)


def _score_rows(tables: Job) -> Iterator[int]:
    for source in tables.inputs:
        if source.rule == "score_probes":
            given = source.arguments
            codes = extent_of(given["templates"]).codes
            yield codes * len(given["probes"]) * len(given["areas"] or [0]) * given["tiles"] ** 2


def _importing(job: Job) -> Needs:
    return Needs(1500 + 3 * extent_of(job).mb, 3 * extent_of(job).codes)


def _answering(job: Job) -> Needs:
    """It repeats the jobs behind it on fresh codes, as often as its findings call for."""
    behind, waiting = set(), list(job.inputs)
    while waiting:
        if (source := waiting.pop()) not in behind:
            behind.add(source)
            waiting += source.inputs
    largest_mb = max(needs_of(source).mb for source in behind)
    return Needs(max(3100, 2 * largest_mb), 12 * 3600, can_use_gpu=True)


_ESTIMATES: dict[str, Callable[[Job], Needs]] = {
    "draw_templates": lambda job: Needs(3 * extent_of(job).mb, extent_of(job).px * IMAGE_S_PER_PX),
    "survey_data": lambda job: Needs(1500, 0.1 * len(job.arguments["templates"])),
    "import_images": _importing,
    "calibrate_devices": lambda job: Needs(TORCH_MB + 1500, 900),
    "print_originals": _printing,
    "print_fakes": _printing,
    "train_attack": _training_an_attack,
    "estimate_templates": _estimating,
    "train_authenticator": _training_an_authenticator,
    "score_probes": _scoring,
    "write_tables": _summarising,
    "draw_figures": _summarising,
    "write_report": _summarising,
    "work_out_theory": lambda job: Needs(1500, 3600),
    "answer_design": _answering,
    "write_design": lambda job: Needs(0),
}
