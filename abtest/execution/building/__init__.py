"""Carry out a build job. The agent does the work; this side decides what counts as the same build."""
