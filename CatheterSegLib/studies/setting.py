"""What a study may spend, and what it may learn from."""

from dataclasses import dataclass
from pathlib import Path

from ..dataset import Dataset
from ..training.request import TrainingOptions
from ..utils.progress import Progress, silent


@dataclass(frozen=True)
class Setting(TrainingOptions):
    """The options that all the arms of a study share."""

    runs: Path
    """The folder for training runs. Studies that need the same run share it."""
    model: Path | None = None
    """Replaces the shipped model, in the studies that train nothing."""
    training_cases: Dataset = ()
    progress: Progress = silent
