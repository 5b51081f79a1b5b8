"""Typed specs, device presets and the plan of jobs. Nothing here imports torch."""
