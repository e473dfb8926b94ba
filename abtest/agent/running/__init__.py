"""Set a trial's arms up, run them, and see that each runs its own code."""
