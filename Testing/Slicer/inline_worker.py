"""A substitute for the worker, for the tests in which the real one is not the point."""

import pickle

import tubes

from CatheterSegLib import CatheterSegError
from CatheterSegLib.utils.progress import silent
from CatheterSegLib.worker.client import Worker
from CatheterSegLib.worker.messages import Outcome


class InlineWorker(Worker):
    """Does one job at each poll that waits, unless it is held."""

    def __init__(self):
        super().__init__()
        self.is_held, self.done = False, []

    def poll(self, wait_s):
        if wait_s and self._waiting and not self.is_held:
            job = self._waiting.popleft()
            self.done.append(job.task)
            try:
                job.outcome = Outcome(pickle.loads(pickle.dumps(job.task))(silent))
            except CatheterSegError as error:
                job.outcome = Outcome(error=error)


class GreyTracker:
    def __init__(self, **options):
        self.options = options

    def update(self, volume, progress):
        return tubes.segment_by_grey(volume, progress, **self.options)


class GreyLoop(list):
    """In the place of a `RecordingTracker`."""

    corrections = None
    """Of the last one that was made."""

    def __init__(self, **options):
        self.options, GreyLoop.corrections = options, []

    def add(self, volume, progress, *, corrected):
        self.append(tubes.segment_by_grey(volume, progress, **self.options))
        if corrected is not None:
            self.corrections.append(corrected)

    def results(self):
        return iter(self)
