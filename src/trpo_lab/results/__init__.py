"""Runs from any source, their curves and scores, and the tidy frame."""
