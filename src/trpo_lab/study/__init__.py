"""A study from end to end: declare it, tune, run in rounds, and judge its claims."""
