"""Empty volumes on which to count a model's false alarms, before and after it is fine-tuned."""

from dataclasses import replace
from pathlib import Path

from ..dataset import Dataset, read_dataset
from ..evaluation.evaluation import Evaluation
from ..io.cases import write_case
from ..training.common.empty_volumes import count_for_effort
from ..utils.progress import Progress

# Below the seeds that are trained on, and above those that people choose.
_FIRST_SEED = 900_000_000


def simulate_empty_cases(run: Path, effort: float, progress: Progress) -> Dataset:
    """They are kept in the run's folder, where they can be looked at. It needs PyTorch."""
    from ..simulation import simulate

    folder, count = run / "empty", count_for_effort(effort)
    for index in range(count):
        progress(index / count, "Simulating empty volumes")
        if not (folder / f"simulated_{index:02}.nrrd").exists():
            case = simulate(_FIRST_SEED + index, instruments=0, device="cpu")
            (folder / f"simulated_{index:02}.mrk.json").unlink(missing_ok=True)  # of a killed run
            write_case(replace(case, mask=None), folder, f"simulated_{index:02}")
    return read_dataset(folder)


def judge_alarms(evaluation: Evaluation) -> str:
    """Say what became of the false alarms, between the methods "before" and "after"."""
    before, after = (
        evaluation.summaries.get((name, "false_alarm")) for name in ("before", "after")
    )
    if not (before and after):
        return "False alarms were not measured. Add cases that show no instrument."
    warning = " They rose, so keep the old model." if after.mean > before.mean else ""
    return f"False alarms: {before} before, {after} after.{warning}"
