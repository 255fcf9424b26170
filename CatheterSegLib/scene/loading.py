"""Bringing volumes into the scene."""

import slicer

from ..io.volumes import read_volume
from ..resources import RESOURCES
from ..volume import Volume
from .nodes import Node

SAMPLE_PATH = RESOURCES / "Samples" / "simulated.nrrd"


def add_volume(volume: Volume, name: str) -> Node:
    unique_name = slicer.mrmlScene.GenerateUniqueName(name)
    return slicer.util.addVolumeFromArray(volume.voxels, volume.ijk_to_ras, unique_name)


def add_sample() -> Node:
    return add_volume(read_volume(SAMPLE_PATH), "Simulated echo")
