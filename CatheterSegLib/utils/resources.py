"""Where the shipped models, icons and panel files are."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parents[1]

# A wheel carries them inside the package; a checkout and a Slicer build, beside it.
RESOURCES = (_PACKAGE if (_PACKAGE / "Resources").is_dir() else _PACKAGE.parent) / "Resources"
SAMPLE_PATH = RESOURCES / "Samples" / "simulated.nrrd"
