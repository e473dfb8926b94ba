"""What scenarios run, in the project's own Python. This folder is their `$ABTEST_PROGRAMS`."""
