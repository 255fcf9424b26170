"""The case that a reader has open: what to show of it, their edits, and their verdict."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from time import monotonic

from ..io.cases import open_case_recording, truth_names
from ..io.digests import hash_file
from ..io.results import is_unreviewed
from ..io.verdicts import Entry, Kind, standing
from ..utils.errors import InputError
from .case_log import DRAFT_FILE, copy_files
from .draft import Draft
from .draft_files import read_drafts, write_drafts
from .review_folder import ReviewFolder
from .truth import is_as_predicted
from .truth_files import TruthFiles

# A reader who does nothing for longer than this has stepped away, and the clock stops.
_IDLE_AFTER_S = 300.0


class StaleVerdictError(InputError):
    """The truth has changed since the reader saw it."""


class OpenCase:
    """Drafts come in lists, with one for each frame. A single volume has one frame."""

    def __init__(self, folder: ReviewFolder, name: str) -> None:
        self.name, self._folder, self._log = name, folder, folder.logs[name]
        recording = open_case_recording(folder.volume_paths[name])
        self.volumes, self.times_s = list(recording.frames), recording.times_s
        self.prediction: list[Draft] | None = None
        self._edits_path = folder.edits_path(name)
        self._shown_edits: str | None = None
        """The digest of the file of edits that the work on show goes on from."""
        self._seconds, self._active_at_s = 0.0, monotonic()
        self._log.refresh()
        self._seen_truth = self._truth_stamp()

    # What there is to show

    def load_prediction(self, request: str) -> None:
        """Take the stored prediction, if it is of these voxels and this request."""
        if not self._folder.is_blind:
            self.prediction = self._folder.predictions.read(self.name, self.volumes, request)

    @property
    def has_edits(self) -> bool:
        """That no verdict has settled yet."""
        return self._edits_path.exists()

    @property
    def has_truth(self) -> bool:
        """In every frame. For a blind reader, only their own verdict counts."""
        if self._folder.is_blind:
            return self._folder.last_own_verdict(self.name) is not None
        return all(files.exists for files in self._files_in(self._folder.path))

    @property
    def lacks_tip(self) -> bool:
        """Whether its truth is a mask alone, so that the tip on show is a guess."""
        files = [] if self._folder.is_blind else self._files_in(self._folder.path)
        return any(each.lacks_tip for each in files)

    def latest(self) -> list[Draft]:
        """This reader's edits, or else the truth, or else the prediction, to work on."""
        self._log.refresh()
        self._seen_truth, self._shown_edits = self._truth_stamp(), None
        if not self.has_edits:
            return self._truth()
        self._shown_edits = hash_file(self._edits_path)
        drafts, notes = read_drafts(self._edits_path, self.volumes)
        self._seen_truth = notes.get("seen_truth", self._seen_truth)
        self._seconds = max(self._seconds, notes.get("seconds", 0))
        return drafts

    def read_entry(self, entry: Entry) -> list[Draft]:
        """What an entry of the history holds."""
        folder = self._log.path_of(entry)
        if (folder / DRAFT_FILE).exists():
            return read_drafts(folder / DRAFT_FILE, self.volumes)[0]
        return [files.draft for files in self._files_in(folder)]

    def leave_edits(self) -> None:
        """Something else is on show now. The edits are set aside, not replaced, by work on it."""
        self._shown_edits = None

    # What the reader does

    def note_activity(self) -> float:
        """Run the clock up to now, and return the seconds that were spent on the case."""
        now_s = monotonic()
        self._seconds += min(now_s - self._active_at_s, _IDLE_AFTER_S)
        self._active_at_s = now_s
        return round(self._seconds, 1)

    def keep_edits(self, drafts: Sequence[Draft]) -> None:
        """Save work that awaits a verdict."""
        if self.has_edits and hash_file(self._edits_path) != self._shown_edits:
            self._set_edits_aside()
        notes = {"seen_truth": self._seen_truth, "seconds": self.note_activity()}
        write_drafts(drafts, self._edits_path, notes)
        self._shown_edits = hash_file(self._edits_path)

    def would_set_aside(self, drafts: Sequence[Draft]) -> bool:
        """Whether there are edits that a verdict of these drafts would not hold."""
        return self.has_edits and differ(drafts, read_drafts(self._edits_path, self.volumes)[0])

    def accept(self, drafts: Sequence[Draft], *, overrule: bool = False) -> None:
        """Record a verdict. A blind one becomes the truth only if the case has no one else's."""
        log, folder = self._log, self._folder

        def prepare(target: Path) -> Entry:
            if not (folder.is_blind or overrule or self._seen_truth == self._truth_stamp()):
                raise StaleVerdictError(self._who_came_first())
            for files, draft in zip(self._files_in(folder.path), drafts, strict=True):
                files.write_with(draft, target)
            # Such as `NAME.mrk.json` beside a cine loop: it was not on show, so it stays.
            unshown = {
                name: sha for name, sha in log.digests().items() if not (target / name).exists()
            }
            copy_files(unshown, folder.path, target)
            write_drafts(drafts, target / DRAFT_FILE)
            entry = folder.new_entry(self._kind_of(drafts), self.note_activity())
            return replace(entry, is_truth=not folder.is_blind or self._is_free_for_blind())

        log.keep_found_truth()
        if self.would_set_aside(drafts):
            self._set_edits_aside()
        log.append(prepare)
        self._edits_path.unlink(missing_ok=True)
        self._seen_truth, self._seconds = self._truth_stamp(), 0.0

    def _files_in(self, folder: Path) -> list[TruthFiles]:
        names = truth_names(self.name, len(self.volumes))
        return [TruthFiles(folder, *each) for each in zip(names, self.volumes, strict=True)]

    def _truth(self) -> list[Draft]:
        blanks = list(map(Draft.blank, self.volumes))
        if self._folder.is_blind:
            own = self._folder.last_own_verdict(self.name)
            return self.read_entry(own) if own else blanks
        if (entry := self._log.standing()) and (self._log.path_of(entry) / DRAFT_FILE).exists():
            return self.read_entry(entry)
        files, drafts = self._files_in(self._folder.path), []
        for each, predicted in zip(files, self.prediction or blanks, strict=True):
            is_predicted = not each.exists or (
                self.prediction and is_as_predicted(each.draft, predicted)
            )
            drafts.append(
                predicted if is_predicted else replace(each.draft, candidates=predicted.candidates)
            )
        return drafts

    def _truth_stamp(self) -> list:
        """As JSON values. It changes with the truth's files, and with each word on them."""
        numbers = [e.number for e in self._log.entries if e.is_truth and e.kind is not Kind.FOUND]
        return [numbers[-1:], self._log.digests()]

    def _who_came_first(self) -> str:
        last = next((e for e in reversed(self._log.entries) if e.is_truth), None)
        who = last.reader if last and last.reader else "Someone"
        return (
            f"{who} has changed the truth of '{self.name}' since you opened it. Your work is kept."
        )

    def _kind_of(self, drafts: Sequence[Draft]) -> Kind:
        if not any(draft.traces for draft in drafts):
            return Kind.EMPTY
        if not any(draft.corrected_labels for draft in drafts):
            return Kind.ACCEPTED
        is_as_it_stood = self.has_truth and not differ(drafts, self._truth())
        return Kind.ACCEPTED if is_as_it_stood else Kind.CORRECTED

    def _is_free_for_blind(self) -> bool:
        entry = standing(self._log.entries)
        if entry is None or entry.is_verdict:
            return entry is None or (entry.is_blind and self._folder.is_own(entry))
        names = truth_names(self.name, len(self.volumes))
        return not entry.files or all(is_unreviewed(self._folder.path, name) for name in names)

    def _set_edits_aside(self) -> None:
        def prepare(target: Path) -> Entry | None:
            held = (self._log.path_of(each) / DRAFT_FILE for each in self._log.entries)
            if hash_file(self._edits_path) in [hash_file(path) for path in held if path.exists()]:
                return None
            shutil.copyfile(self._edits_path, target / DRAFT_FILE)
            return self._folder.new_entry(Kind.SET_ASIDE)

        self._log.append(prepare)


def differ(first: Sequence[Draft], second: Sequence[Draft]) -> bool:
    """Whether any instrument of any frame is not the same in both."""
    return any(a.differences(b.signatures) for a, b in zip(first, second, strict=True))
