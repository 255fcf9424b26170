"""The real worker process, given small tasks."""

import ctypes
import os
import select
import sys

import pytest

from CatheterSegLib import CatheterSegError, InputError
from CatheterSegLib.worker import client
from CatheterSegLib.worker.client import Worker
from CatheterSegLib.worker.runner import Part, TaskRunner


def python(code):
    """A task that evaluates `code`, in which `progress` is defined. The worker needs no import."""
    return Evaluated(f"lambda progress: {code}")


class Evaluated:
    def __init__(self, source):
        self.source = source

    def __reduce__(self):
        return eval, (self.source,)


PROCESS_ID = python("__import__('os').getpid()")


@pytest.fixture(scope="module")
def runner():
    yield (runner := TaskRunner(Worker()))
    runner.worker.stop()


def start(runner, task):
    def routine():
        return (yield Part(task))

    runner.start(routine())


def run(runner, task):
    start(runner, task)
    return runner.wait()


def start_and_await_progress(runner, code):
    start(runner, python(code))
    while runner.step.name != "Busy":
        runner.poll(0.1)


def test_one_process_serves_every_task_whatever_it_prints(runner):
    first = run(runner, PROCESS_ID)
    assert run(runner, python("print('x' * 200_000) or __import__('os').write(1, b'y')")) == 1
    assert run(runner, PROCESS_ID) == first != os.getpid()


def test_an_error_arrives_with_its_cause_and_a_remedy(runner):
    with pytest.raises(InputError, match="no method 'ü'"):
        run(runner, python("__import__('CatheterSegLib').Tracker('ü')"))
    with pytest.raises(CatheterSegError, match=r"MemoryError.*\n.*crop the volume"):
        run(runner, python("bytearray(2**62)"))
    with pytest.raises(CatheterSegError, match="ZeroDivisionError") as caught:
        run(runner, python("1 / 0"))
    assert "Traceback" in caught.value.__notes__[0]


def test_a_crash_gives_its_cause_and_the_next_task_works(runner):
    with pytest.raises(CatheterSegError, match=r"worker stopped.*Fatal Python error"):
        run(runner, python("__import__('os').abort()"))
    assert run(runner, python("7")) == 7


def test_cancel_stops_the_task_and_keeps_the_worker_warm(runner, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_S", 300)
    first = run(runner, PROCESS_ID)
    start_and_await_progress(
        runner, "[progress(0, 'Busy') or __import__('time').sleep(0.01) for _ in iter(int, 1)]"
    )
    runner.cancel()
    assert run(runner, PROCESS_ID) == first


def test_a_task_that_ignores_cancel_is_ended_with_its_process(runner, monkeypatch):
    monkeypatch.setattr(client, "PATIENCE_S", 0.01)
    start_and_await_progress(runner, "progress(0, 'Busy') or __import__('time').sleep(1000)")
    stuck = runner.worker.process.child
    runner.cancel()
    assert run(runner, python("7")) == 7
    assert stuck.wait(60) is not None


def test_a_busy_worker_ends_when_its_parents_pipe_closes(runner):
    start_and_await_progress(runner, "progress(0, 'Busy') or __import__('time').sleep(1000)")
    child = runner.worker.process.child
    child.stdin.close()  # as the system does when Slicer ends or crashes
    assert child.wait(60) == 0


def test_a_reply_that_cannot_be_read_ends_the_run_with_its_cause(runner):
    unreadable = "type('Reply', (), {'__reduce__': lambda _: (__import__, ('absent',))})()"
    with pytest.raises(CatheterSegError, match="No module named 'absent'"):
        run(runner, python(unreadable))
    assert run(runner, python("7")) == 7


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and process descriptors")
def test_stopping_reaches_the_python_behind_a_launcher_while_slicer_idles(tmp_path, monkeypatch):
    launcher = tmp_path / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\necho Starting\n"{sys.executable}" "$@"\nexit $?\n')
    launcher.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(launcher))
    runner = TaskRunner(Worker())
    pidfd_open = 434  # the system call, which not every build of Python has in `os`
    behind = ctypes.CDLL(None).syscall(pidfd_open, run(runner, PROCESS_ID), 0)
    assert behind >= 0
    start_and_await_progress(runner, "progress(0, 'Busy') or __import__('time').sleep(60)")
    # Waits for that process to end, and holds the GIL as Slicer's idle event loop does.
    wait, request = ctypes.PyDLL(None).poll, (ctypes.c_int * 2)(behind, select.POLLIN)
    runner.worker.stop()
    assert wait(request, 1, 20_000) == 1
    os.close(behind)
