"""Plans a sweep, groups its runs into populations, and executes them."""
