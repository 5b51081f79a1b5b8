"""Fitting the built-in presets to published figures."""
