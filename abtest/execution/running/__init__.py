"""Carry out a trial job: which cores, in what order, and how a run becomes numbers."""
