"""Other people's results, read into a tidy frame. Each format has a file; `files.py` chooses among them."""
