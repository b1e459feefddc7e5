# The update is the solver's.
reads: [solver]
