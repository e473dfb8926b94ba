"""`watch`: review each open patch of a remote, and keep a static site of the results."""
