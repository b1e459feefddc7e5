"""Spares a command the parts of SciPy that seaborn loads if it can: a quarter of a report's imports.

They serve density plots and clustering, which no report has. A notebook may want them, so only the command
line asks for this.
"""

import sys

_OPTIONAL = ("scipy.stats", "scipy.cluster")


class _NotForSeaborn:
    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        seaborn = sys.modules.get("seaborn")
        # Its version is the last thing that its import sets.
        if name in _OPTIONAL and seaborn and not hasattr(seaborn, "__version__"):
            raise ImportError(name)


def skip_seaborns_extras() -> None:
    sys.meta_path.insert(0, _NotForSeaborn)
