import numpy as np
import pytest
import slicer
import tubes
import user

from CatheterSegLib.core.curves import heading

pytestmark = pytest.mark.usefixtures("clock")


def stream(session, line):
    slicer.util.updateVolumeFromArray(session.settings.volume, tubes.echo(line).voxels)


def catch_up(session):
    for _ in range(4):
        session.poll()
        session.update()


def pose_and_status(session):
    node = session.settings.pose
    pose = slicer.util.arrayFromTransformMatrix(node, toWorld=True)
    return pose, node.GetAttribute("CatheterSeg.TipStatus")


def test_only_the_newest_frame_is_taken_and_only_once(session, worker):
    session.start_live()
    for shift_mm in (2, 4, 6):
        stream(session, tubes.arc(shift_mm))
    catch_up(session)
    assert len(worker.done) == 2
    assert np.linalg.norm(session.line_world()[0] - tubes.arc(6)[0]) < 2


def test_the_pose_is_at_the_tip_and_points_out_of_it(session, a_transform):
    session.settings.volume.SetAndObserveTransformNodeID(a_transform[0].GetID())
    session.start_live()
    catch_up(session)
    pose, status = pose_and_status(session)
    assert (session.settings.pose.GetName(), status) == ("CatheterTipToRas", "seen")
    assert np.allclose(pose[:3, 3], session.line_world()[0])
    assert np.allclose(pose[:3, 2], heading(session.line_world()))
    assert np.linalg.det(pose) == pytest.approx(1)


def test_a_pose_says_when_it_is_out_of_date(session):
    session.start_live()
    catch_up(session)
    stream(session, None)
    catch_up(session)
    assert pose_and_status(session)[1] == "lost"
    session.cancel()
    assert pose_and_status(session)[1] == "stopped"


def test_a_run_that_ends_after_its_scene_adds_nothing_to_the_next(session, scene):
    session.start_live()
    catch_up(session)
    scene.RemoveNode(session.settings.node())
    before = scene.GetNumberOfNodes()
    session.cancel()
    assert scene.GetNumberOfNodes() == before


def test_openigtlink_is_told_of_each_status_with_the_pose_that_it_is_for(session, clock):
    session.start_live()
    catch_up(session)
    node, sent = session.settings.pose, []

    def send(*_event):  # as vtkMRMLIGTLConnectorNode does
        sent.append(
            (node.GetAttribute("TransformStatus") or "OK", pose_and_status(session)[0][:3, 3])
        )

    node.AddObserver(node.TransformModifiedEvent, send)
    for line, expected in ((None, "MISSING"), (tubes.arc(5), "OK")):
        sent.clear()
        stream(session, line)
        catch_up(session)
        assert {status for status, _ in sent} == {expected}
    assert all(np.allclose(tip, session.line_world()[0]) for _, tip in sent)
    session.cancel()
    assert sent[-1][0] == "MISSING"


@pytest.mark.parametrize("cause", ["the stream stops", "the worker hangs"])
def test_an_old_result_is_stale_until_the_next(session, worker, clock, cause):
    session.start_live()
    catch_up(session)
    if cause == "the worker hangs":
        worker.is_held = True
        stream(session, tubes.arc(1))
    clock.now_s += 6
    catch_up(session)
    assert (session.stale_s, session.statuses()) == (6, {1: "stale"})
    assert pose_and_status(session)[1] == "stale"
    assert session.settings.pose.GetAttribute("TransformStatus") == "MISSING"
    worker.is_held = False
    stream(session, tubes.arc(2))
    catch_up(session)
    assert (session.stale_s, pose_and_status(session)[1]) == (None, "seen")


@pytest.mark.parametrize("start", ["segment", "start_live"])
def test_a_result_is_stale_once_the_stream_goes_on_without_it(session, clock, start):
    getattr(session, start)()
    catch_up(session)
    session.cancel()
    clock.now_s += 60
    session.update()
    assert session.statuses() == {1: "seen"}
    stream(session, tubes.arc(5))
    session.update()
    assert (session.stale_s, session.statuses()) == (60, {1: "stale"})


def test_live_leaves_a_correction_alone_and_its_own_last_result_editable(session, editor):
    editor.set_tip(1, tubes.arc()[15])
    corrected = user.mask_of(editor.nodes)
    session.start_live()
    catch_up(session)
    assert session.nodes.part("Curve1").GetLocked()
    session.cancel()
    assert not session.editing().nodes.part("Curve1").GetLocked()
    assert np.array_equal(user.mask_of(editor.nodes), corrected)


def test_live_waits_for_a_streams_first_image_and_follows_its_geometry(scene, session):
    session.choose_volume(node := scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode", "Stream"))
    session.start_live()
    catch_up(session)
    assert session.draft is None
    for origin in ([0, 0, 0], [5.2, 0, 0]):
        stream(session, tubes.arc())
        node.SetOrigin(origin)
        catch_up(session)
        assert np.array_equal(user.mask_of(session.nodes), slicer.util.arrayFromVolume(node) == 220)
    assert scene.GetNumberOfNodesByClass("vtkMRMLSegmentationNode") == 1


def test_a_scene_saved_meanwhile_opens_editable_and_with_its_pose_out_of_date(session, tmp_path):
    session.start_live()
    catch_up(session)
    user.save_and_reload(tmp_path)
    curve = session.editing().nodes.part("Curve1")
    assert (curve.GetLocked(), pose_and_status(session)[1]) == (False, "stopped")
    curve.SetLocked(True)
    session.update()
    assert curve.GetLocked(), "a user's own lock stays"
