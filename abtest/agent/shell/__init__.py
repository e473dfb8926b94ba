"""Start a user's shell line, time it, and end all that it leaves."""
