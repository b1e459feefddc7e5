"""Where the package and its configs are."""

from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]
# A wheel holds the configs inside the package; a checkout, beside src/.
CONF = PACKAGE / "conf" if (PACKAGE / "conf").is_dir() else PACKAGE.parents[1] / "conf"
