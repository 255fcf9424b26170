import numpy as np
import pytest
import slicer
import tubes
import user
from inline_worker import GreyLoop
from rendered_views import SliceView

from CatheterSeg import CatheterSegLogic
from CatheterSegLib import InputError
from CatheterSegLib.scene import guides

SHIFTS_MM = (0, 2, None, 6)


@pytest.fixture(scope="module")
def volumes():
    return [tubes.echo(None if mm is None else tubes.arc(mm)) for mm in SHIFTS_MM]


@pytest.fixture
def browser(session, volumes):
    browser, proxy = user.load_sequence(volumes)
    session.choose_volume(proxy)
    return browser


def segment_all(session):
    session.segment_sequence()
    session.wait()


def shown(session, browser, index):
    """How many voxels and curve points the proxy nodes show in a frame."""
    browser.SetSelectedItemNumber(index)
    nodes = session.editing().nodes
    voxels = sum(len(trace.voxels_kji) for trace in session.draft.traces)
    return voxels, nodes.part("Curve1").GetNumberOfControlPoints()


def tips(session):
    table = session.nodes.part("Table")
    names = ("time (ms)", "R (mm)", "A (mm)", "S (mm)")
    return np.column_stack([slicer.util.arrayFromTableColumn(table, name) for name in names])


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
def test_each_frame_shows_its_own_result_even_after_saving(
    session, browser, volumes, output, tmp_path
):
    session.settings.output = output
    segment_all(session)
    for _ in ("before", "after"):
        for index in (3, 0, 1):
            browser.SetSelectedItemNumber(index)
            echo = slicer.util.arrayFromVolume(session.settings.volume)
            assert np.array_equal(user.mask_of(session.nodes), echo == 220)
            tip = user.points(session.nodes.part("Tip1"))[0]
            assert np.linalg.norm(tip - tubes.arc(SHIFTS_MM[index])[0]) < 2
            assert not session.nodes.is_corrected()
        assert shown(session, browser, 2) == (0, 0)
        user.save_and_reload(tmp_path)
        browser = session.editing().nodes.frames.browser


@pytest.mark.parametrize("output", ["segmentation", "labelmap"])
def test_one_frames_result_stays_in_that_frame(session, browser, output, tmp_path):
    session.settings.output = output
    browser.SetSelectedItemNumber(1)
    session.segment()
    browser.SetSelectedItemNumber(3)
    session.wait()
    for _ in ("before", "after"):
        assert [shown(session, browser, n) > (0, 0) for n in range(4)] == [
            False,
            True,
            False,
            False,
        ]
        user.save_and_reload(tmp_path)
        browser = session.editing().nodes.frames.browser


def test_the_blocking_call_stays_in_its_frame_too(session, browser):
    nodes = CatheterSegLogic().segment(session.settings.volume)
    browser.SetSelectedItemNumber(1)
    assert nodes.mask_node.GetSegmentation().GetNumberOfSegments() == 0


def test_a_result_that_arrives_during_playback_is_kept(session, browser):
    session.segment()
    browser.SetPlaybackActive(True)
    session.wait()
    assert browser.GetPlaybackActive()
    assert shown(session, browser, 1) == (0, 0)
    assert min(shown(session, browser, 0)) > 0


@pytest.mark.parametrize("tool", ["curve", "paint"])
def test_a_correction_is_kept_through_browsing_and_a_new_run(session, browser, volumes, tool):
    segment_all(session)
    predicted = shown(session, browser, 1)
    if tool == "curve":
        session.editor.set_tip(1, tubes.arc(2)[15])
    else:
        user.paint(session.nodes, "Instrument_1", (volumes[1].voxels == 220) & (np.arange(72) < 40))
    corrected = shown(session, browser, 1)
    assert corrected[0] < 0.8 * predicted[0]
    browser.SetSelectedItemNumber(0)
    segment_all(session)
    assert shown(session, browser, 1) == corrected
    assert len(GreyLoop.corrections) == 1
    session.editor.undo()
    assert shown(session, browser, 1) == predicted


def test_table_and_plot_give_the_tips_path_and_follow_a_correction(scene, session, browser):
    segment_all(session)
    assert tips(session)[:, 0].tolist() == [0, 40, 120]
    assert np.allclose(tips(session)[:, 1:], [tubes.arc(mm)[0] for mm in (0, 2, 6)], atol=2)
    series = session.nodes.part("Chart").GetNthPlotSeriesNode(0)
    assert series.GetTableNode().GetTable().GetColumnByName(series.GetYColumnName())
    session.show_plot()
    assert slicer.app.applicationLogic().GetSelectionNode().GetActivePlotChartID()

    session.editor.swap_ends(1)
    session.update()
    assert np.allclose(tips(session)[0, 1:], tubes.arc()[-1], atol=2)


def plotted(session):
    """The x and y of each series, by its name."""
    chart, column = session.nodes.part("Chart"), slicer.util.arrayFromTableColumn
    every = map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))
    return {
        s.GetName(): [
            column(s.GetTableNode(), n).tolist() for n in (s.GetXColumnName(), s.GetYColumnName())
        ]
        for s in every
    }


def test_the_plot_follows_the_target_and_the_frame_on_show(session, browser, tmp_path):
    segment_all(session)
    guides.place_target(session.settings, tubes.arc(6)[0])
    for _ in ("before", "after"):
        for index in (1, 3):
            session.editing().nodes.frames.go_to(index)
            session.update()
            assert plotted(session)["Frame on show"][0] == [40 * index] * 2
        times, distances_mm = plotted(session)["To target (mm)"]
        assert (times, distances_mm) == ([0, 40, 120], pytest.approx([6, 4, 0], abs=1.2))
        assert distances_mm[-1] == pytest.approx(session.distance_to_target_mm(), abs=0.01)
        user.save_and_reload(tmp_path)
    session.settings.plot = "speed"
    session.update()
    assert list(plotted(session)) == ["Speed (mm/s)", "Frame on show"]
    assert plotted(session)["Speed (mm/s)"][1][1] == pytest.approx(2 / 0.04, rel=0.2)
    assert session.display.tip_path.motion.excursion_mm == pytest.approx(6, abs=0.5)


def segmented(session):
    return [bool(draft.provenance) for draft in session.editor.drafts()]


@pytest.mark.parametrize("polls", [1, 3])
def test_cancel_keeps_the_finished_frames(scene, session, browser, polls):
    before = scene.GetNumberOfNodes()
    session.segment_sequence()
    for _ in range(polls):
        session.poll()
    session.cancel()
    session.wait()
    if polls == 1:
        assert scene.GetNumberOfNodes() == before
    else:
        assert segmented(session) == [True, True, True, False]


def test_a_frame_that_is_refused_keeps_those_before_it(session, browser):
    browser.GetMasterSequenceNode().GetNthDataNode(2).SetAndObserveImageData(None)
    with pytest.raises(InputError, match="holds no image"):
        segment_all(session)
    assert [bool(session.nodes.record(name)) for name in ("0", "40", "80")] == [True, True, False]


@pytest.mark.parametrize("follows", [False, True])
def test_the_views_can_follow_the_tip(session, browser, follows):
    view = SliceView("Red", "Axial")
    session.settings.follow_tip = follows
    segment_all(session)
    shown(session, browser, 3)
    assert (view.node.GetSliceOffset() == pytest.approx(session.line_world()[0, 2])) == follows


def test_the_outputs_are_named_after_the_recording(session, browser):
    browser.GetMasterSequenceNode().SetName("beat.seq")  # as Slicer's reader names it
    segment_all(session)
    for index in (0, 1):
        browser.SetSelectedItemNumber(index)
        names = [session.nodes.part(role).GetName() for role in ("Mask", "Curve1", "Table")]
        assert names == ["beat instruments", "beat Instrument 1", "beat tip path"]


def test_a_plain_volume_is_no_sequence(session):
    with pytest.raises(InputError, match="not a frame of a sequence"):
        session.segment_sequence()
