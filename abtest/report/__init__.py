"""Results become text. Nothing is decided here."""
