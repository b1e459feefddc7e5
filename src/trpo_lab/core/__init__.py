"""The training loop, in loop.py, and its mathematics. No I/O."""
