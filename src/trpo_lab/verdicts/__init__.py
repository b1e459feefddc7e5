"""Whether one arm beats another, and how to say so."""
