"""Solving by iteration, with a proof of the error afterwards. `iteration.py` is the file to read first."""
