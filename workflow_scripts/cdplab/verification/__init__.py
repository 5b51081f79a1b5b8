"""Enrolling a user's own codes, and verdicts on captures of them."""
