"""What a study may spend, and what it may learn from."""

from dataclasses import dataclass
from pathlib import Path

from ..dataset import Dataset
from ..io.models import Model
from ..training.deep.recipes import Recipe
from ..training.request import TrainingOptions
from ..utils.extras import require
from ..utils.progress import Progress, add_title, silent


@dataclass(frozen=True)
class Setting(TrainingOptions):
    """The options that all the arms of a study share."""

    runs: Path
    """The folder for training runs. Studies that need the same run share it."""
    model: Path | None = None
    """Replaces the shipped model, in the studies that train nothing."""
    training_cases: Dataset = ()
    progress: Progress = silent

    def train_network(self, recipe: Recipe, name: str, start: Model | None = None) -> Path:
        """Train in the run `name`, on the simulated volumes that all runs share."""
        require("torch", "Training a network")
        from ..training.deep.training import train

        return train(
            recipe,
            self.runs / name,
            self.device,
            add_title(self.progress, name),
            self.training_cases,
            start,
            cache=self.runs / f"examples-{recipe.voxel_mm}-{self.seed}",
        )
