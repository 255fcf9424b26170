"""The rule of a review: no action and no crash destroys a verdict or a correction.

Two readers do all that they can, in any order, and may be killed at any write.
"""

import os
import shutil
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import count
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from CatheterSegLib import InputError, Instrument, Volume
from CatheterSegLib.annotation.case_log import DRAFT_FILE, CaseLog
from CatheterSegLib.annotation.draft import Draft, Trace
from CatheterSegLib.annotation.draft_files import read_drafts
from CatheterSegLib.annotation.open_case import OpenCase, StaleVerdictError
from CatheterSegLib.annotation.review_folder import ReviewFolder
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.markups import read_curves, write_curves
from CatheterSegLib.io.verdicts import Kind
from CatheterSegLib.io.volumes import write_volume

VOLUME = Volume(np.zeros((8, 8, 8), np.uint8), np.eye(4))
READERS = st.sampled_from(["Ann", "Bo"])
# An Accept takes about 60 writes.
KILLS = st.none() | st.integers(0, 70)


class Killed(BaseException):
    pass


@contextmanager
def killed_after(writes):
    """From then on no write succeeds, so nothing is tidied up either."""
    left = [np.inf if writes is None else writes]

    def mortal(write):
        def call(*arguments, **options):
            left[0] -= 1
            if left[0] < 0:
                raise Killed
            return write(*arguments, **options)

        return call

    with ExitStack() as stack:
        for name in ("mkdir", "replace", "rmdir", "unlink"):
            stack.enter_context(patch.object(os, name, mortal(getattr(os, name))))
        stack.enter_context(patch.object(os, "fsync"))
        yield


def line_of(serial):
    return np.array([[1 + serial / 100, 1, 1], [1, 1, 4]])


def draft_of(serial):
    """Each piece of work is known by where its tip is. Number 0 has no instrument."""
    trace = Trace.of(Instrument(line_of(serial), 1.0, 1.0), np.array([[2, 1, 1 + serial % 7]]))
    return Draft.blank(VOLUME).with_traces([trace] * bool(serial))


def serial_of(lines):
    return round(100 * (lines[0][0][0] - 1)) if lines else 0


def serial_in(drafts):
    return serial_of([trace.points_ras for trace in drafts[0].traces])


class Review(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.path, self.serial = Path(mkdtemp()), 0
        write_volume(VOLUME, self.path / "a.nrrd")
        self.cases, self.on_show = {}, {}
        self.verdicts, self.outside_truth = Counter(), None
        self.corrections, self.superseded = set(), {}

    def teardown(self):
        shutil.rmtree(self.path)

    def start(self, reader, blind=False):
        self.folder = ReviewFolder(self.path, reader, blind=blind)
        self.cases[reader] = (self.folder, OpenCase(self.folder, "a"))
        self.on_show[reader] = self.cases[reader][1].latest()
        self.superseded[reader] = (
            serial_in(self.on_show[reader]) if self.cases[reader][1].has_edits else None
        )

    def attempt(self, reader, kill, action):
        """Whether it was done. A reader who is killed starts Slicer again."""
        try:
            with killed_after(kill):
                action(*self.cases[reader])
        except Killed:
            self.start(reader, self.cases[reader][0].is_blind)
        except InputError as error:
            if not (isinstance(error, StaleVerdictError) or "no verdict" in str(error)):
                raise
        else:
            return True
        return False

    @initialize(blind=st.booleans())
    def both_start(self, blind):
        self.start("Ann")
        self.start("Bo", blind)
        self.correct("Ann", None)  # so that there is something to lose from the first step on

    @rule(reader=READERS, blind=st.booleans())
    def reopen(self, reader, blind):
        self.start(reader, blind)

    @rule(reader=READERS, kill=KILLS)
    def correct(self, reader, kill):
        """A correction replaces only the one that it goes on from."""
        self.serial += 1
        drafts, earlier = [draft_of(self.serial)], self.superseded[reader]
        self.attempt(reader, kill, lambda _, case: case.keep_edits(drafts))
        if self.serial in self.kept_drafts():
            self.corrections = self.corrections - {earlier} | {self.serial}
            self.on_show[reader], self.superseded[reader] = drafts, self.serial

    @rule(reader=READERS, choice=st.integers(0, 9))
    def show_the_prediction_or_restore(self, reader, choice):
        folder, case = self.cases[reader]
        entries = [each for each in folder.entries("a") if each.is_verdict]
        self.on_show[reader] = (
            case.read_entry(entries[choice]) if choice < len(entries) else [draft_of(99)]
        )
        case.leave_edits()
        self.superseded[reader] = None

    @rule(reader=READERS, kill=KILLS, as_empty=st.booleans(), overrule=st.booleans())
    def give_a_verdict(self, reader, kill, as_empty, overrule):
        drafts = [draft_of(0)] if as_empty else self.on_show[reader]
        if self.attempt(reader, kill, lambda _, case: case.accept(drafts, overrule=overrule)):
            self.verdicts[reader, serial_in(drafts)] += 1
            self.superseded[reader] = None
            if not self.cases[reader][0].is_blind:
                assert serial_of(read_curves(self.path / "a.mrk.json")) == serial_in(drafts)

    @rule(reader=READERS, kill=KILLS)
    def skip(self, reader, kill):
        before = self.log().digests()
        self.attempt(reader, kill, lambda folder, _: folder.skip("a"))
        assert self.log().digests() == before

    @rule(reader=READERS, kill=KILLS)
    def withdraw(self, reader, kill):
        self.attempt(reader, kill, lambda folder, _: folder.withdraw("a"))

    @rule()
    def edit_the_truth_elsewhere(self):
        self.serial += 1
        write_curves([line_of(self.serial)], self.path / "a.mrk.json")
        self.outside_truth = self.serial

    def log(self):
        (log := CaseLog(self.path, "a")).refresh()
        return log

    def kept_drafts(self):
        paths = [*self.path.glob("review/readers/**/edits/a.draft.json")]
        paths += self.path.glob(f"review/verdicts/a/0*/{DRAFT_FILE}")
        return {serial_in(read_drafts(path, [VOLUME])[0]) for path in paths}

    @invariant()
    def nothing_is_destroyed(self):
        log = self.log()
        serials = {
            entry.number: serial_of(read_curves(log.path_of(entry) / "a.mrk.json"))
            for entry in log.entries
            if "a.mrk.json" in entry.files
        }
        assert self.verdicts <= Counter(
            (e.reader, serials[e.number]) for e in log.entries if e.is_verdict
        )
        assert self.corrections <= self.kept_drafts()
        beside = read_case(self.path / "a.nrrd").centrelines_ras
        found = [serials.get(entry.number) for entry in log.entries if entry.kind is Kind.FOUND]
        assert self.outside_truth in (None, serial_of(beside), *found)
        assert log.standing() or serial_of(beside) in (0, self.outside_truth), "no half of a truth"


def test_no_action_and_no_crash_destroys_a_verdict_or_a_correction():
    run_state_machine_as_test(
        Review, settings=settings(max_examples=30, stateful_step_count=14, phases=[Phase.generate])
    )


@pytest.mark.parametrize(
    "action", [lambda _, case: case.accept([draft_of(2)]), lambda folder, _: folder.withdraw("a")]
)
def test_a_kill_at_each_write_leaves_the_old_truth_or_the_new(action):
    for kill in count():
        machine = Review()
        machine.both_start(blind=False)
        machine.give_a_verdict("Ann", None, as_empty=False, overrule=False)
        machine.correct("Ann", None)
        is_done = machine.attempt("Ann", kill, action)
        machine.nothing_is_destroyed()
        log = machine.log()
        assert log.standing() or not log.digests()
        machine.teardown()
        if is_done:
            break
    assert 10 < kill < 70, "it was killed, and the state machine reaches its last write"
