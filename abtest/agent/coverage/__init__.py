"""Which code differs between two builds, and whether a run reaches it."""
