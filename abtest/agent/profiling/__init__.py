"""Runs of an open trial that show where an arm's time goes. No verdict rests on them."""
