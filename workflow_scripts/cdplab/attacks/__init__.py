"""Ways to estimate a template from a scan of its print, one module per method."""
