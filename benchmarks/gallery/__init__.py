"""Small programs, each with one change whose cause is known."""
