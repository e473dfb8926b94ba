"""What the operating system says of the machine, of processes and of files."""
