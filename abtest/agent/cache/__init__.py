"""The agent's folders: what outlives it, and how that is checked and kept small."""
