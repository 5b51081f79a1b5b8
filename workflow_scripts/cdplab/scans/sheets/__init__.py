"""Printable sheets of fresh codes."""
