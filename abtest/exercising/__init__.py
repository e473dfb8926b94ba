"""Which hunks of code a workload has run, from the functions and lines that a traced run reached."""
