"""The files that jobs exchange."""
