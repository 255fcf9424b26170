import json

import numpy as np
import pytest
import slicer
from scipy.spatial.transform import Rotation

import CatheterSeg
from CatheterSeg import CatheterSegLogic
from CatheterSegLib import InputError, segment
from CatheterSegLib.curves import distances_mm
from CatheterSegLib.scene.inputs import volume_from_node


@pytest.fixture
def a_transform(scene, a_volume_node):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("zx", [70, 25], degrees=True).as_matrix()
    matrix[:3, 3] = [100, -40, 15]
    node = scene.AddNewNodeByClass("vtkMRMLLinearTransformNode")
    slicer.util.updateTransformMatrixFromArray(node, matrix)
    a_volume_node.SetAndObserveTransformNodeID(node.GetID())
    return matrix


def segment_voxels(node, volume_node):
    return slicer.util.arrayFromSegmentBinaryLabelmap(node, "Instrument_1", volume_node)


@pytest.mark.usefixtures("a_transform")
def test_segmentation_holds_exactly_the_library_mask(a_volume_node, an_oblique_volume):
    nodes = CatheterSegLogic().segment(a_volume_node)
    expected = segment(an_oblique_volume).mask == 1
    assert expected.any()
    assert np.array_equal(segment_voxels(nodes.mask_node, a_volume_node), expected)
    assert nodes.mask_node.GetTransformNodeID() == a_volume_node.GetTransformNodeID()
    assert (
        json.loads(nodes.mask_node.GetAttribute("CatheterSeg.Provenance"))["method"]
        == "poi-fusenet"
    )


@pytest.mark.usefixtures("a_transform")
def test_label_map_has_the_geometry_of_the_input(a_volume_node, an_oblique_volume):
    nodes = CatheterSegLogic().segment(a_volume_node, output="labelmap")
    ijk_to_ras = slicer.util.vtkMatrixFromArray(np.eye(4))
    nodes.mask_node.GetIJKToRASMatrix(ijk_to_ras)
    assert np.allclose(slicer.util.arrayFromVTKMatrix(ijk_to_ras), an_oblique_volume.ijk_to_ras)
    assert np.array_equal(slicer.util.arrayFromVolume(nodes.mask_node), nodes.result.mask)
    assert nodes.mask_node.GetTransformNodeID() == a_volume_node.GetTransformNodeID()


def test_curve_and_tip_follow_the_parent_transform(a_volume_node, a_transform):
    nodes = CatheterSegLogic().segment(a_volume_node)
    expected = (
        nodes.result.instruments[0].centreline_ras @ a_transform[:3, :3].T + a_transform[:3, 3]
    )
    spline = slicer.util.arrayFromMarkupsCurvePoints(nodes.curve_nodes[0], world=True)
    tip = slicer.util.arrayFromMarkupsControlPoints(nodes.tip_nodes[0], world=True)
    assert distances_mm(spline, expected).max() < 0.3
    assert np.allclose([spline[0], *tip], expected[0], atol=1e-3)


def test_a_second_run_leaves_the_first_alone(a_volume_node):
    first = CatheterSegLogic().segment(a_volume_node)
    first.curve_nodes[0].SetNthControlPointPosition(0, 1, 2, 3)
    second = CatheterSegLogic().segment(a_volume_node)
    assert second.mask_node.GetName() != first.mask_node.GetName()
    assert tuple(first.curve_nodes[0].GetNthControlPointPosition(0)) == (1, 2, 3)


def test_finding_nothing_gives_an_empty_mask(scene):
    node = slicer.util.addVolumeFromArray(np.zeros((30, 30, 30), np.uint8))
    nodes = CatheterSegLogic().segment(node)
    assert nodes.mask_node.GetSegmentation().GetNumberOfSegments() == 0
    assert nodes.curve_nodes == nodes.tip_nodes == ()


@pytest.mark.parametrize(
    ("make_node", "message"),
    [
        (lambda scene: None, "Choose a 3D"),
        (lambda scene: scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"), "no image"),
        (lambda scene: scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), "label map"),
        (lambda scene: slicer.util.addVolumeFromArray(np.ones((1, 40, 40), np.uint8)), "2D"),
    ],
)
def test_bad_input_leaves_the_scene_unchanged(scene, make_node, message):
    node = make_node(scene)
    before = scene.GetNumberOfNodes()
    with pytest.raises(InputError, match=message):
        CatheterSegLogic().segment(node)
    assert scene.GetNumberOfNodes() == before


def test_an_unknown_output_is_refused(a_volume_node):
    with pytest.raises(InputError, match="segmentation, labelmap"):
        CatheterSegLogic().segment(a_volume_node, output="model")


def test_results_survive_saving_the_scene(scene, a_volume_node, tmp_path):
    result = CatheterSegLogic().segment(a_volume_node).result
    assert scene.WriteToMRB(str(tmp_path / "scene.mrb"))
    assert scene.ReadFromMRB(str(tmp_path / "scene.mrb"), True)
    volume_node = slicer.util.getNode("Echo")
    voxels = segment_voxels(slicer.util.getNode("Echo instruments"), volume_node)
    marked_ras = volume_from_node(volume_node).to_ras(np.argwhere(voxels))
    assert len(marked_ras) == (result.mask == 1).sum()
    assert distances_mm(marked_ras, result.instruments[0].centreline_ras).max() < 5
    tip = slicer.util.arrayFromMarkupsControlPoints(slicer.util.getNode("Echo Instrument 1 tip"))
    assert np.allclose(tip[0], result.instruments[0].tip_ras)


def test_the_self_test_passes(scene):
    CatheterSeg.CatheterSegTest().runTest()
    assert scene.GetNumberOfNodesByClass("vtkMRMLMarkupsCurveNode") == 1
