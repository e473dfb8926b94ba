"""Where the agent runs: on this host, or in a container."""
