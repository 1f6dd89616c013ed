"""The protocol: every score is computed here, from arrays."""

PROTOCOL = 1
"""Raising this makes every workspace score its stored predictions again."""
