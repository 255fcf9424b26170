"""What a study may spend, and what it may learn from."""

from dataclasses import dataclass
from pathlib import Path

from ..dataset import Dataset
from ..training.request import check_effort
from ..utils.progress import Progress, silent


@dataclass(frozen=True)
class Setting:
    runs: Path
    """The folder for training runs. Studies that need the same run share it."""
    simulated: int | None = None
    effort: float | None = None
    seed: int = 0
    device: str = "auto"
    preset: str | None = None
    """The size of the networks."""
    model: Path | None = None
    """Replaces the shipped model, in the studies that train nothing."""
    training_cases: Dataset = ()
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_effort(self.effort)
