"""Choosing the smallest code that meets a target, and putting it to the test."""
