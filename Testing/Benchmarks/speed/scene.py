"""Jobs that go through the Slicer module, with a real scene and the real worker."""

import os
import shutil
import sys
from pathlib import Path
from time import perf_counter
from unittest.mock import patch

TESTING = Path(__file__).resolve().parents[2]
sys.path += [str(TESTING / "Slicer"), str(TESTING.parent / "CatheterSeg")]
os.environ["QT_LOGGING_RULES"] = "default.warning=false"  # they would land among the rows

import headless_slicer
import numpy as np
import slicer
from library import DRAG_MM
from timing import Timing, peak_gb, seconds, step_seconds

from CatheterSegLib import read_volume, segment

headless_slicer.install()
import user
from driver import Driver

from CatheterSeg import CatheterSegLogic
from CatheterSegLib.core.recording import Recording
from CatheterSegLib.scene.guides import place_target
from CatheterSegLib.scene.loading import add_file, add_recording
from CatheterSegLib.scene.subject import Subject


def reading(paths, device, folder):
    session = _logic(folder, device).session
    return _finished((seconds(add_file, path) for path in paths), session)


def segmenting(paths, method, device, folder):
    logic, times_s = _logic(folder, device), []
    for path in paths:
        times_s.append(seconds(logic.segment, add_file(path), method, device=device))
        slicer.mrmlScene.Clear(False)
    return _finished(times_s, logic.session)


def tracking(path, device, folder):
    """The whole sequence, until its results are in the scene."""
    session = _logic(folder, device).session
    session.choose_volume(add_file(path))
    return _finished([_until_done(session, session.segment_sequence)], session)


def correcting(path, device, folder):
    session = _logic(folder, device).session
    session.choose_volume(add_file(path))
    _until_done(session, session.segment)
    return _finished(_drags(session, session.update), session)


def writing(paths, device, folder):
    """Accepting the cases of a review, which writes each as truth and opens the next."""
    session, times_s = _logic(folder, device).session, []
    for path in paths:
        shutil.copy(path, folder)
    review = session.start_review(folder)
    for _ in paths:
        session.wait()
        times_s.append(seconds(review.accept))
    return _finished(times_s, session)


def training(cases, method, steps, device, folder):
    session, peaks_gb = _logic(folder, device).session, []
    session.settings.method, session.settings.review_folder = method, _copy(cases, folder)
    session.bench.fine_tune()
    times_s = step_seconds(lambda progress: _watch(session, peaks_gb, progress), "Training", steps)
    return Timing(times_s, peak_gb() + max(peaks_gb))


def evaluating(cases, device, folder):
    """Always cold: each comparison has a process of its own."""
    session, peaks_gb = _logic(folder, device).session, []
    settings = session.settings
    settings.compared_methods, settings.review_folder = [settings.method], _copy(cases, folder)
    session.bench.compare_on_folder()
    return Timing([seconds(_watch, session, peaks_gb)], peak_gb() + max(peaks_gb))


def clicking(paths, device, folder):
    """Seconds of `segment()`, of a click and of a drag, each until the panel is idle again."""
    headless_slicer.new_scene(folder)
    panel = Driver()
    session, library_s, click_s = panel.session, [], []
    session.settings.device = device
    for path in paths:  # in turns, so that both meet the same noise
        session.choose_volume(add_file(path))
        panel.settle()
        library_s.append(seconds(segment, read_volume(path), device=device))
        click_s.append(seconds(panel.press, "apply"))
    drag_s = list(_drags(session, panel.settle))
    panel.close()
    return library_s[1:], click_s[1:], drag_s


def playing(paths, device, folder):
    """Seconds for each frame of a loop: with plain views, and with the screen and a target.

    Each lasts until the panel is idle again. Nothing is drawn. Also gives the greatest turn and
    shift of a plane between two frames, in degrees and mm.
    """
    headless_slicer.new_scene(folder)
    panel = Driver()
    session = panel.session
    session.settings.device = device
    session.choose_volume(add_recording(Recording(list(map(read_volume, paths))), "Loop"))
    panel.settle()
    panel.press("sequence")
    browser = session.nodes.frames.browser

    def step():
        browser.SelectNextItem()
        while panel.widget.panel.timer.active:  # without the timer's pauses
            panel.widget.panel._tick()

    with patch.object(Subject, "measured", None):
        plain_s = [seconds(step) for _ in range(3 * len(paths))]
    place_target(session.settings, session.line_world()[0] + DRAG_MM)
    panel.press("screen")
    screen_s, poses = [], [session.views.planes.poses()]
    for _ in range(3 * len(paths)):
        screen_s.append(seconds(step))
        poses.append(session.views.planes.poses())
    moves = np.linalg.norm(np.diff(poses, axis=0), axis=-1)
    turn_deg = np.degrees(2 * np.arcsin(moves[..., :2].max() / 2))
    panel.close()
    return plain_s, screen_s, float(turn_deg), float(moves[..., 2].max())


def _logic(folder, device):
    headless_slicer.new_scene(folder)
    logic = CatheterSegLogic()
    logic.session.settings.device = device
    return logic


def _copy(cases, folder):
    return shutil.copytree(cases, folder / "cases")


def _until_done(session, start):
    return seconds(start) + seconds(session.wait)


def _drags(session, settle):
    """The time of moving each control point in turn, until the mask has followed."""
    curve, before = session.nodes.part("Curve1"), session.draft.trace(1).voxels_kji.tobytes()
    for index in range(curve.GetNumberOfControlPoints()):
        start_s = perf_counter()
        user.move_point(curve, index, DRAG_MM)
        settle()
        yield perf_counter() - start_s
        assert session.draft.trace(1).voxels_kji.tobytes() != before
        session.editor.undo()
        settle()


def _watch(session, peaks_gb, progress=lambda _done, _step: None):
    """Wait for the bench. Its worker ends with the work, so its memory is read on the way."""
    runner = session.bench.runner

    def report(done, step):
        if runner.worker.process:
            peaks_gb.append(peak_gb(runner.worker.process.child.pid))
        progress(done, step)

    runner.wait(report)


def _finished(times_s, session):
    """With the memory of this process and the worker together."""
    times_s, worker = list(times_s), session.runner.worker.process
    timing = Timing(times_s, peak_gb() + (peak_gb(worker.child.pid) if worker else 0))
    session.close()
    return timing
