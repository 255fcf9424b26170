"""Slicer's own readers open the files of a result, and put them in the right place."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
import tubes

from CatheterSegLib import Instrument, write_result
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.scene.inputs import volume_from_node
from CatheterSegLib.utils.progress import silent


@pytest.fixture
def a_result(a_tube):
    return tubes.segment_by_grey(a_tube, silent)


def load_result(folder, name):
    segmentations, markups = slicer.modules.segmentations.logic(), slicer.modules.markups.logic()
    segmentation = segmentations.LoadSegmentationFromFile(str(folder / f"{name}.seg.nrrd"))
    markups.LoadMarkups(str(folder / f"{name}.mrk.json"))
    return segmentation, slicer.util.getNodesByClass("vtkMRMLMarkupsCurveNode")


def test_the_files_overlay_the_volume(scene, a_tube, a_result, tmp_path):
    write_volume(a_tube, tmp_path / "echo.nrrd")
    write_result(a_result, tmp_path / "out", "echo")
    volume_node = slicer.modules.volumes.logic().AddArchetypeVolume(
        str(tmp_path / "echo.nrrd"), "Echo", 0
    )
    segmentation, curves = load_result(tmp_path / "out", "echo")

    voxels = slicer.util.arrayFromSegmentBinaryLabelmap(segmentation, "Instrument_1", volume_node)
    loaded = volume_from_node(volume_node).with_voxels(voxels)
    assert np.array_equal(loaded.resample_like(a_tube, nearest=True).voxels, a_result.mask == 1)
    assert segmentation.GetSegmentation().GetSegment("Instrument_1").GetName() == "Instrument 1"
    tip = slicer.util.arrayFromMarkupsControlPoints(curves[0])[0]
    assert np.allclose(tip, a_result.instruments[0].tip_ras, atol=0.01)


def test_several_instruments_load_as_several_segments_and_curves(scene, a_result, tmp_path):
    mask = (a_result.mask == 1).astype(np.uint8)
    mask[:3, :3, :3] = 2
    second = Instrument(np.linspace([0, 0, 0], [0, 0, 20], 21), 1.0, 0.6, label=2)
    write_result(
        replace(a_result, mask=mask, instruments=(a_result.instruments[0], second)), tmp_path, "two"
    )
    segmentation, curves = load_result(tmp_path, "two")
    assert segmentation.GetSegmentation().GetSegmentIDs() == ("Instrument_1", "Instrument_2")
    assert len(curves) == 2


def test_an_empty_result_loads_as_nothing(scene, a_result, tmp_path):
    write_result(replace(a_result, mask=0 * a_result.mask, instruments=()), tmp_path, "none")
    segmentation, curves = load_result(tmp_path, "none")
    assert segmentation.GetSegmentation().GetNumberOfSegments() == 0
    assert curves == []
