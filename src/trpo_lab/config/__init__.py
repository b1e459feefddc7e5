"""What a run is: its settings, their types and limits. Imports neither torch nor Hydra."""
