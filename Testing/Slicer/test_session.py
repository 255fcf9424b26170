"""Runs, settings, and living with the scene."""

from dataclasses import replace

import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSeg import CatheterSegLogic
from CatheterSegLib import CatheterSegError, InputError, ModelError
from CatheterSegLib.core.curves import distances_mm
from CatheterSegLib.io.models import read_model, write_model
from CatheterSegLib.methods.registry import find_method
from CatheterSegLib.scene import guides
from CatheterSegLib.scene.loading import add_volume


def test_a_second_run_reuses_the_nodes(scene, session, editor):
    before = scene.GetNumberOfNodes()
    session.segment()
    session.wait()
    assert (session.editor, scene.GetNumberOfNodes()) == (editor, before)


def test_a_run_replaces_a_correction_only_when_told_to_and_can_be_undone(session, editor):
    editor.swap_ends(1)
    corrected_tip = session.line_world()[0]
    with pytest.raises(InputError, match="corrections"):
        session.segment()
    session.segment(replace_corrections=True)
    session.wait()
    assert not editor.nodes.is_corrected()
    editor.undo()
    assert np.allclose(session.line_world()[0], corrected_tip)


def test_a_correction_made_during_a_run_is_kept(session, editor):
    session.segment()
    editor.delete(1)
    with pytest.raises(CatheterSegError, match="corrected during the run"):
        session.wait()
    assert editor.nodes.read().traces == ()


def test_a_run_touches_only_its_own_segments(session, editor, a_tube):
    wall = np.zeros(a_tube.voxels.shape, bool)
    wall[:, :, 30:40] = True
    user.paint(editor.nodes, "Wall", wall)
    slicer.util.updateVolumeFromArray(session.settings.volume, tubes.echo(tubes.arc(5)).voxels)
    session.segment(replace_corrections=True)
    session.wait()
    assert distances_mm(user.marked_ras(editor.nodes), tubes.arc(5)).max() < 2
    assert np.array_equal(user.mask_of(editor.nodes, "Wall"), wall)


def test_changing_the_output_carries_a_correction_over(editor):
    editor.set_tip(1, tubes.arc()[12])
    before = user.mask_of(editor.nodes)
    editor.nodes.change_output("labelmap")
    assert editor.nodes.mask_node.IsA("vtkMRMLLabelMapVolumeNode")
    assert np.array_equal(user.mask_of(editor.nodes), before)


def test_cancel_leaves_the_scene_unchanged(scene, session):
    before = scene.GetNumberOfNodes()
    session.segment()
    session.cancel()
    session.wait()
    assert scene.GetNumberOfNodes() == before


@pytest.mark.parametrize("removal", ["input", "scene"])
def test_losing_the_input_during_a_run_is_safe(scene, session, removal):
    session.segment()
    scene.RemoveNode(session.settings.volume) if removal == "input" else scene.Clear(False)
    with pytest.raises(CatheterSegError, match="left the scene"):
        session.wait()
    assert not scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode")


def test_settings_and_corrections_survive_saving_the_scene(session, editor, tmp_path):
    session.settings.sensitivity = 0.8
    guides.add_region(session.settings)
    editor.set_tip(1, tubes.arc()[12])
    line, marked_ras = session.line_world(), user.marked_ras(editor.nodes)
    user.save_and_reload(tmp_path)

    session = CatheterSegLogic().session
    editor = session.editing()
    assert (session.settings.sensitivity, session.settings.region.GetName()) == (0.8, "Echo region")
    assert np.allclose(session.line_world(), line, atol=0.01)
    assert np.allclose(user.marked_ras(editor.nodes).sum(axis=0), marked_ras.sum(axis=0))
    assert editor.nodes.is_corrected()
    editor.use_candidate(0)
    assert distances_mm(user.marked_ras(editor.nodes, "Instrument_2"), tubes.FAINT_LINE).max() < 3


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
def test_saving_the_scene_is_no_correction(session, tmp_path, output):
    session.settings.output = output
    session.segment()
    session.wait()
    user.save_and_reload(tmp_path)
    nodes = session.editing().nodes
    assert nodes.read().labels == [1]
    assert not nodes.is_corrected()


def test_a_result_from_before_there_were_records_is_left_alone(scene, session, editor, tmp_path):
    scene.RemoveNode(editor.nodes.record_node)
    user.save_and_reload(tmp_path)
    session.segment()
    session.wait()
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 2


def test_the_result_follows_the_volume_under_a_transform(session, editor, a_transform):
    node, to_world = a_transform
    tip = session.line_world()[0]
    session.settings.volume.SetAndObserveTransformNodeID(node.GetID())
    session.update()
    assert np.allclose(user.points(editor.nodes.part("Tip1")), to_world(tip), atol=0.01)
    assert not editor.nodes.is_corrected()


def test_a_result_is_let_go_when_the_volumes_grid_changes(session, editor):
    before = user.points(editor.nodes.part("Curve1"))
    session.settings.volume.SetSpacing(1, 1, 1)
    session.update()
    assert session.editor is None
    assert np.array_equal(user.points(editor.nodes.part("Curve1")), before)


def test_region_and_hint_reach_the_search_in_the_volumes_coordinates(scene, session, a_transform):
    (node, to_world), settings = a_transform, session.settings
    settings.volume.SetAndObserveTransformNodeID(node.GetID())
    inside, outside = tubes.at(10, 10, 10), tubes.at(10, 10, 30)
    settings.region = scene.AddNewNodeByClass("vtkMRMLMarkupsROINode")
    settings.region.SetCenter(to_world(inside))
    settings.region.SetSize(8, 10, 12)
    guides.place_hint(settings, to_world(outside))
    options = settings.options(settings.volume)
    assert np.allclose(options["hint_ras"], outside)
    assert options["region"].holds(np.array([inside, outside])).tolist() == [True, False]
    assert np.allclose(np.linalg.norm(options["region"].half_axes_ras, axis=1), [4, 5, 6])


def test_region_and_hint_do_not_outlive_their_volume(session, a_tube):
    guides.add_region(session.settings)
    guides.place_hint(session.settings, tubes.arc()[0])
    session.choose_volume(add_volume(a_tube, "Other"))
    assert session.settings.region is session.settings.hint is None


def test_a_model_is_checked_when_it_is_chosen(session, method, tmp_path):
    path = tmp_path / "modèle.npz"
    path.write_text("not a model")
    with pytest.raises(ModelError, match="not a CatheterSeg model"):
        session.choose_model(path)
    model = read_model(find_method(method).shipped_model)
    write_model(replace(model, method="unheard-of"), path)
    with pytest.raises(InputError, match="no method 'unheard-of'"):
        session.choose_model(path)
    write_model(model, path)
    session.settings.method = "hough"
    session.choose_model(path)
    assert (session.settings.method, session.settings.model) == (method, str(path))
