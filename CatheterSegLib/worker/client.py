"""The parent's side: a queue of jobs, and a worker that is started again whenever it is gone."""

from collections import deque
from dataclasses import dataclass
from functools import cache
from queue import Empty
from time import monotonic

from ..utils.errors import CatheterSegError
from .messages import CANCEL, Outcome, Step, Task
from .process import Process, ProcessExit

# A cancelled task usually stops at its next report of progress, and the worker stays warm.
PATIENCE_S = 2.0
# What Slicer's launcher adds after any crash, whatever its cause.
_LAUNCHERS_LINE = "] exit abnormally"


@dataclass(eq=False)
class Job:
    """A task that was submitted, with its latest progress and at last its outcome."""

    task: Task
    step: Step = Step(0.0, "Starting")  # noqa: RUF009
    outcome: Outcome | None = None


class Worker:
    """Runs jobs in a child process, one at a time and in order."""

    def __init__(self) -> None:
        self.process: Process | None = None
        self._waiting: deque[Job] = deque()
        self._running: Job | None = None
        self._cancelled_at_s: float | None = None

    @property
    def is_busy(self) -> bool:
        """Whether a job is running or waiting."""
        return bool(self._running or self._waiting)

    def submit(self, task: Task) -> Job:
        """Queue a task. Its job is brought up to date by `poll`."""
        self._waiting.append(job := Job(task))
        self.poll(0)
        return job

    def cancel(self, job: Job) -> None:
        """Drop a job that is waiting, or ask a running one to stop."""
        if job in self._waiting:
            self._waiting.remove(job)
        elif job is self._running and self.process:
            self.process.requests.put(CANCEL)
            self._cancelled_at_s = monotonic()

    def poll(self, wait_s: float) -> None:
        """Bring the jobs up to date. In Slicer, the pipes' threads run only while this waits."""
        while self.process:
            try:
                self._take(self.process.replies.get(timeout=wait_s))
            except Empty:
                break
            wait_s = 0
        if self._cancelled_at_s and monotonic() > self._cancelled_at_s + PATIENCE_S:
            self.stop()
        if self._waiting and not self._running:
            self._begin(self._waiting.popleft())

    def stop(self) -> None:
        """End the process. The next job starts another."""
        if self.process:
            self.process.end()
        self.process = None
        self._finish(Outcome(error=CatheterSegError("The worker was stopped.")))

    def _begin(self, job: Job) -> None:
        if self.process is None or self.process.child.poll() is not None:
            self.process = Process()
        self._running = job
        self.process.requests.put(job.task)

    def _take(self, reply: object) -> None:
        if isinstance(reply, ProcessExit):
            self.process = None
            self._finish(Outcome(error=_cause_of(reply)))
        elif isinstance(reply, Outcome):
            self._finish(reply)
        elif isinstance(reply, Step) and self._running:
            self._running.step = reply

    def _finish(self, outcome: Outcome) -> None:
        if self._running:
            self._running.outcome = outcome
        self._running = self._cancelled_at_s = None


@cache
def shared_worker() -> Worker:
    """The one that the panel and all scripts use."""
    return Worker()


def _cause_of(process_exit: ProcessExit) -> CatheterSegError:
    lines = [line for line in process_exit.log_tail.splitlines() if _LAUNCHERS_LINE not in line]
    named = [line for line in lines if "error" in line.lower() and not line.startswith(" ")]
    cause = (named or lines or ["It left no message, as when memory runs out."])[-1]
    error = CatheterSegError(
        f"The worker stopped with status {process_exit.status}. {cause}\n"
        "Nothing was changed. Try again; if it recurs, choose another method or device."
    )
    error.add_note(process_exit.log_tail)
    return error
