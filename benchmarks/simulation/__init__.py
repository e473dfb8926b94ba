"""abtest's own statistics and search, on a seeded fake machine."""
