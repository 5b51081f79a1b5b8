"""Simulate, attack and authenticate copy detection patterns.

Templates are boolean arrays (codes, rows, columns), True for ink. Scans are uint8 or uint16 arrays
(codes, height, width), black at 0, with a whole number of pixels for each symbol. A single image
works wherever a stack does. A higher score means "more likely genuine".
"""

from cdplab.lazy import attach

__getattr__, __dir__, __all__ = attach(__name__)
