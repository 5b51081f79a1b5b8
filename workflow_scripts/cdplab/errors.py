"""The error shown to users as one message, with no traceback."""


class CdplabError(Exception):
    """Something the user can put right. The message names the cause."""
