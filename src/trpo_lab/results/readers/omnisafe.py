"""OmniSafe's progress.csv."""

from trpo_lab.results.readers.progress import Progress

FORMAT = Progress("OmniSafe progress", marks=("Metrics/EpRet",), steps=("TotalEnvSteps",), nan_is_a_gap=True)
recognises, read = FORMAT.recognises, FORMAT.read
