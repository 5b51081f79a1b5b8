"""Fakes go through the very code that originals do, so no difference can creep in."""

from cdplab.workflow.stages.print_originals import run

__all__ = ["run"]
