"""What `init` knows of each kind of project: its files become drafts of a config."""
