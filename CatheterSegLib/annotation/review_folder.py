"""A folder under review. Only a verdict touches the cases; all else is kept in `review/`."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from enum import StrEnum
from pathlib import Path

from ..core.volume import Volume
from ..io.atomic import atomically, write_json
from ..io.cases import REVIEW_FOLDER, case_name, originals_path, read_case, truth_paths, volumes_in
from ..io.results import write_result
from ..utils.errors import InputError
from .draft import Draft
from .draft_files import read_draft, write_draft
from .truth import draft_of_truth, is_as_predicted, write_truth

FORMAT_VERSION = 1


class Verdict(StrEnum):
    ACCEPTED = "accepted"
    CORRECTED = "corrected"
    EMPTY = "empty"
    SKIPPED = "skipped"


class ReviewFolder:
    def __init__(self, path: Path) -> None:
        if not path.is_dir():
            raise InputError(f"There is no folder {path}.")
        self.path, self._own = path, path / REVIEW_FOLDER
        volumes = volumes_in(path)
        self.volume_paths = {case_name(each): each for each in volumes}
        self.names = list(self.volume_paths)
        if not volumes:
            raise InputError(f"{path} holds no NRRD, NIfTI or MetaImage volume.")
        name, count = Counter(case_name(each).lower() for each in volumes).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} volumes in {path} are named '{name}'. Rename one.")
        self.current, self.verdicts = self._read_state()

    def go_to(self, name: str) -> None:
        self.current = name
        self._write_state()

    def neighbour(self, step: int) -> str | None:
        index = self.names.index(self.current) + step
        return self.names[index] if 0 <= index < len(self.names) else None

    def next_open(self) -> str | None:
        """The next case that awaits a verdict, going round to the start."""
        index = self.names.index(self.current)
        others = self.names[index + 1 :] + self.names[:index]
        settled = self.settled()
        return next((name for name in others if name not in settled), None)

    def settled(self) -> dict[str, Verdict]:
        """The verdicts, without those on a truth that has been edited again since."""
        edited = set(self._own.glob("edits/*"))
        return {
            name: verdict
            for name, verdict in self.verdicts.items()
            if name in self.volume_paths
            and (verdict is Verdict.SKIPPED or self._edits_path(name) not in edited)
        }

    def has_prediction(self, name: str) -> bool:
        return self._prediction_path(name).exists()

    def read_prediction(self, name: str, volume: Volume) -> Draft:
        return read_draft(self._prediction_path(name), volume)

    def write_prediction(self, name: str, draft: Draft) -> None:
        write_result(draft.as_result(), self._own / "predictions", name)
        write_draft(draft, self._prediction_path(name))

    def has_edits(self, name: str) -> bool:
        """That no verdict has settled yet."""
        return self._edits_path(name).exists()

    def keep_edits(self, name: str, draft: Draft) -> None:
        write_draft(draft, self._edits_path(name))

    def has_truth(self, name: str) -> bool:
        return any(path.exists() for path in truth_paths(self.path, name))

    def lacks_tip(self, name: str) -> bool:
        """Its truth is a mask alone."""
        return self.has_truth(name) and not truth_paths(self.path, name)[1].exists()

    def latest(self, name: str, volume: Volume) -> Draft | None:
        """Unsettled edits, or else the truth, or else the prediction."""
        if self.has_edits(name):
            return read_draft(self._edits_path(name), volume)
        prediction = self.read_prediction(name, volume) if self.has_prediction(name) else None
        if not self.has_truth(name):
            return prediction
        truth = draft_of_truth(read_case(self.volume_paths[name]))
        if prediction and is_as_predicted(truth, prediction):
            return prediction
        return replace(truth, candidates=prediction.candidates) if prediction else truth

    def accept(self, name: str, draft: Draft) -> None:
        """Make the draft the case's truth."""
        paths = truth_paths(self.path, name)
        self._keep_originals(name)
        write_truth(draft, paths)
        verdict = Verdict.CORRECTED if draft.corrected_labels else Verdict.ACCEPTED
        self.verdicts[name] = verdict if draft.traces else Verdict.EMPTY
        self._write_state()
        self._edits_path(name).unlink(missing_ok=True)

    def skip(self, name: str, draft: Draft | None) -> None:
        """Leave the truth as it was before the review. What was accepted goes back to edits."""
        if self._originals(name).exists() and draft:
            self.keep_edits(name, draft)
            for path in truth_paths(self.path, name):
                if (original := self._originals(name) / path.name).exists():
                    with atomically(path) as copy:
                        shutil.copyfile(original, copy)
                else:
                    path.unlink(missing_ok=True)
            shutil.rmtree(self._originals(name))
        self.verdicts[name] = Verdict.SKIPPED
        self._write_state()

    def _keep_originals(self, name: str) -> None:
        """Before the first verdict. An empty folder says that the case had no truth."""
        if not self._originals(name).exists():
            with atomically(self._originals(name)) as folder:
                folder.mkdir()
                for path in filter(Path.exists, truth_paths(self.path, name)):
                    shutil.copyfile(path, folder / path.name)

    def _originals(self, name: str) -> Path:
        return originals_path(self.path, name)

    def _prediction_path(self, name: str) -> Path:
        return self._own / "predictions" / f"{name}.draft.json"

    def _edits_path(self, name: str) -> Path:
        return self._own / "edits" / f"{name}.draft.json"

    def _read_state(self) -> tuple[str, dict[str, Verdict]]:
        path = self._own / "state.json"
        if not path.exists():
            return self.names[0], {}
        try:
            state = json.loads(path.read_bytes())
            if state["format_version"] <= FORMAT_VERSION:
                current = state["current"] if state["current"] in self.names else self.names[0]
                return current, {name: Verdict(text) for name, text in state["verdicts"].items()}
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            raise InputError(f"{path} is damaged. Move it away; the truth is not in it.") from error
        raise InputError(f"{path} is from a newer CatheterSeg. Update to go on with this review.")

    def _write_state(self) -> None:
        state = {"current": self.current, "verdicts": self.verdicts}
        write_json({"format_version": FORMAT_VERSION, **state}, self._own / "state.json")
