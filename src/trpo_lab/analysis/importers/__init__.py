"""Other people's results, read into runs."""
