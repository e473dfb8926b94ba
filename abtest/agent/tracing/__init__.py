"""Watch which files and programs a command really uses, with ptrace. Nothing that is watched is ever timed."""
