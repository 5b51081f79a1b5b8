"""Printing messages that hold the names of users' files."""

import typer


def say(*lines: str, err: bool = False) -> None:
    """Each as one line. A line break or a terminal's escape in a name could forge another."""
    for line in lines:
        typer.echo("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line), err=err)
