"""The tests that verdicts rest on: arrays in, numbers out."""
