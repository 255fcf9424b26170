"""The worker's side: runs one task at a time, until its parent closes the pipe or dies."""

import faulthandler
import os
import pickle
import traceback
from queue import SimpleQueue
from threading import Event, Thread
from typing import IO

from ..utils.errors import CatheterSegError
from .messages import CANCEL, GREETING, Outcome, Step, Task, send

OUT_OF_MEMORY = "Close other programs, crop the volume, or choose the CPU as the device."


def serve() -> None:
    """The worker's main loop."""
    # The pipes move to private descriptors. A stray print would corrupt the replies, and on
    # Windows a library hangs as it loads if a thread is reading the standard input.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable()
    replies.write(GREETING)

    tasks: SimpleQueue[tuple[Task, Event]] = SimpleQueue()
    Thread(target=_listen, args=(requests, tasks), daemon=True).start()
    while True:
        send(_outcome(*tasks.get(), replies), replies)


def _listen(requests: IO[bytes], tasks: SimpleQueue[tuple[Task, Event]]) -> None:
    cancelled = Event()
    try:
        while True:
            if (task := pickle.load(requests)) is CANCEL:
                cancelled.set()
            else:
                cancelled = Event()
                tasks.put((task, cancelled))
    except EOFError:
        pass
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(0)


def _outcome(task: Task, cancelled: Event, replies: IO[bytes]) -> Outcome:
    def progress(done: float, step: str) -> None:
        if cancelled.is_set():
            raise CatheterSegError("Cancelled.")
        send(Step(done, step), replies)

    try:
        return Outcome(task(progress))
    except CatheterSegError as error:
        return Outcome(error=error)
    except Exception as error:
        # As text: the parent may not be able to import the class of one of torch's errors.
        cause = f"{type(error).__name__}: {error}"
        remedy = OUT_OF_MEMORY if "memory" in cause.lower() else "The error log has the details."
        failure = CatheterSegError(f"{cause}\n{remedy}")
        failure.add_note(traceback.format_exc())
        return Outcome(error=failure)
