"""Simulate, attack and authenticate copy detection patterns."""
