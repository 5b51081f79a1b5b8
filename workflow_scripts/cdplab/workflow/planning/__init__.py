"""The jobs of one replicate of one point of a sweep.

The arguments given here are those of each rule's function in `cdplab.workflow.stages`.
"""
