"""Choosing the smallest code that meets a target, and confirming it on fresh codes.

Start at `answers.answer`. It is handed the scores of a sweep, and a function that fits the
forgers and the authenticator of any one design.
"""
