"""Arithmetic whose bits do not depend on the processor. `source/` is compiled; the rest calls it."""
