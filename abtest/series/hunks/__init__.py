"""Trees become hunks, and any subset of hunks becomes a tree."""
