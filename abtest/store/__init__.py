"""Experiments and their raw samples, in SQLite."""
