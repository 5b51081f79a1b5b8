"""Ways to score a probe against its template."""

from cdplab.lazy import attach

__getattr__, __dir__, __all__ = attach(__name__)
