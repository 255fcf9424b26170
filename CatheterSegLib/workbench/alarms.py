"""Empty volumes on which to count a model's false alarms, before and after it is fine-tuned."""

from pathlib import Path

from ..dataset import Dataset
from ..evaluation.evaluation import Evaluation
from ..training.common.empty_volumes import count_for_effort
from ..utils.progress import Progress
from .simulated_cases import simulate_cases

# Below the seeds that are trained on, and above those that people choose.
_FIRST_SEED = 900_000_000


def simulate_empty_cases(run: Path, effort: float, progress: Progress) -> Dataset:
    """They are kept in the run's folder, where they can be looked at. It needs PyTorch."""
    wanted = {f"simulated_{n:02}": (_FIRST_SEED + n, 0) for n in range(count_for_effort(effort))}
    return simulate_cases(run / "empty", wanted, "Simulating empty volumes", progress)


def judge_alarms(evaluation: Evaluation) -> str:
    """Say what became of the false alarms, between the methods "before" and "after"."""
    before, after = (
        evaluation.summaries.get((name, "false_alarm")) for name in ("before", "after")
    )
    if not (before and after):
        return "False alarms were not measured. Add cases that show no instrument."
    warning = " They rose, so keep the old model." if after.mean > before.mean else ""
    return f"False alarms: {before} before, {after} after.{warning}"
