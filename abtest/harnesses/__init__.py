"""Pure: what a run printed becomes numbers. There is one file for each format, and `formats.py` lists them."""
