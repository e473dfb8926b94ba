"""abtest on real PostgreSQL."""
