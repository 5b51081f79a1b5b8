"""The memory, time and GPU that a job asks for.

A job that overruns them on a cluster is killed, so they are generous, and each retry doubles them.
`benchmarks/scaling.py` sets the memory beside what jobs really take.
"""

import math
import shutil
import subprocess
import sys
from functools import cache, lru_cache
from typing import NamedTuple

from cdplab.config.devices import UM_PER_INCH, MemorylessSpec
from cdplab.method import Method, NeuralMethod
from cdplab.workflow.code_digest import PACKAGE_FOLDER
from cdplab.workflow.jobs import Job

# For libraries and working arrays, whatever the job's size.
PLAIN_MB, NETWORK_MB, GPU_MB = 1000, 1500, 3200
# For a job that holds no set of images, such as the report.
FLAT_MB = 2500
# To work on one code, in floats: for a pixel of its scan, and for a dot on the printer's grid.
BYTES_PER_PX, BYTES_PER_DOT = 100, 3000
# With gradients: for a value in a network's widest layer, and for a dot that it has printed.
BYTES_PER_VALUE, BYTES_PER_TRAINED_DOT = 45, 200_000
# Weights, their gradients and the optimiser's state, for a network's width squared.
BYTES_PER_SQUARED_WIDTH = 50_000
# The size of real scans is known only once they are read. So they are taken to be large.
REAL_SYMBOLS, REAL_PX_PER_SYMBOL = 228, 8

# For one slow core in float32: a pixel that a job reads or writes; a value in a network's widest
# layer, for each of its channels; and a dot that a network has printed.
SECONDS_PER_PX, SECONDS_PER_VALUE, SECONDS_PER_TRAINED_DOT = 2e-6, 8e-9, 5e-4
GPU_SPEED_UP = 20
# Besides that. Asking for no more than it takes keeps a job within a short partition's limit.
START_MINUTES, OWN_METHOD_MINUTES = 15, 4 * 60
RULE_MINUTES = {"calibrate_devices": 60, "work_out_theory": 70, "answer_design": 12 * 60}
# Partitions refuse longer jobs, and training that is cut off goes on from its checkpoint.
MOST_MINUTES = 24 * 60


def memory_mb(job: Job, on_gpu: bool = False, attempt: int = 1) -> int:
    mb: float = GPU_MB if on_gpu else NETWORK_MB if job.is_network else PLAIN_MB
    if isinstance(method := job.arguments.get("spec"), NeuralMethod):
        mb += method.width**2 * BYTES_PER_SQUARED_WIDTH / 1e6
    if job.rule == "answer_design":  # which repeats the jobs behind it, on more codes
        mb += max(FLAT_MB, 2 * _most_behind(job))
    elif sizes := _images_held(job):
        mb += _images_mb(sizes) + (0 if on_gpu else _batch_mb(job, sizes))
    else:
        mb = FLAT_MB
    return math.ceil(mb / 100) * 100 * 2 ** (attempt - 1)


def minutes(job: Job, on_gpu: bool = False, attempt: int = 1) -> int:
    method, sizes = job.arguments.get("spec"), _images_held(job)
    is_own = isinstance(method, Method) and ":" in method.method  # whose speed is unknown
    first = OWN_METHOD_MINUTES if is_own else RULE_MINUTES.get(job.rule, START_MINUTES)
    seconds = sum(size.px for size in sizes) * SECONDS_PER_PX
    if isinstance(method, NeuralMethod):
        seconds += _network_seconds(job, method, sizes) / (GPU_SPEED_UP if on_gpu else 1)
    return min((first + math.ceil(seconds / 60)) * 2 ** (attempt - 1), MOST_MINUTES)


def can_use_gpu(job: Job) -> bool:
    if job.rule.startswith("print_"):
        return not isinstance(job.arguments["devices"]["printer"], MemorylessSpec)
    return job.is_network or job.rule == "answer_design"


@cache
def has_usable_gpu() -> bool:
    """Asking torch takes seconds and much memory, so another process does, if there is a driver."""
    if not shutil.which("nvidia-smi"):
        return False
    question = "from cdplab.learning.devices import gpus_for; exit(not gpus_for('auto'))"
    command = [sys.executable, "-c", question]
    return not subprocess.run(command, cwd=PACKAGE_FOLDER.parent, capture_output=True).returncode


class ImageSize(NamedTuple):
    codes: int
    symbols: int
    dots_per_symbol: int
    px_per_symbol: int = 1
    bytes_per_px: int = 1

    @property
    def px(self) -> int:
        return self.codes * (self.symbols * self.px_per_symbol) ** 2


@lru_cache(maxsize=4096)
def size_of(job: Job) -> ImageSize | None:
    """Of the images that it writes, if any."""
    given = job.arguments
    if job.rule == "draw_templates":
        return ImageSize(given["count"], given["spec"].symbols, given["spec"].dots_per_symbol)
    if job.rule == "import_images":
        dots, px = given["survey"].arguments["dots_per_symbol"], REAL_PX_PER_SYMBOL
        return ImageSize(len(given["templates"]), REAL_SYMBOLS, dots, px if given["scans"] else 1)
    if job.rule not in ("estimate_templates", "print_originals", "print_fakes"):
        return None
    size = ImageSize(*next(filter(None, map(size_of, job.inputs)))[:3])
    if not (devices := given.get("devices")) or not (scanner := devices["scanner"]):
        return size
    if devices["survey"]:
        return size._replace(px_per_symbol=REAL_PX_PER_SYMBOL)
    px = scanner.px_per_symbol(UM_PER_INCH / devices["code_dpi"], size.dots_per_symbol)
    return size._replace(px_per_symbol=px, bytes_per_px=scanner.bit_depth // 8)


def _images_held(job: Job) -> list[ImageSize]:
    """The finest first. Tables and figures read theirs a piece at a time."""
    held = [job, *job.inputs] if size_of(job) or "spec" in job.arguments else []
    return sorted(filter(None, map(size_of, held)), key=lambda size: -size.px_per_symbol)


def _images_mb(sizes: list[ImageSize]) -> float:
    """They are held as they were read, and once more while they are joined, averaged or cut."""
    held = sum(size.px * size.bytes_per_px for size in sizes)
    _, symbols, dots, px, _ = sizes[0]
    return (2 * held + symbols**2 * (px**2 * BYTES_PER_PX + dots**2 * BYTES_PER_DOT)) / 1e6


def _batch(job: Job, sizes: list[ImageSize]) -> tuple[float, float]:
    """The values in a training batch's widest layer, and the dots that it prints, if it trains."""
    method, (_, symbols, dots, px, _) = job.arguments.get("spec"), sizes[0]
    if not (isinstance(method, NeuralMethod) and job.rule.startswith("train_")):
        return 0, 0
    # An authenticator's sample has a scan from each source.
    sources = job.arguments.get("training", {})
    scans = sum(len(sources[kind]) for kind in sources if kind != "templates") or 1
    side = method.sample_side(symbols, px)[1] / method.stem_stride
    cells = method.batch_size * scans * side**2
    return cells * method.width, cells * dots**2 * any(map(method.needs, ("channel", "verifier")))


def _batch_mb(job: Job, sizes: list[ImageSize]) -> float:
    values, dots = _batch(job, sizes)
    return (values * BYTES_PER_VALUE + dots * BYTES_PER_TRAINED_DOT) / 1e6


def _network_seconds(job: Job, method: NeuralMethod, sizes: list[ImageSize]) -> float:
    px = sizes[0].px_per_symbol
    cells_per_px = (method.sample_side(1, px)[1] / method.stem_stride / px) ** 2
    # Narrow layers are bound by memory rather than by arithmetic.
    per_value = SECONDS_PER_VALUE * max(method.width, 32)
    one_pass = sum(size.px for size in sizes) * cells_per_px * method.width * per_value
    values, dots = _batch(job, sizes)
    if not values:
        return one_pass
    # Gradients triple a pass, and validation is about a third of one.
    step = 3 * values * per_value + dots * SECONDS_PER_TRAINED_DOT
    training = step * method.steps_per_epoch if method.steps_per_epoch else 3 * one_pass
    return method.epochs * (training + one_pass / 3)


@lru_cache(maxsize=4096)
def _most_behind(job: Job) -> float:
    own = _images_mb(sizes) + _batch_mb(job, sizes) if (sizes := _images_held(job)) else 0
    return max([own, *map(_most_behind, job.inputs)])
