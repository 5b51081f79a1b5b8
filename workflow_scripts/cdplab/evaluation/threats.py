"""The names that the tables give to probes which aren't an attack's printed fakes."""

ORIGINAL = "original"
TRUE_TEMPLATE, OTHER_TEMPLATE = "true_template", "other_template"
"""The controls: a reprint of the true template, and a print of another code."""
SWAPPED = "swapped"
"""The threat of rows with swapped roles, and their `fake_printer`, since nothing is reprinted."""
