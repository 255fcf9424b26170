"""The panel's views, sequences and live mode."""

from unittest.mock import Mock

import numpy as np
import pytest
import slicer
import tubes
import user


def test_views_and_target(scene, done):
    yellow = slicer.vtkMRMLSliceNode()
    yellow.SetLayoutName("Yellow")
    scene.AddNode(yellow)
    done.press("align")
    done.set("travelSlider", value=10.0)
    centre = slicer.util.arrayFromVTKMatrix(yellow.GetSliceToRAS())[:3, 3]
    assert np.linalg.norm(centre - done.session.line_world()[0]) == pytest.approx(10, abs=0.2)
    done.press("restore")
    assert yellow.GetSliceOffset() == 0

    done.press("target")
    user.click(done.session.line_world()[0] + [0, 3, 4])
    done.settle()
    assert done.ui.distanceLabel.text == "Tip to target: 5.0 mm"
    scene.RemoveNode(done.ui.targetSelector.currentNode())
    done.settle()
    assert not done.ui.distanceLabel.visible, "the selector's jump to the tip is no choice"


def test_a_sequence_is_segmented_whole_and_the_panel_follows_its_frames(panel, a_tube):
    assert not panel.ui.sequenceButton.visible
    browser, proxy = user.load_sequence([a_tube, tubes.echo()])
    panel.ui.inputSelector.setCurrentNode(proxy)
    panel.settle()
    panel.press("sequence")
    assert panel.ui.resultLabel.text.startswith("Instrument 1")
    browser.SelectNextItem()
    panel.settle()
    assert panel.ui.resultLabel.text.startswith("No instrument found")
    slicer.app.layoutManager = Mock()
    panel.press("plot")
    slicer.app.layoutManager().setLayout.assert_called_once()


def test_live_follows_the_input_until_it_is_switched_off(panel):
    panel.press("live", wait=False)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("Instrument 1"))
    assert not panel.ui.swapButton.enabled
    slicer.util.updateVolumeFromArray(panel.session.settings.volume, tubes.echo().voxels)
    panel.until(lambda: panel.ui.resultLabel.text.startswith("No instrument"))
    panel.press("live")
    assert panel.ui.applyButton.enabled
