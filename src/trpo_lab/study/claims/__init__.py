"""One file for each kind of claim, and what they share."""
