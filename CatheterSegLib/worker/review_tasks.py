"""What the worker does for a review. `options` are the keyword arguments of `segment`."""

import json
from functools import lru_cache
from pathlib import Path
from uuid import uuid4

from ..annotation.draft import Draft
from ..annotation.predictions import Predictions
from ..io.cases import case_name, open_case_recording
from ..io.digests import hash_file
from ..methods.registry import METHODS
from ..utils.progress import Progress, part_of
from ..utils.version import __version__
from . import tasks


def describe_request(options: tasks.Options) -> str:
    """A text that changes with all that decides a prediction, apart from the voxels."""
    shipped = (each.shipped_model for each in METHODS if each.name == options["method"])
    model = options["model"] or next(shipped, None)
    digest = _hash_model(model, model.stat().st_mtime_ns) if model and model.is_file() else None
    deciding = {**options, "model": digest, "device": None, "version": __version__}
    return json.dumps(deciding, sort_keys=True)


def predict_case(path: Path, options: tasks.Options, progress: Progress) -> list[Draft]:
    """Segment a volume, or track through a cine loop, and keep the result for the review."""
    request, volumes, run = (
        describe_request(options),
        list(open_case_recording(path).frames),
        uuid4().hex,
    )
    if len(volumes) == 1:
        drafts = [tasks.find(volumes[0], options, progress)]
    else:
        tasks.start_loop(run, options, progress)
        for index, volume in enumerate(volumes):
            tasks.add_frame(run, volume, None, part_of(progress, index, len(volumes) + 1))
        drafts = tasks.finish_loop(run, options, part_of(progress, len(volumes), len(volumes) + 1))
    Predictions(path.parent).write(case_name(path), drafts, volumes, request)
    return drafts


@lru_cache(maxsize=4)
def _hash_model(path: Path, _modified_ns: int) -> str:
    return hash_file(path)
