"""Hunk ids and an oracle become findings. Nothing here knows of git, Docker or seconds."""
