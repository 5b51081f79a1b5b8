"""The jobs of one replicate of one point of a sweep.

The arguments given here are those of `run` in each rule's module under `cdplab.workflow.stages`.
"""
