"""Fitting the channel to scans of real prints.

`run` is the way in. It has `fit` find the devices, `checks` compare them with held-out codes, and
`outputs` and `report` write them. The fit is a `search`, by `least_squares`, for settings at which
a `paired` simulation has the `statistics` of the scans.
"""
