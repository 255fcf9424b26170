"""Bringing volumes and recordings into the scene."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import slicer

from ..core.recording import Recording
from ..core.volume import Volume
from ..io.cases import case_name
from ..io.volumes import read_recording, read_volume
from ..utils.resources import SAMPLE_PATH
from .inputs import remember_apex
from .nodes import Node, set_image


def add_volume(volume: Volume, name: str) -> Node:
    """Add a volume node, under a name that is not taken yet."""
    node = _node_of(volume)
    node.SetName(slicer.mrmlScene.GenerateUniqueName(name))
    slicer.mrmlScene.AddNode(node)
    node.CreateDefaultDisplayNodes()
    return node


def add_sample() -> Node:
    """Add the simulated volume that comes with the module."""
    return add_volume(read_volume(SAMPLE_PATH), "Simulated echo")


def add_file(
    path: str | Path,
    spacing_mm: Sequence[float] | None = None,
    calibration: str | Path | None = None,
) -> Node:
    """The volume, or for several frames the proxy volume of a new sequence."""
    recording = read_recording(path, spacing_mm, calibration=calibration)
    return add_recording(recording, case_name(Path(path)).removesuffix(".seq"))


def add_recording(recording: Recording, name: str) -> Node:
    """As `add_file`, for frames that are open already."""
    scene = slicer.mrmlScene
    if len(recording.frames) == 1:
        return add_volume(recording.frames[0], name)
    sequence = slicer.vtkMRMLSequenceNode()
    times = recording.times_s
    if times is None or np.diff(times).min() < 2 * sequence.GetNumericIndexValueTolerance():
        times = tuple(range(len(recording.frames)))
        sequence.SetIndexName("frame")
        sequence.SetIndexUnit("")
    for time, frame in zip(times, recording.frames, strict=True):
        sequence.SetDataNodeAtValue(_node_of(frame), str(round(time, 6)))
    sequence.SetName(scene.GenerateUniqueName(name))
    scene.AddNode(sequence)  # only now, because any frame may prove unreadable
    browser = scene.AddNewNodeByClass("vtkMRMLSequenceBrowserNode", f"{name} browser")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    browser.SetSelectedItemNumber(0)
    return browser.GetProxyNode(sequence)


def _node_of(volume: Volume) -> Node:
    voxels = volume.voxels
    if voxels.dtype.name in ("bool", "float16", "int64", "uint64"):  # which Slicer refuses
        voxels = voxels.astype(np.float32)
    node = slicer.vtkMRMLScalarVolumeNode()
    set_image(node, voxels, volume.ijk_to_ras)
    remember_apex(node, volume)
    return node
