"""The panel: choose a volume, press Apply, read the result."""

from collections.abc import Callable
from importlib.util import find_spec

import slicer
from slicer.i18n import tr

from ..errors import CatheterSegError
from ..resources import RESOURCES
from ..scene.outputs import SceneResult
from ..scene.views import show_in_slice_views
from .torch_install import offer_torch_install

_INPUT_CHANGED = "currentNodeChanged(vtkMRMLNode*)"


class Panel:
    def __init__(self, segment: Callable[..., SceneResult]) -> None:
        self._segment = segment
        self.widget = slicer.util.loadUI(str(RESOURCES / "UI" / "CatheterSeg.ui"))
        self.ui = slicer.util.childWidgetVariables(self.widget)
        self.ui.outputComboBox.addItem(tr("Segmentation"), "segmentation")
        self.ui.outputComboBox.addItem(tr("Label map"), "labelmap")
        selector = self.ui.inputSelector
        selector.nodeTypes = ["vtkMRMLScalarVolumeNode"]
        selector.setMRMLScene(slicer.mrmlScene)
        selector.connect(_INPUT_CHANGED, self._on_input_changed)
        self.ui.applyButton.connect("clicked()", self._on_apply)
        self._on_input_changed(selector.currentNode())

    def cleanup(self) -> None:
        self.ui.inputSelector.disconnect(_INPUT_CHANGED, self._on_input_changed)
        self.ui.applyButton.disconnect("clicked()", self._on_apply)

    def _on_input_changed(self, node: slicer.vtkMRMLNode | None) -> None:
        self.ui.resultLabel.text = ""
        self.ui.applyButton.enabled = node is not None
        self.ui.applyButton.toolTip = (
            tr("Load a 3D ultrasound volume first.")
            if node is None
            else tr("Find catheters and guidewires in the input volume.")
        )

    def _on_apply(self) -> None:
        with slicer.util.tryWithErrorDisplay(tr("CatheterSeg failed.")):
            if find_spec("torch") is None:
                offer_torch_install()
            self.ui.resultLabel.text = self._apply()

    def _apply(self) -> str:
        """Segment the input, and say how it went."""
        volume_node = self.ui.inputSelector.currentNode()
        output = self.ui.outputComboBox.currentData
        try:
            with slicer.util.WaitCursor():
                nodes = self._segment(volume_node, output=output)
        except CatheterSegError as error:
            return str(error)
        show_in_slice_views(nodes, volume_node)
        return nodes.result.summary(nodes.tips_world())
