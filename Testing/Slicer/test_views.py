import numpy as np
import pytest
import slicer
import tubes
from rendered_views import four_views

from CatheterSegLib.scene import guides
from CatheterSegLib.scene.views import show_new_volume


@pytest.fixture
def views(session):
    views = four_views(200)
    show_new_volume(session.settings.volume)
    return views


def off_plane_mm(view, points):
    pose = slicer.util.arrayFromVTKMatrix(view.node.GetSliceToRAS())
    return np.abs((points - pose[:3, 3]) @ pose[:3, 2])


def coloured_fraction(view):
    red, _, blue = np.moveaxis(view.pixels().astype(int), -1, 0)
    return (abs(red - blue) > 40).mean()


def test_a_run_brings_the_tip_into_every_slice(session, views, editor):
    assert all(off_plane_mm(view, session.line_world()[0]) < 1e-3 for view in views[:3])
    assert coloured_fraction(views[0]) > 0


def test_the_views_turn_to_the_catheter_and_travel_along_it(session, views, editor, a_transform):
    session.settings.volume.SetAndObserveTransformNodeID(a_transform[0].GetID())
    session.update()
    line = session.line_world()
    session.align_views()
    red, green, yellow, _ = views
    assert off_plane_mm(red, line).max() < 0.3
    assert off_plane_mm(green, line[:3]).max() < 0.2
    assert off_plane_mm(yellow, line[:3]) == pytest.approx([0, 1, 2], abs=0.1)
    assert all(coloured_fraction(view) > 0.003 for view in views)

    session.display.from_tip_mm = 20
    session.move_views()
    assert off_plane_mm(yellow, line).argmin() == 20
    normals = [slicer.util.arrayFromVTKMatrix(v.node.GetSliceToRAS())[:3, 2] for v in views[:3]]
    assert abs(np.linalg.det(normals)) == pytest.approx(1, abs=0.01)


def test_restore_brings_back_the_same_pictures(session, views, editor):
    def state():
        camera = slicer.util.getNodesByClass("vtkMRMLCameraNode")[0]
        return (
            [view.pixels().tobytes() for view in views[:3]],
            camera.GetPosition(),
            camera.GetViewUp(),
        )

    before = state()
    session.align_views()
    session.align_views()
    assert state() != before
    session.views.restore()
    assert state() == before


def test_the_distance_to_the_target_is_from_the_tip(session, editor):
    assert session.distance_to_target_mm() is None
    guides.place_target(session.settings, session.line_world()[0] + [3, 4, 0])
    assert session.distance_to_target_mm() == pytest.approx(5)
    editor.set_tip(1, tubes.arc()[20])
    assert session.distance_to_target_mm() > 12
