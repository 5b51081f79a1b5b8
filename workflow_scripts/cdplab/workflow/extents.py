"""How many images a planned job writes, and how large they are."""

from dataclasses import dataclass, replace
from functools import lru_cache

from cdplab.config.devices import UM_PER_INCH
from cdplab.workflow.jobs import Job

# The size of real scans is known only once they are read. So they are taken to be large.
REAL_SYMBOLS, REAL_PX_PER_SYMBOL = 228, 8


@dataclass(frozen=True)
class Extent:
    codes: int
    symbols: int
    """Along a side."""
    dots_per_symbol: int
    px_per_symbol: int = 1
    bytes_per_px: int = 1

    @property
    def px_per_code(self) -> int:
        return (self.symbols * self.px_per_symbol) ** 2

    @property
    def px(self) -> int:
        return self.codes * self.px_per_code

    @property
    def mb(self) -> float:
        return self.px * self.bytes_per_px / 1e6


@lru_cache(maxsize=4096)
def extent_of(job: Job) -> Extent:
    """Of the image set that `job` writes."""
    given = job.arguments
    if job.rule == "draw_templates":
        return Extent(given["count"], given["spec"].symbols, given["spec"].dots_per_symbol)
    if job.rule == "import_images":
        px_per_symbol = REAL_PX_PER_SYMBOL if given["scans"] else 1
        codes = len(given["templates"])
        dots_per_symbol = given["survey"].arguments["dots_per_symbol"]
        return Extent(codes, REAL_SYMBOLS, dots_per_symbol, px_per_symbol)
    if job.rule == "estimate_templates":
        return replace(extent_of(given["scans"][0]), px_per_symbol=1, bytes_per_px=1)
    patterns, scanner = extent_of(given["patterns"]), given["devices"]["scanner"]
    if scanner is None:
        return patterns
    if given["devices"]["survey"]:
        return replace(patterns, px_per_symbol=REAL_PX_PER_SYMBOL)
    px_per_symbol = scanner.px_per_symbol(
        UM_PER_INCH / given["devices"]["code_dpi"], patterns.dots_per_symbol
    )
    return replace(patterns, px_per_symbol=px_per_symbol, bytes_per_px=scanner.bit_depth // 8)
