"""Working on several image files at once, in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from cdplab.data.image_files import pixel_count

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

MOST_THREADS = 4
# A scan of a whole page can take a gigabyte to search.
LARGE_IMAGE_PX = 60_000_000


def threads_for(images: Iterable[Path]) -> int:
    if any(pixel_count(path) > LARGE_IMAGE_PX for path in images):
        return 1
    # A container or a cluster's job may use fewer cores than the machine has.
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, MOST_THREADS)


def in_threads(
    work: Callable[[Item], Outcome], items: Sequence[Item], threads: int
) -> Iterator[Future[Outcome]]:
    """The work on each item, in order. Unlike `Executor.map`, it runs only a few items ahead."""
    with ThreadPoolExecutor(threads) as pool:
        ahead: deque[Future[Outcome]] = deque()
        for item in items:
            ahead.append(pool.submit(work, item))
            if len(ahead) > threads:
                yield ahead.popleft()
        yield from ahead
