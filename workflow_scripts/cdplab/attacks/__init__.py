"""Ways to estimate a template from a scan of its print, and to reprint it."""

from cdplab.lazy import attach

__getattr__, __dir__, __all__ = attach(__name__)
