"""Image files, and reading symbols off a scan."""
