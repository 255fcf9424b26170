"""Works the panel in desktop Slicer, and exits with status 0 if all went well.

Slicer --testing --additional-module-paths CatheterSeg --python-script Testing/Slicer/smoke.py
"""

import shutil
import tempfile
import time
import traceback
from pathlib import Path

import slicer


def work_the_panel(widget):
    from CatheterSegLib.utils.resources import SAMPLE_PATH

    ui, session = widget.panel.ui, widget.logic.session

    def settle(step):
        deadline_s = time.monotonic() + 600
        while widget.panel.timer.isActive():
            assert time.monotonic() < deadline_s, f"{step} did not end"
            slicer.app.processEvents()
        assert not ui.messageLabel.text, f"{step}: {ui.messageLabel.text}"
        print(f"ok: {step}")

    def press(button):
        assert button.enabled, f"{button.text} is disabled"
        button.click()
        settle(button.text)

    press(ui.sampleButton)
    press(ui.applyButton)
    print(ui.resultLabel.text, ui.provenanceLabel.text, sep="\n")
    press(ui.alignButton)
    press(ui.screenButton)
    print(ui.distanceLabel.text)
    press(ui.restoreButton)
    session.nodes.part("Curve1").RemoveNthControlPoint(0)
    settle("Delete a point")
    press(ui.undoButton)
    press(ui.drawButton)
    for point in session.line_world()[[0, -1]]:
        session.picker.node.AddControlPointWorld(point)
    settle("Click two ends")
    press(ui.undoButton)
    assert not session.nodes.is_corrected()
    press(ui.segmentEditorButton)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(SAMPLE_PATH, folder)
        ui.folderEdit.currentPath = folder
        settle("Choose a folder")
        press(ui.reviewButton)
        press(ui.acceptButton)
        press(ui.reviewButton)
        assert (Path(folder) / "simulated.seg.nrrd").exists()


def main():
    try:
        slicer.util.selectModule("CatheterSeg")
        work_the_panel(slicer.util.getModuleWidget("CatheterSeg"))
    except Exception:
        traceback.print_exc()
        slicer.util.exit(1)
    else:
        print("The smoke test passed.")
        slicer.util.exit(0)


if __name__ == "__main__":
    main()
