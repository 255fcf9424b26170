"""The Slicer module. The work is done in CatheterSegLib."""

import sys
from importlib.util import find_spec
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr, translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

# A build installs the library beside this file; in a checkout it is one folder up.
_FOLDER = Path(__file__).resolve().parent
if not (_FOLDER / "CatheterSegLib").is_dir():
    sys.path.append(str(_FOLDER.parent))

from CatheterSegLib import segment
from CatheterSegLib.gui.panel import Panel
from CatheterSegLib.progress import Progress, silent
from CatheterSegLib.resources import RESOURCES
from CatheterSegLib.scene.inputs import volume_from_node
from CatheterSegLib.scene.outputs import SceneResult, add_result, mask_writer


class CatheterSeg(ScriptedLoadableModule):
    def __init__(self, parent: qt.QObject) -> None:
        super().__init__(parent)
        parent.title = tr("CatheterSeg")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = ["Markups", "Segmentations", "Volumes"]
        parent.contributors = ["CatheterSeg contributors"]
        parent.icon = qt.QIcon(str(RESOURCES / "Icons" / "CatheterSeg.svg"))
        parent.helpText = tr(
            "Finds catheters and guidewires in a 3D ultrasound volume, and adds a mask, a curve "
            "and a tip point for each. Research software, not a medical device."
        )
        parent.acknowledgementText = tr(
            "Implements methods published by Yang et al. in the Journal of Medical Imaging (2019) "
            "and in Medical Image Analysis (2021)."
        )


class CatheterSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.logic = CatheterSegLogic()
        self.panel = Panel(self.logic.segment)
        self.layout.addWidget(self.panel.widget)

    def cleanup(self) -> None:
        self.panel.cleanup()


class CatheterSegLogic(ScriptedLoadableModuleLogic):
    def segment(
        self,
        volumeNode: slicer.vtkMRMLScalarVolumeNode,
        method: str | None = None,
        *,
        output: str = "segmentation",
        model: str | Path | None = None,
        device: str = "auto",
        maxInstruments: int | None = None,
        progress: Progress = silent,
    ) -> SceneResult:
        """Add a mask ("segmentation" or "labelmap"), and a curve and a tip for each instrument.

        Blocks until done. On a `CatheterSegError` the scene is unchanged.
        """
        addMask = mask_writer(output)
        result = segment(
            volume_from_node(volumeNode),
            method,
            model=model,
            device=device,
            max_instruments=maxInstruments,
            progress=progress,
        )
        return add_result(result, volumeNode, addMask)


class CatheterSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_findsASimulatedCatheter()

    def test_findsASimulatedCatheter(self) -> None:
        self.assertTrue(find_spec("torch"), "PyTorch is missing. Apply offers to install it.")
        from CatheterSegLib.evaluation.metrics import score_case
        from CatheterSegLib.simulation import demo_case

        case = demo_case()
        volume = case.volume
        volumeNode = slicer.util.addVolumeFromArray(
            volume.voxels.copy(), volume.ijk_to_ras, "Simulated"
        )
        nodes = CatheterSegLogic().segment(volumeNode)
        self.assertTrue(score_case(nodes.result, case).found)
        self.assertEqual(len(nodes.curve_nodes), 1)
        self.delayDisplay("Test passed")
