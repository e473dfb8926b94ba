"""Sources become stored artifacts."""
