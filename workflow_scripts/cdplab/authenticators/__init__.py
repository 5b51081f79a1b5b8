"""Ways to score a probe against its template, one module per method."""
