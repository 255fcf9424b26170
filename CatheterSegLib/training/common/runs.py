"""The folder of a training run."""

import json
from pathlib import Path
from typing import Any

from ...io.atomic import write_json
from ...io.models import Model, write_model
from ...utils.errors import InputError

MODEL_FILE = "model.npz"


def claim_folder(folder: Path, settings: dict[str, Any], split_digest: str) -> Path | None:
    """Record the settings, so that a different run never resumes from this one's files.

    Returns the model file, if the run has finished already.
    """
    settings = {**settings, "split": split_digest}
    path, model_path = folder / "recipe.json", folder / MODEL_FILE
    if path.exists():
        if _switched_on(read_settings(folder)) != _switched_on(settings):
            raise InputError(f"{folder} holds a run with other settings. Choose a new folder.")
    elif model_path.exists():
        raise InputError(f"{folder} already holds a {MODEL_FILE}. Choose a new folder.")
    else:
        write_json(settings, path)
    return model_path if model_path.exists() else None


def _switched_on(settings: dict[str, Any]) -> dict[str, Any]:
    """A run that began before some switch existed had it off."""
    return json.loads(
        json.dumps(settings),
        object_hook=lambda fields: {name: v for name, v in fields.items() if v is not False},
    )


def read_settings(folder: Path) -> dict[str, Any]:
    """Those of the run that was begun in a folder, or nothing. `claim_folder` reports damage."""
    try:
        return dict(json.loads((folder / "recipe.json").read_bytes()))
    except (OSError, TypeError, ValueError):
        return {}


def finish_run(folder: Path, model: Model) -> Path:
    """Write the model file, which marks the run as finished, and return it."""
    write_model(model, folder / MODEL_FILE)
    return folder / MODEL_FILE
