"""Runs a routine: a generator that yields tasks for the worker, and is sent their values."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import Any

from ..utils.progress import Progress, silent
from .client import Job, Worker
from .messages import Outcome, Step, Task


@dataclass(frozen=True)
class Part:
    """A task that fills the progress bar from `start` to `stop`. With none, only a pause."""

    task: Task | None
    start: float = 0.0
    stop: float = 1.0
    name: str = ""


Routine = Generator[Part, Any, Any]


class TaskRunner:
    """One routine at a time. Its own code runs in the caller's thread, inside `start` or `poll`."""

    def __init__(self, worker: Worker) -> None:
        self.worker = worker
        self.value: Any = None
        self._routine: Routine | None = None
        self._part = Part(None)
        self._job: Job | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a routine is under way."""
        return self._routine is not None

    @property
    def step(self) -> Step:
        """The progress of the whole routine."""
        part, step = self._part, self._job.step if self._job else Step(0.0, "")
        return Step(part.start + step.done * (part.stop - part.start), part.name or step.name)

    def start(self, routine: Routine) -> None:
        """Cancel any other routine, and run this one up to its first task."""
        self.cancel()
        self._routine, self.value = routine, None
        self._resume(Outcome())

    def poll(self, wait_s: float = 0.005) -> None:
        """Move on if the worker has answered. Raises whatever ends the routine."""
        self.worker.poll(wait_s if self.worker.is_busy and not self._outcome else 0)
        if outcome := self._outcome:
            self._resume(outcome)

    def wait(self, progress: Progress = silent) -> Any:  # noqa: ANN401
        """Block until the routine ends, and return its value."""
        try:
            reported = None
            while self.is_busy:
                if (step := self.step) != reported:
                    progress(step.done, step.name)
                    reported = step
                self.poll(0.1)
        finally:
            self.cancel()
        progress(1.0, "Done")
        return self.value

    def cancel(self) -> None:
        """End the routine where it waits, and cancel its job."""
        routine, job = self._routine, self._job
        self._routine = self._job = None
        if job:
            self.worker.cancel(job)
        if routine:
            routine.close()

    @property
    def _outcome(self) -> Outcome | None:
        """What the routine is waiting for, once it is there. A pause is over at once."""
        if self._job:
            return self._job.outcome
        return Outcome() if self.is_busy else None

    def _resume(self, outcome: Outcome) -> None:
        # Idle meanwhile: so it stays if the routine ends, and a nested poll finds nothing to do.
        routine, self._routine, self._job = self._routine, None, None
        if routine is None:
            return
        try:
            part = routine.throw(outcome.error) if outcome.error else routine.send(outcome.value)
        except StopIteration as end:
            self.value = end.value
        else:
            self._job = self.worker.submit(part.task) if part.task else None
            self._routine, self._part = routine, part
