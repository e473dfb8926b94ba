"""Which job to run next. `driver.py` is the way in."""
