"""Error rates and their intervals. Sees scores, never images."""
