"""Print the latencies of the successful requests that oha has stored in a database, and remove that."""

import os
import sqlite3
import sys

rows = sqlite3.connect(sys.argv[1]).execute("SELECT duration FROM oha WHERE status < 400").fetchall()
os.remove(sys.argv[1])
print("\nlatencies_us =", *(f"{1e6 * seconds:.3f}" for (seconds,) in rows))
