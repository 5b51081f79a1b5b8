"""Two papers' published figures, beside those of a run."""
