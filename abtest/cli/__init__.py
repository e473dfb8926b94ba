"""Arguments, progress and exit codes. Heavy modules are imported by the command that needs them."""
