"""The screen, the words in the views, and the report."""

import csv
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
import pythonqt
import slicer
import tubes
import user
from driver import Driver
from PySide6.QtCore import QPoint
from rendered_views import SliceView, lay_out

from CatheterSegLib import InputError, Volume
from CatheterSegLib.core.result import instrument_colour
from CatheterSegLib.core.stretches import places_along_mm
from CatheterSegLib.scene import guides
from CatheterSegLib.scene.inputs import ijk_to_ras_of
from CatheterSegLib.scene.layout import AHEAD_VIEW, STILL, STRAIGHTENED_VIEW, WITH_PLOT, layout_node
from CatheterSegLib.scene.loading import add_volume
from CatheterSegLib.scene.views import show_new_volume
from CatheterSegLib.worker import tasks

OWN_LAYOUT = slicer.vtkMRMLLayoutNode.SlicerLayoutConventionalView


def views_of(panel):
    views = {name: view for name, (view, _) in lay_out(420, 300).items()}
    show_new_volume(panel.session.settings.volume)
    panel.widget.panel.wake()
    panel.settle()
    return views


def in_a_cavity(line):
    """With tissue 7 mm from the catheter's plane on both sides, so that only a cut shows it."""
    volume = tubes.echo(line, faint=None)
    voxels = volume.voxels.copy()
    voxels[:2] = voxels[25:] = 170
    return volume.with_voxels(voxels)


def segment_with(monkeypatch, **changes):
    def segment(*arguments, **options):
        result = tubes.segment_by_grey(*arguments, **options)
        result.provenance["settings"]["hint_ras"] = np.asarray(options["hint_ras"]).tolist()
        return replace(result, instruments=(replace(result.instruments[0], **changes),))

    monkeypatch.setattr(tasks, "segment", segment)


def test_one_click_shows_the_catheter_in_the_echo_and_restore_undoes_it_all(scene, panel):
    panel.session.choose_volume(add_volume(in_a_cavity(tubes.arc()), "Heart"))
    layout_node().SetViewArrangement(OWN_LAYOUT)
    background = scene.GetNodeByID("vtkMRMLViewNode1").GetBackgroundColor()
    panel.press("screen")
    views = views_of(panel)
    assert (layout_node().GetViewArrangement(), len(views)) == (STILL, 6)
    rendered = views["1"].pixels().astype(int)
    x, y = np.round(views["1"].pixel_of(panel.session.line_world()[18])).astype(int)
    red, _, blue = rendered[-1 - y, x]
    assert blue > 120 > 2 * red, "the catheter is in front"
    assert rendered[-6 - y, x + 12].max() > 40, "the wall is behind it"

    straight, line = views[STRAIGHTENED_VIEW], panel.session.line_world()
    grey = straight.pixels().min(axis=-1)
    is_bright = grey[len(grey) // 2] > 200
    pixel_mm = straight.node.GetFieldOfView()[0] / len(is_bright)
    assert is_bright.sum() * pixel_mm == pytest.approx(len(line), abs=3)

    panel.press("restore")
    assert layout_node().GetViewArrangement() == OWN_LAYOUT
    assert views["1"].node.GetBackgroundColor() == background
    assert panel.session.nodes.mask_node.GetDisplayNode().GetOpacity3D() == 0.6
    assert not [n for n in scene.GetNodes() if (n.GetName() or "").startswith("CatheterSeg ")]


def test_restore_brings_back_the_zoom_although_qt_resizes_the_views_later(done):
    layout_node().SetViewArrangement(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)
    red = views_of(done)["Red"].node
    before = red.GetFieldOfView()[:2]
    for button in ("screen", "restore"):
        done.press(button)
        views_of(done)
    assert red.GetFieldOfView()[:2] == pytest.approx(before)


def test_the_target_lies_the_same_way_in_the_cross_section_and_ahead(done):
    done.press("screen")
    views = views_of(done)
    done.press("screen")
    planes = done.session.views.planes
    _normal, right, tip = planes.poses()[2]
    guides.place_target(
        done.session.settings, tip + 8 * planes.ahead + 6 * right + 6 * planes.normal
    )
    done.settle()
    for view in (views["Yellow"], views[AHEAD_VIEW]):
        red, green, blue = np.moveaxis(view.pixels().astype(int), -1, 0)
        rows, columns = np.nonzero((green > red + 30) & (green > blue + 30))
        assert (rows.mean() > 5 + green.shape[0] / 2, columns.mean() > 5 + green.shape[1] / 2) == (
            True,
            True,
        )


def cut_grey(panel, point):
    """The rendered opacity at a point."""
    cut = panel.session.display.screen.cutaway.node
    alpha = Volume(slicer.util.arrayFromVolume(cut)[..., 3], ijk_to_ras_of(cut))
    return int(alpha.voxels[*alpha.to_kji(point).round().astype(int).clip(0)])


@pytest.mark.usefixtures("clock")
@pytest.mark.parametrize("mode", ["playback", "live"])
def test_the_screen_follows(panel, mode):
    session, frames = panel.session, [tubes.echo(tubes.arc(mm), faint=None) for mm in (0, 6)]
    if mode == "playback":
        browser, proxy = user.load_sequence(frames)
        session.choose_volume(proxy)
        panel.press("screen")
        assert layout_node().GetViewArrangement() == WITH_PLOT
        selection = slicer.app.applicationLogic().GetSelectionNode()
        assert selection.GetActivePlotChartID() == session.nodes.part("Chart").GetID()
        browser.SelectNextItem()
        panel.settle()
    else:
        panel.press("screen")
        panel.press("live", wait=False)
        slicer.util.updateVolumeFromArray(session.settings.volume, frames[1].voxels)
        planes = session.views.planes
        panel.until(lambda: np.linalg.norm(session.views.planes.centre - planes.centre) > 3)
    assert np.linalg.norm(session.views.planes.crossing - tubes.arc(6)[0]) < 2
    assert cut_grey(panel, tubes.arc(6)[18]) > 150


def test_an_empty_heart_is_rendered_and_said_to_be_empty(panel):
    panel.press("screen")
    panel.session.choose_volume(add_volume(in_a_cavity(None), "Empty"))
    views = views_of(panel)
    assert views["Red"].captions() == ["Not segmented"]
    panel.press("apply")
    assert all("No instrument found" in view.captions() for view in views.values())
    assert cut_grey(panel, tubes.at(20, 18, 25)) > 150
    assert views[AHEAD_VIEW].logic.GetSliceCompositeNode().GetBackgroundVolumeID() is None


def test_a_volume_with_no_image_yet_shows_no_other_volumes_echo(scene, done, a_tube):
    done.press("screen")
    done.session.choose_volume(node := scene.AddNewNodeByClass("vtkMRMLScalarVolumeNode"))
    done.settle()
    rendering = scene.GetFirstNodeByClass("vtkMRMLVolumeRenderingDisplayNode")
    assert (rendering.GetVisibility(), done.ui.messageLabel.text) == (False, "")
    slicer.util.updateVolumeFromArray(node, a_tube.voxels)
    done.settle()
    assert rendering.GetVisibility()
    assert done.session.views.planes.centre == pytest.approx([35.5, 27.5, 19.5])


def test_a_scene_that_is_saved_with_the_screen_holds_none_of_it_and_opens_with_it(
    scene, done, tmp_path
):
    layout_node().SetViewArrangement(OWN_LAYOUT)
    done.press("screen")
    assert scene.WriteToMRB(path := str(tmp_path / "scene.mrb"))
    scene.Clear(False)
    done.settle()
    assert layout_node().GetViewArrangement() not in (STILL, WITH_PLOT)
    assert scene.ReadFromMRB(path, False)
    assert scene.GetNumberOfNodesByClass("vtkMRMLVolumeNode") == 1
    done.settle()
    assert cut_grey(done, tubes.arc()[18]) > 150
    done.press("restore")
    assert not done.session.display.screen


@pytest.mark.parametrize("kind", ["decibels", "colour", "transformed"])
def test_any_input_is_rendered(panel, a_tube, a_transform, kind):
    voxels, class_name = a_tube.voxels, "vtkMRMLScalarVolumeNode"
    if kind == "decibels":
        voxels = np.where(voxels > 10, voxels / np.float32(4) - 64, np.float32("nan"))
    elif kind == "colour":
        voxels, class_name = np.repeat(voxels[..., None], 3, axis=-1), "vtkMRMLVectorVolumeNode"
    node = slicer.util.addVolumeFromArray(voxels, a_tube.ijk_to_ras, kind, class_name)
    node.SetAndObserveTransformNodeID(a_transform[0].GetID() if kind == "transformed" else None)
    panel.session.choose_volume(node)
    panel.session.editing().draw(
        *(a_transform[1] if kind == "transformed" else np.array)(tubes.arc()[[0, -1]])
    )
    panel.session.show_screen()
    assert cut_grey(panel, tubes.arc()[18]) > 150
    assert cut_grey(panel, tubes.at(8, 25, 25)) < 100, "blood is all but clear"


@pytest.mark.parametrize(
    ("changes", "words", "glyph"),
    [
        ({}, "seen", "Sphere3D"),
        ({"is_bridged": True}, "BRIDGED, not seen", "Cross2D"),
        ({"tip_confidence": 0.3}, "IN DOUBT", "StarBurst2D"),
        ({"confidence": 0.1}, "CHOSEN BY THE HINT", "StarBurst2D"),
    ],
)
def test_the_status_is_in_the_views_and_beside_the_distance(
    panel, monkeypatch, changes, words, glyph
):
    red = SliceView("Red", "Axial", 100)
    segment_with(monkeypatch, **changes)
    guides.place_hint(panel.session.settings, tubes.arc()[5])
    guides.place_target(panel.session.settings, tubes.arc()[5])
    panel.press("apply")
    tip = panel.session.nodes.part("Tip1").GetDisplayNode()
    assert (red.captions(), tip.GetGlyphTypeAsString()) == ([f"Tip 1: {words}"], glyph)
    assert not tip.GetPointLabelsVisibility()
    assert (words in panel.ui.distanceLabel.text.splitlines()[0]) == bool(changes)
    assert ("Only the hint" in panel.ui.resultLabel.text) == ("confidence" in changes)


def test_a_loops_figures_say_when_they_rest_on_a_doubtful_tip(panel, a_tube):
    session = panel.session
    session.choose_volume(user.load_sequence([a_tube] * 3)[1])
    panel.settle()
    panel.press("sequence")
    assert "doubt" not in panel.ui.distanceLabel.text + session.nodes.part("Chart").GetTitle()
    session.editor.apply(
        lambda draft: draft.with_traces([draft.trace(1).with_instrument(tip_confidence=0.3)])
    )
    session.nodes.frames.go_to(2)
    panel.settle()
    assert "in doubt in 1 frame" in panel.ui.distanceLabel.text
    assert "in doubt in 1 frame" in session.nodes.part("Chart").GetTitle()
    doubts = slicer.util.arrayFromTableColumn(session.nodes.part("Table"), "Tip in doubt")
    assert doubts.tolist() == [1, 0, 0]


def test_a_methods_gaps_and_a_users_marks_look_different(panel, monkeypatch):
    segment_with(monkeypatch, unseen_mm=((20.0, 28.0),))
    panel.press("apply")
    session, line = panel.session, panel.session.line_world()
    assert "8.0 mm of gaps" in panel.ui.resultLabel.text
    assert "unseen" not in panel.ui.resultLabel.text
    assert not session.nodes.part("Unseen1")

    marked = session.draft.trace(1).with_instrument(unseen_mm=((15, 28),), marked_mm=((15, 23),))
    session.editor.apply(lambda draft: draft.with_traces([marked]))
    panel.settle()
    assert "5.0 mm of gaps, 8.0 mm marked unseen" in panel.ui.resultLabel.text
    marks, gaps = map(session.nodes.part, ("Unseen1", "Gaps1"))
    ends_mm = [places_along_mm(user.points(each), line)[[0, -1]] for each in (marks, gaps)]
    assert np.allclose(ends_mm, [(15, 23), (23, 28)], atol=1)
    assert marks.GetDisplayNode().GetGlyphType() != gaps.GetDisplayNode().GetGlyphType()
    session.editor.delete(1)
    assert not session.nodes.part("Gaps1")


def test_live_says_in_the_views_when_it_is_lost_and_how_stale(panel, clock):
    red = SliceView("Red", "Axial", 100)
    panel.press("live", wait=False)
    panel.until(lambda: red.captions() == ["Tip 1: seen"], 20)
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.until(lambda: red.captions() == ["Tip 1: LOST"], 20)
    for clock.now_s in (6, 7):
        panel.until(lambda: red.captions() == [f"STALE, {clock.now_s} s old"], 20)


def test_the_captions_go_with_the_panel(scene, worker, a_tube):
    red, panel = SliceView("Red", "Axial", 100), Driver()
    panel.session.choose_volume(add_volume(a_tube, "Echo"))
    panel.session.segment()
    panel.widget.panel.wake()
    panel.until(red.captions, 20)
    panel.close()
    assert not red.captions()


@pytest.mark.parametrize("grey", [0, 255])
def test_a_caption_reads_the_same_on_black_and_on_white(done, grey):
    red = SliceView("Red", "Axial", 200)
    show_new_volume(node := add_volume(tubes.GRID.with_voxels(tubes.GRID.voxels + grey), "Flat"))
    red.node.SetFieldOfView(5, 5, 1)
    node.GetDisplayNode().SetAutoWindowLevel(False)
    node.GetDisplayNode().SetWindowLevelMinMax(0, 255)
    done.settle()
    pixels = red.pixels()
    assert (pixels[20, 20] == grey).all()
    plate = pixels[6:20, 125:195].mean(axis=-1)
    assert (np.median(plate) < 60, plate.max() > 200) == (True, True)


def test_every_instruments_colour_shows_on_white_and_on_black():
    rgb = np.array([instrument_colour(label) for label in range(1, 6)])
    luminance = ((rgb + 0.055) / 1.055) ** 2.4 @ [0.2126, 0.7152, 0.0722]
    assert np.minimum(1.05 / (luminance + 0.05), (luminance + 0.05) / 0.05).min() > 3


def test_several_instruments_are_numbered_at_their_tails(editor):
    editor.use_candidate(0)
    for label in (1, 2):
        curve = editor.nodes.part(f"Curve{label}")
        texts = [curve.GetNthControlPointLabel(n) for n in range(curve.GetNumberOfControlPoints())]
        assert ("".join(texts), texts[-1]) == (str(label), str(label))
        assert curve.GetDisplayNode().GetPointLabelsVisibility()


def test_volume_result_and_views_fit_on_a_laptop(panel, a_tube):
    panel.session.choose_volume(user.load_sequence([a_tube] * 2)[1])
    panel.press("screen")
    panel.session.editor.use_candidate(0)
    guides.place_target(panel.session.settings, tubes.arc()[5])
    panel.frame.setFixedSize(430, 900)
    panel.settle()
    pythonqt.application.processEvents()
    assert len(panel.ui.distanceLabel.text.splitlines()) == 4
    # What Slicer's window leaves of 768 rows, under its toolbars and over its data probe.
    assert panel.ui.correctSection.target.mapTo(panel.frame.target, QPoint()).y() < 450


@pytest.mark.parametrize(
    ("start", "frames"), [("sequence", ["0", "1"]), ("apply", ["0"]), ("draw", ["0"])]
)
def test_the_report_has_what_is_on_show_and_not_the_volumes_name(
    panel, a_tube, monkeypatch, tmp_path, start, frames
):
    browser, proxy = user.load_sequence([a_tube] * 2)
    browser.GetMasterSequenceNode().SetName("Doe^Jane")
    panel.session.choose_volume(proxy)
    panel.settle()
    assert not panel.ui.reportButton.enabled
    panel.press(start)
    if start == "draw":
        user.click(*tubes.arc()[[0, -1]])
        panel.settle()
    panel.session.editor.set_tip(1, tubes.arc()[8])
    guides.place_target(panel.session.settings, panel.session.line_world()[0] + [3, 4, 0])
    dialog = Mock(getSaveFileName=lambda _parent, _title, name, _kind: str(tmp_path / "out" / name))
    monkeypatch.setattr(pythonqt, "QFileDialog", dialog, raising=False)
    panel.press("report")
    assert panel.ui.reportLabel.text == "Saved report.html and measurements.csv."
    page, table = (
        (tmp_path / "out" / name).read_text("utf-8-sig")
        for name in ("report.html", "measurements.csv")
    )
    rows = list(csv.DictReader(table.splitlines()))
    assert [row["frame"] for row in rows] == frames
    assert float(rows[0]["target_distance_mm"]) == pytest.approx(5, abs=0.05)
    assert "A user has corrected" in page
    assert "Doe^Jane" not in page + table


def test_no_report_is_written_of_a_stale_result(done, tmp_path):
    slicer.util.updateVolumeFromArray(done.session.settings.volume, tubes.echo().voxels)
    done.settle()
    assert done.ui.resultLabel.text.startswith("This result is STALE")
    with pytest.raises(InputError, match="Segment"):
        done.session.write_report(tmp_path / "report.html")
