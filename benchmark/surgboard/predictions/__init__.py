"""Predictions: checking them, storing them, and reading and writing other people's formats."""
