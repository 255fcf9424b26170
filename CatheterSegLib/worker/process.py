"""One life of the worker, behind threads that keep its pipes from ever blocking the caller."""

import pickle
import shutil
import subprocess
import sys
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from threading import Thread

from .messages import GREETING, send

# Escaped to ASCII, because Slicer's launcher passes arguments on in the local code page.
_LIBRARY = ascii(str(Path(__file__).resolve().parents[2]))
_SERVE = (
    f"import sys; sys.path[0] = {_LIBRARY}; from CatheterSegLib.worker.server import serve; serve()"
)
_CLOSE = object()


@dataclass(frozen=True)
class ProcessExit:
    """How the worker ended, and the last lines that it printed."""

    status: int
    log_tail: str


class Process:
    """`replies` gets what the worker sends, and at last a `ProcessExit`."""

    def __init__(self) -> None:
        self.replies: SimpleQueue[object] = SimpleQueue()
        self.requests: SimpleQueue[object] = SimpleQueue()
        # Until its start-up is over, Slicer's `sys.executable` is Slicer itself, or empty.
        self.child = subprocess.Popen(
            [shutil.which("PythonSlicer") or sys.executable, "-c", _SERVE],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._last_lines: deque[bytes] = deque(maxlen=40)
        self._log_reader = Thread(target=self._read_log, daemon=True)
        self._log_reader.start()
        self._writer = Thread(target=self._write, daemon=True)
        self._writer.start()
        Thread(target=self._read, daemon=True).start()

    def end(self) -> None:
        """Kill the worker, whatever it is doing."""
        # Killing reaches only Slicer's launcher. The Python behind it ends when its pipe closes.
        self.requests.put(_CLOSE)
        self.child.kill()
        self._writer.join(timeout=1)  # once Slicer is idle, no thread runs to close it

    def _write(self) -> None:
        assert self.child.stdin
        with suppress(OSError), self.child.stdin as pipe:  # `_read` reports the exit
            for request in iter(self.requests.get, _CLOSE):
                send(request, pipe)

    def _read(self) -> None:
        assert self.child.stdout
        with self.child.stdout as pipe:
            any(line.endswith(GREETING) for line in pipe)
            try:
                while True:
                    self.replies.put(pickle.load(pipe))
            except (EOFError, pickle.UnpicklingError):
                pass
            except Exception as error:  # as when pip has changed a package under a running Slicer
                self._last_lines.append(f"{type(error).__name__}: {error}\n".encode())
        self.requests.put(_CLOSE)
        self._log_reader.join(timeout=1)
        log_tail = b"".join(self._last_lines.copy()).decode(errors="replace").strip()
        self.replies.put(ProcessExit(self.child.wait(), log_tail))

    def _read_log(self) -> None:
        assert self.child.stderr
        with self.child.stderr as pipe:
            for line in pipe:
                self._last_lines.append(line)
