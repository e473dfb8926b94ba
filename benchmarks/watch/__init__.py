"""`abtest watch` on a remote with many small branches."""
