"""Fitting the channel to scans of your own prints, and checking the fit."""
