"""Numerical methods that work on every run of a population at once."""
