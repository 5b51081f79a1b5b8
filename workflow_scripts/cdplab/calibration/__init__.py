"""Fitting the channel to figures measured on real prints."""
