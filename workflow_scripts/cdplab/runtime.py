"""What a method is told about the job it runs in, and how it reports progress."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cdplab.seeds import Seed

PROGRESS_INTERVAL_S = 15

Item = TypeVar("Item")
log = logging.getLogger("cdplab")


@dataclass(frozen=True)
class Runtime:
    """The method's own random stream, and the torch device to use ("auto" prefers CUDA)."""

    seed: Seed
    device: str = "auto"
    checkpoint: Path | None = None
    """Where long training saves its state, to go on from there if it is interrupted."""


def progress(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Yields `items`, logging whole lines now and then: parallel jobs share one terminal."""
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported >= PROGRESS_INTERVAL_S and done < total:
            reported = now
            left_s = (now - started) * (total - done) / done
            log.info("%d of %d %s, up to %.0f s left", done, total, unit, left_s)
