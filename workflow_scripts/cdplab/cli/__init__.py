"""The `cdplab` command."""
