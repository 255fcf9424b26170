"""Renders the tutorials' pictures: the panel on its stand-ins, beside Slicer's own views."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "CatheterSeg"))

import headless_slicer
import numpy as np
import slicer
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from rendered_views import lay_out

headless_slicer.install()
import user
from driver import Driver

from CatheterSegLib.core.curves import unit
from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.utils.resources import SAMPLE_PATH

PANEL_WIDTH, VIEWS_WIDTH, HEIGHT = 470, 1010, 900


def photograph(panel, path, rows=HEIGHT):
    panel.frame.setFixedSize(PANEL_WIDTH, rows)
    views = lay_out(VIEWS_WIDTH, rows)
    panel.widget.panel.wake()
    panel.until(lambda: not panel.widget.panel._is_stale)
    QTest.qWait(100)  # for the layouts
    picture = QImage(PANEL_WIDTH + VIEWS_WIDTH, rows, QImage.Format.Format_RGB888)
    picture.fill(0x808080)
    with QPainter(picture) as painter:
        painter.drawPixmap(0, 0, panel.frame.target.grab())
        for view, (left, top) in views.values():
            pixels = np.ascontiguousarray(view.pixels())
            height, width = pixels.shape[:2]
            image = QImage(pixels, width, height, 3 * width, picture.format())
            painter.drawImage(PANEL_WIDTH + left, top, image)
    picture.save(str(path))


def show_four_up():
    layout = slicer.app.layoutManager().logic.GetLayoutNode()
    layout.SetViewArrangement(layout.SlicerLayoutFourUpView)
    view_node = lay_out(VIEWS_WIDTH, HEIGHT)["1"][0].node
    view_node.SetBoxVisible(False)
    view_node.SetAxisLabelsVisible(False)


def main(images, scratch):
    scene = headless_slicer.new_scene(scratch)
    show_four_up()
    panel, case = Driver(), read_case(SAMPLE_PATH)
    true_ras = case.centrelines_ras[0]
    panel.press("sample")
    panel.press("apply")
    panel.press("screen")
    panel.press("target")
    user.click(true_ras[0] + 12 * unit(true_ras[0] - true_ras[len(true_ras) // 2]))
    photograph(panel, images / "screen.png", rows=720)

    panel.press("restore")
    show_four_up()
    panel.session.settings.target = None
    panel.press("align")
    panel.set("viewSection", collapsed=True)
    panel.set("benchSection", collapsed=False)
    panel.session.settings.compared_methods = ["classic", "hough", "line-ransac"]
    panel.press("compare")
    photograph(panel, images / "panel-compare.png")
    panel.set("benchSection", collapsed=True)

    scene.Clear(False)
    show_four_up()
    for number in (1, 2, 3):
        write_volume(case.volume, scratch / "cases" / f"case_{number}.nrrd")
    panel.set("reviewSection", collapsed=False)
    panel.set("folderEdit", currentPath=str(scratch / "cases"))
    panel.set("readerEdit", text="Reader 1")
    panel.press("review")
    panel.press("accept")
    panel.press("align")
    panel.press("tail")
    user.click(true_ras[-3])
    panel.set("folderEdit", currentPath="cases")
    photograph(panel, images / "panel-review.png")
    panel.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(ROOT / "docs" / "images", Path(folder))
