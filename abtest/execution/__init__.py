"""Jobs, the executor that carries them out, and the journal that remembers them. Start at `jobs.py`."""
