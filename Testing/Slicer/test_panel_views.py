"""The panel's views, sequences and live mode."""

import numpy as np
import pytest
import slicer
import tubes
import user
from rendered_views import SliceView

from CatheterSegLib.scene.layout import layout_node


def test_views_and_target(scene, done):
    yellow = SliceView("Yellow", "Sagittal", 100).node
    before = yellow.GetSliceOffset()
    done.press("align")
    done.set("travelSlider", value=10.0)
    centre = slicer.util.arrayFromVTKMatrix(yellow.GetSliceToRAS())[:3, 3]
    assert np.linalg.norm(centre - done.session.line_world()[0]) == pytest.approx(10, abs=0.2)
    done.press("restore")
    assert yellow.GetSliceOffset() == before

    done.press("target")
    user.click(done.session.line_world()[0] + [0, 3, 4])
    done.settle()
    assert done.ui.distanceLabel.text.startswith("Tip to target: 5.0 mm\n")
    scene.RemoveNode(done.ui.targetSelector.currentNode())
    done.settle()
    assert "target" not in done.ui.distanceLabel.text, "the selector's jump to the tip is no choice"


def test_a_sequence_is_segmented_whole_and_the_panel_follows_its_frames(panel, a_tube):
    assert not panel.ui.sequenceButton.visible
    browser, proxy = user.load_sequence([a_tube, tubes.echo()])
    panel.ui.inputSelector.setCurrentNode(proxy)
    panel.settle()
    panel.press("sequence")
    assert panel.ui.resultLabel.text.startswith("Instrument 1")
    browser.SelectNextItem()
    panel.settle()
    assert panel.ui.resultLabel.text.startswith("Instrument 1 is lost")


@pytest.mark.parametrize(
    ("before", "after"), [("FourUp", "FourUpPlot"), ("ConventionalPlot", "ConventionalPlot")]
)
def test_the_plot_keeps_a_layout_that_has_one(panel, a_tube, before, after):
    panel.session.choose_volume(user.load_sequence([a_tube] * 2)[1])
    layout_node().SetViewArrangement(getattr(layout_node(), f"SlicerLayout{before}View"))
    panel.settle()
    panel.press("sequence")
    panel.press("plot")
    assert layout_node().GetViewArrangement() == getattr(layout_node(), f"SlicerLayout{after}View")
    assert panel.session.nodes.part("Table").GetUseColumnTitleAsColumnHeader()


def test_live_follows_the_input_until_it_is_switched_off(panel):
    panel.press("live", wait=False)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("Instrument 1"))
    assert not panel.ui.swapButton.enabled
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("Instrument 1 is lost"))
    panel.press("live")
    assert panel.ui.applyButton.enabled
