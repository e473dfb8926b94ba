"""Lanes and clusters: how they scale, and what they survive."""
