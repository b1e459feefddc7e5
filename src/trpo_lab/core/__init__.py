"""The training loop and its mathematics. No I/O; imports with torch and numpy alone."""
