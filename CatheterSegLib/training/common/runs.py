"""The folder of a training run."""

import json
from pathlib import Path
from typing import Any

from ...io.atomic import write_json
from ...utils.errors import InputError


def claim_folder(folder: Path, settings: dict[str, Any]) -> None:
    """Record the settings, so that a different run never resumes from this one's files."""
    path = folder / "recipe.json"
    if path.exists():
        if path.read_text(encoding="utf-8").strip() != json.dumps(settings, indent=2):
            raise InputError(f"{folder} holds a run with other settings. Choose a new folder.")
    elif (folder / "model.npz").exists():
        raise InputError(f"{folder} already holds a model.npz. Choose a new folder.")
    else:
        write_json(settings, path)
