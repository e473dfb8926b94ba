"""The agent builds, starts, pins and times everything, on the host or inside the container.

It uses only the standard library of Python 3.8, and imports nothing else from abtest.
"""
