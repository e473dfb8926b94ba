"""Builds become raw samples: which cores, in what order, and how a run becomes a number."""
