"""What a method is told about the job it runs in, and how it reports progress."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from cdplab.seeds import Seed

BAR_AFTER_S = 2
BAR_INTERVAL_S = 0.1
LINE_INTERVAL_S = 15

Item = TypeVar("Item")
log = logging.getLogger("cdplab")
_one_bar = threading.Lock()


@dataclass(frozen=True)
class Runtime:
    """The method's own random stream, and the torch device to use ("auto" prefers CUDA)."""

    seed: Seed
    device: str = "auto"
    checkpoint: Path | None = None
    """Where long training saves its state, to go on from there if it is interrupted."""


def progress(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Yields `items` and, once they prove slow, says how far they are.

    A terminal gets a bar. A workflow's jobs, which write through a pipe, and notebooks get a line
    in the log now and then: parallel jobs share one terminal.
    """
    on_terminal = sys.stderr is not None and sys.stderr.isatty() and os.getenv("TERM") != "dumb"
    return (_with_bar if on_terminal else _with_lines)(items, total, unit)


def _with_lines(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    started = reported = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        now = time.monotonic()
        if now - reported >= LINE_INTERVAL_S and done < total:
            reported = now
            left_s = (now - started) * (total - done) / done
            log.info("%d of %d %s, up to %.0f s left", done, total, unit, left_s)


def _with_bar(items: Iterable[Item], total: int, unit: str) -> Iterator[Item]:
    """Of nested or simultaneous loops, the first that proves slow has the bar until it ends."""
    due, show = time.monotonic() + BAR_AFTER_S, None
    with ExitStack() as stack:
        for done, item in enumerate(items, 1):
            yield item
            if time.monotonic() < due or done >= total:
                continue
            due = time.monotonic() + BAR_INTERVAL_S
            if not show and _one_bar.acquire(blocking=False):
                stack.callback(_one_bar.release)
                show = stack.enter_context(_bar(done, total, unit))
            if show:
                show(done)


@contextmanager
def _bar(done: int, total: int, unit: str) -> Iterator[Callable[[int], None]]:
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import Progress

    console = Console(stderr=True, force_jupyter=False)
    # Redirecting would move a program's own output to stderr.
    bar = Progress(
        console=console,
        transient=True,
        auto_refresh=False,
        redirect_stdout=False,
        redirect_stderr=False,
    )
    task = bar.add_task(escape(unit), total=total, completed=done)

    def make_way(record: logging.LogRecord) -> bool:
        """Erases the bar, so that a message has its line to itself."""
        console.file.write("\r\x1b[2K")
        return True

    log.addFilter(make_way)
    try:
        with bar:
            yield lambda done: bar.update(task, completed=done, refresh=True)
    finally:
        log.removeFilter(make_way)
