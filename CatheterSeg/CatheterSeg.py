"""The Slicer module. The work is done in CatheterSegLib."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import qt
import slicer
import vtk
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import (
    ScriptedLoadableModule,
    ScriptedLoadableModuleLogic,
    ScriptedLoadableModuleTest,
    ScriptedLoadableModuleWidget,
)

if sys.version_info < (3, 11):  # noqa: UP036
    raise RuntimeError("CatheterSeg needs Slicer 5.10 or later.")

# A build installs the library beside this file; in a checkout it is one folder up.
_FOLDER = Path(__file__).resolve().parent
if not (_FOLDER / "CatheterSegLib").is_dir():
    sys.path.append(str(_FOLDER.parent))

# Slicer loads this file at every start. What needs scipy or SimpleITK waits for its first use.
from CatheterSegLib.gui.opening import is_for_us, open_echo
from CatheterSegLib.scene.layout import register_at_start_up
from CatheterSegLib.utils.errors import CatheterSegError
from CatheterSegLib.utils.progress import Progress, silent
from CatheterSegLib.utils.resources import RESOURCES, SAMPLE_PATH
from CatheterSegLib.worker.client import shared_worker
from CatheterSegLib.worker.runner import TaskRunner

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from CatheterSegLib import Region
    from CatheterSegLib.scene.outputs import SceneResult

_GUIDE = RESOURCES.parent / "docs" / "clinician.md"


class CatheterSeg(ScriptedLoadableModule):
    def __init__(self, parent: qt.QObject) -> None:
        super().__init__(parent)
        parent.title = _("CatheterSeg")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Segmentation")]
        parent.dependencies = [
            "Markups",
            "Plots",
            "SampleData",
            "Segmentations",
            "Sequences",
            "Tables",
            "VolumeRendering",
            "Volumes",
        ]
        parent.contributors = ["CatheterSeg contributors"]
        parent.icon = qt.QIcon(str(RESOURCES / "Icons" / "CatheterSeg.svg"))
        # One literal to each `_`, because Slicer's translation tools extract no others.
        sentences = [
            _("Finds catheters and guidewires in 3D ultrasound: a mask, a curve and a tip each."),
            _("Choose a volume, or load the sample, and press <b>Segment</b>."),
            _("<b>Show in the heart</b> renders the echo around it, and turns the slices to it."),
            _("To fix a result, drag the points of its curve, or use <b>Correct</b>."),
            _("<b>Review a folder</b> makes cases to train on."),
            _("Research software, not a medical device."),
            _('See the <a href="{}">tutorial</a>.').format(_GUIDE.as_uri()),
        ]
        parent.helpText = " ".join(sentences)
        parent.acknowledgementText = _(
            "After Yang et al., Journal of Medical Imaging (2019), Medical Image Analysis (2021)."
        )
        slicer.app.connect("startupCompleted()", self.onStartupCompleted)

    def onStartupCompleted(self) -> None:
        import SampleData

        register_at_start_up()
        SampleData.SampleDataLogic.registerCustomSampleDataSource(
            category="CatheterSeg",
            sampleName="Simulated echo",
            uris=SAMPLE_PATH.as_uri(),  # required, but never fetched
            fileNames="simulated.nrrd",
            nodeNames="Simulated echo",
            thumbnailFileName=str(RESOURCES / "Icons" / "CatheterSeg.png"),
            customDownloader=self.loadSample,
        )

    def loadSample(self, _source: object) -> None:
        from CatheterSegLib.scene.loading import add_sample
        from CatheterSegLib.scene.views import show_new_volume

        show_new_volume(add_sample())


class CatheterSegFileReader:
    """Slicer finds it by its name, and offers it every file that is dropped or added."""

    def __init__(self, parent: qt.QObject) -> None:
        self.parent = parent

    def description(self) -> str:
        return _("3D echo (CatheterSeg)")

    def fileType(self) -> str:
        return "CatheterSegEcho"

    def extensions(self) -> list[str]:
        return [_("3D echo") + " (*.dcm *.mat *.npy)", _("Philips Cartesian DICOM") + " (*)"]

    def canLoadFileConfidence(self, filePath: str) -> float:
        return 0.7 if is_for_us(Path(filePath)) else 0.0  # the DICOM module claims 0.6

    def load(self, properties: dict[str, str]) -> bool:
        try:
            node = open_echo(properties["fileName"])
        except (CatheterSegError, OSError) as error:
            self.parent.userMessages().AddMessage(vtk.vtkCommand.ErrorEvent, str(error))
            return False
        self.parent.loadedNodes = [node.GetID()] if node else []
        return node is not None


class CatheterSegWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        from CatheterSegLib.gui.panel import Panel

        super().setup()
        self.logic = CatheterSegLogic()
        self.panel = Panel(self.logic.session)
        self.layout.addWidget(self.panel.widget)

    def enter(self) -> None:
        self.panel.enter()

    def exit(self) -> None:
        self.panel.exit()

    def cleanup(self) -> None:
        self.panel.cleanup()


class CatheterSegLogic(ScriptedLoadableModuleLogic):
    def __init__(self) -> None:
        from CatheterSegLib.scene.session import Session
        from CatheterSegLib.scene.settings import Settings

        super().__init__()
        self.session = Session(Settings(self.getParameterNode), shared_worker())

    def segment(
        self,
        volumeNode: slicer.vtkMRMLScalarVolumeNode,
        method: str | None = None,
        *,
        output: str = "segmentation",
        model: str | Path | None = None,
        device: str = "auto",
        maxInstruments: int | None = None,
        sensitivity: float = 0.5,
        region: Region | None = None,
        hintRas: ArrayLike | None = None,
        progress: Progress = silent,
    ) -> SceneResult:
        """Add a mask ("segmentation" or "labelmap"), and a curve and a tip for each instrument.

        Blocks until done, and ignores the panel's settings. On a `CatheterSegError` the scene is
        unchanged.
        """
        from CatheterSegLib.scene.runs import into_new_nodes

        options = {
            "method": method,
            "model": model and Path(model).resolve(),  # the worker has its own working folder
            "device": device,
            "max_instruments": maxInstruments,
            "sensitivity": sensitivity,
            "region": region,
            "hint_ras": hintRas,
        }
        runner = TaskRunner(self.session.runner.worker)
        runner.start(into_new_nodes(volumeNode, options, output))
        return runner.wait(progress)


class CatheterSegTest(ScriptedLoadableModuleTest):
    def runTest(self) -> None:
        self.test_findsAndCorrectsTheSample()

    def test_findsAndCorrectsTheSample(self) -> None:
        from CatheterSegLib.evaluation.metrics import score_case
        from CatheterSegLib.io.cases import read_case
        from CatheterSegLib.scene.loading import add_sample

        logic, volumeNode = CatheterSegLogic(), add_sample()
        found = logic.segment(volumeNode)
        self.assertTrue(score_case(found.result, read_case(SAMPLE_PATH)).found)

        logic.session.choose_volume(volumeNode)
        editor = logic.session.editing()
        found.curve_nodes[0].RemoveNthControlPoint(0)
        editor.sync()
        self.assertLess(editor.draft.as_result().mask.sum(), found.result.mask.sum())
        editor.undo()
        self.assertFalse(editor.nodes.is_corrected())
        self.delayDisplay("Test passed")
