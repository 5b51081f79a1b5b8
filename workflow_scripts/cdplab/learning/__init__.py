"""Networks, and the one loop that trains them."""

from cdplab.lazy import attach

__getattr__, __dir__, __all__ = attach(__name__)
