"""Renders the tutorials' pictures: the panel on its stand-ins, beside Slicer's own views."""

import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "CatheterSeg"))

import headless_slicer
import numpy as np
import user
from PySide6.QtGui import QImage, QPainter
from PySide6.QtTest import QTest
from rendered_views import four_views

headless_slicer.install()
from driver import Driver

from CatheterSegLib.io.cases import read_case
from CatheterSegLib.io.volumes import write_volume
from CatheterSegLib.scene.loading import SAMPLE_PATH

PANEL_WIDTH, VIEW_SIZE = 470, 450


def photograph(panel, views, path):
    panel.frame.setFixedSize(PANEL_WIDTH, 2 * VIEW_SIZE)
    panel.settle()
    QTest.qWait(100)  # for the layouts
    picture = QImage(PANEL_WIDTH + 2 * VIEW_SIZE, 2 * VIEW_SIZE, QImage.Format.Format_RGB888)
    red, green, yellow, three_d = (view.pixels() for view in views)
    four_up = np.vstack([np.hstack([red, three_d]), np.hstack([green, yellow])])
    four_up[VIEW_SIZE], four_up[:, VIEW_SIZE] = 255, 255
    side = len(four_up)
    with QPainter(picture) as painter:
        painter.drawPixmap(0, 0, panel.frame.target.grab())
        painter.drawImage(PANEL_WIDTH, 0, QImage(four_up, side, side, 3 * side, picture.format()))
    picture.save(str(path))


def main(images, scratch):
    scene = headless_slicer.new_scene(scratch)
    views, panel, case = four_views(VIEW_SIZE), Driver(), read_case(SAMPLE_PATH)
    true_ras = case.centrelines_ras[0]
    panel.press("sample")
    panel.press("apply")
    photograph(panel, views, images / "panel-result.png")

    panel.set("viewSection", collapsed=False)
    panel.press("align")
    panel.press("target")
    user.click(true_ras[0] + 1.5 * (true_ras[0] - true_ras[1]))
    photograph(panel, views, images / "panel-views.png")

    panel.set("viewSection", collapsed=True)
    panel.set("benchSection", collapsed=False)
    panel.session.settings.compared_methods = ["classic", "hough", "line-ransac"]
    panel.press("compare")
    photograph(panel, views, images / "panel-compare.png")
    panel.set("benchSection", collapsed=True)

    scene.Clear(False)
    views[-1].node.SetBoxVisible(False)
    views[-1].node.SetAxisLabelsVisible(False)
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
    photograph(panel, views, images / "panel-review.png")
    panel.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(ROOT / "docs" / "images", Path(folder))
