"""What takes part in a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from time import perf_counter
from typing import Any, Protocol

from ..core.case import Case
from ..core.result import Instrument, Result
from ..core.volume import Volume
from ..dataset.problems import Problems
from ..evaluation.matching import Matches, match_instruments
from ..evaluation.metrics import Scores, score_case
from ..inference.pipeline import Pipeline
from ..inference.search import SearchOptions
from ..io.cases import CaseFiles
from ..methods.loading import LoadedMethod, load_method
from ..methods.own_function import FunctionPredictor, OwnFunction, resolve_method
from ..utils.progress import Progress, silent

_WARM_UP_REACH_MM = 10.0


@dataclass(frozen=True, eq=False)
class Answer:
    """One method's result on one volume, and which parts of it can be scored."""

    result: Result
    time_s: float | None = None
    voxel_scores: Volume | None = None
    has_mask: bool = True
    has_curves: bool = True
    note: str = ""
    rejected: Sequence[Instrument] = ()
    """All the candidates that were not accepted. A result keeps only the best few."""

    def matches(self, reference: Case) -> Matches | None:
        """Which of its candidates are true, if it gives curves."""
        if not self.has_curves:
            return None
        return match_instruments(self.result.instruments, self.rejected, reference)

    def scores(self, reference: Case) -> Scores:
        """Judge the answer against the truth.

        Args:
            reference: The same volume, with a true mask, true curves or both.

        Returns:
            The time, and each metric that both the answer and the reference allow.
        """
        scores = score_case(
            self.result,
            reference,
            has_mask=self.has_mask,
            has_curves=self.has_curves,
            voxel_scores=self.voxel_scores,
        )
        return replace(scores, time_s=self.time_s)


class ComparedMethod(Protocol):
    """Anything that answers for a case: a method that runs, or results that were stored."""

    name: str

    def provenance(self) -> dict[str, Any]:
        """What it is, for the report."""

    def check(self, cases: Sequence[CaseFiles], problems: Problems) -> None:
        """Note why it cannot be judged on these cases."""

    def answer(self, files: CaseFiles, volume: Volume, progress: Progress) -> Answer:
        """Its result for the case's volume, which has been read already."""


class Runner:
    """A method with a model, run with the default settings. Make one with `Runner.of`."""

    def __init__(self, name: str, loaded: LoadedMethod) -> None:
        self.name, self.method, self._loaded = name, loaded.method, loaded
        self._pipeline = Pipeline(loaded, SearchOptions())
        self._is_warm = isinstance(loaded.predictor, FunctionPredictor)  # it takes volumes whole

    @classmethod
    def of(
        cls,
        method: str | OwnFunction | None = None,
        model: Path | None = None,
        *,
        name: str | None = None,
        device: str = "auto",
        as_published: bool = False,
    ) -> "Runner":
        """Load a method, to take part in a comparison.

        Args:
            method: Its name. Without one, the model's own method runs, or else the default one.
                Or a function of your own, as such or as `module:function` or `file.py:function`.
            model: A model file to use in place of the shipped one.
            name: What tables call it. By default the method's name, and the model's if given.
            device: "auto" or a torch device name.
            as_published: Run a paper's method with none of our additions.

        Returns:
            A runner for `compare` or `compare_on_volume`.

        Raises:
            InputError: There is no such method or function, or it takes no model.
            ModelError: The model file is missing, damaged or made for another method.
            CatheterSegError: The method needs PyTorch and it is missing, or the device fails.
        """
        loaded = load_method(resolve_method(method), model, device, as_published)
        # A run's model is always model.npz, so its folder tells it from others.
        label = model and (model.resolve().parent.name if model.stem == "model" else model.stem)
        usual_name = f"{loaded.method.name} ({label})" if label else loaded.method.name
        return cls(name or usual_name + ", as published" * as_published, loaded)

    def provenance(self) -> dict[str, Any]:
        """The method, the model's file and hash, and the device."""
        loaded = self._loaded
        model = loaded.model_record or {}
        device = loaded.predictor.device
        return {"method": loaded.method.name, **model, "device": device, **loaded.left_out_record}

    def check(self, cases: Sequence[CaseFiles], problems: Problems) -> None:
        """Note the cases that the model was trained or tuned on."""
        seen = self._loaded.model.training.get("fingerprints", ())
        if names := [f"'{case.name}'" for case in cases if case.fingerprint in seen]:
            problems.append(
                f"{self.name} was trained or tuned on {', '.join(names)}. "
                "Test it on other cases, or cross-validate with --folds."
            )

    def answer(self, files: CaseFiles, volume: Volume, progress: Progress) -> Answer:
        """As `run`, which never sees the truth. A volume that it has learnt from is noted."""
        answer = self.run(volume, progress)
        if files.fingerprint in self._loaded.model.training.get("backgrounds", ()):
            return replace(answer, note="trained on as a background, so no test")
        return answer

    def run(self, volume: Volume, progress: Progress = silent) -> Answer:
        """The time is from the volume in memory to the result, with the model loaded and warm."""
        pipeline = self._pipeline
        if not self._is_warm:
            middle_ras = volume.corners_ras.mean(axis=0, keepdims=True)
            pipeline.detect(
                pipeline.plan(volume).lazy_grid_of(volume, middle_ras, _WARM_UP_REACH_MM), silent
            )
            self._is_warm = True
        start_s = perf_counter()
        result, found = pipeline.run(volume, progress)
        rejected = found.candidates[len(result.instruments) :]
        return Answer(result, perf_counter() - start_s, found.echo, rejected=rejected)
