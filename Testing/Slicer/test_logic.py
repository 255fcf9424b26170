"""The blocking call, with the real worker and the shipped weights."""

import json

import numpy as np
import pytest
import slicer
import user

import CatheterSeg
from CatheterSeg import CatheterSegLogic
from CatheterSegLib import InputError, segment
from CatheterSegLib.core.curves import distances_mm, length_mm
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.scene.outputs import ResultNodes


@pytest.fixture(scope="module")
def expected(an_oblique_sample, method):
    result = segment(an_oblique_sample, method)
    assert result.mask.any()
    return result


@pytest.fixture
def a_volume_node(an_oblique_sample, a_transform):
    node = add_volume(an_oblique_sample, "Echo")
    node.SetAndObserveTransformNodeID(a_transform[0].GetID())
    return node


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
def test_the_nodes_hold_exactly_the_librarys_result(
    a_volume_node, a_transform, method, expected, output
):
    steps = []
    nodes = CatheterSegLogic().segment(
        a_volume_node, method, output=output, progress=lambda done, _: steps.append(done)
    )
    assert np.array_equal(nodes.result.mask, expected.mask)
    assert np.array_equal(user.mask_of(ResultNodes.latest(a_volume_node)), expected.mask == 1)
    assert nodes.mask_node.GetTransformNodeID() == a_volume_node.GetTransformNodeID()
    provenance = json.loads(nodes.mask_node.GetAttribute("CatheterSeg.Provenance"))
    assert provenance.items() >= expected.provenance.items()
    assert steps[0] < steps[-1] == 1

    line_world = a_transform[1](expected.instruments[0].centreline_ras)
    spline = slicer.util.arrayFromMarkupsCurvePoints(nodes.curve_nodes[0], world=True)
    assert distances_mm(spline, line_world).max() < 0.3
    assert np.allclose([spline[0], nodes.tips_world()[0]], line_world[0], atol=1e-3)


def test_a_swapped_tip_carries_on_through_a_sequence(scene, an_oblique_sample, method):
    session = CatheterSegLogic().session
    browser, proxy = user.load_sequence([an_oblique_sample] * 2)
    session.settings.method = method
    session.choose_volume(proxy)
    session.segment()
    session.wait()
    session.editor.swap_ends(1)
    tip = session.line_world()[0]
    session.segment_sequence()
    session.wait()
    browser.SelectNextItem()
    session.update()
    assert not session.nodes.is_corrected()
    assert np.linalg.norm(session.line_world()[0] - tip) < 8 < length_mm(session.line_world()) / 2


def test_label_map_has_the_geometry_of_the_input(scene, worker, a_tube):
    nodes = CatheterSegLogic().segment(add_volume(a_tube, "Echo"), output="labelmap")
    ijk_to_ras = slicer.util.vtkMatrixFromArray(np.eye(4))
    nodes.mask_node.GetIJKToRASMatrix(ijk_to_ras)
    assert np.allclose(slicer.util.arrayFromVTKMatrix(ijk_to_ras), a_tube.ijk_to_ras)


def test_a_second_run_leaves_the_first_alone(scene, worker, a_tube):
    volume_node = add_volume(a_tube, "Echo")
    first = CatheterSegLogic().segment(volume_node)
    first.curve_nodes[0].SetNthControlPointPosition(0, 1, 2, 3)
    second = CatheterSegLogic().segment(volume_node)
    assert second.mask_node.GetName() != first.mask_node.GetName()
    assert tuple(first.curve_nodes[0].GetNthControlPointPosition(0)) == (1, 2, 3)


def test_finding_nothing_gives_an_empty_mask(scene, method):
    node = slicer.util.addVolumeFromArray(np.zeros((30, 30, 30), np.uint8))
    nodes = CatheterSegLogic().segment(node, method)
    assert nodes.mask_node.GetSegmentation().GetNumberOfSegments() == 0
    assert nodes.curve_nodes == nodes.tip_nodes == ()


@pytest.mark.parametrize(
    ("make_node", "message"),
    [
        (lambda scene: None, "Choose a 3D"),
        (lambda scene: scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"), "no image"),
        (lambda scene: scene.AddNewNodeByClass("vtkMRMLLabelMapVolumeNode"), "label map"),
        (lambda scene: slicer.util.addVolumeFromArray(np.ones((1, 40, 40), np.uint8)), "2D"),
        (lambda scene: slicer.util.addVolumeFromArray(np.ones((3, 40, 40), np.uint8)), "each side"),
    ],
)
def test_bad_input_leaves_the_scene_unchanged(scene, method, make_node, message):
    node = make_node(scene)
    before = scene.GetNumberOfNodes()
    with pytest.raises(InputError, match=message):
        CatheterSegLogic().segment(node, method)
    assert scene.GetNumberOfNodes() == before


def test_an_unknown_output_is_refused(a_volume_node):
    with pytest.raises(InputError, match="segmentation, labelmap"):
        CatheterSegLogic().segment(a_volume_node, output="model")


def test_the_self_test_passes(scene):
    CatheterSeg.CatheterSegTest().runTest()
    assert slicer.util.getNode("Simulated echo Instrument 1").GetNumberOfControlPoints() > 5
