"""The settings of a run."""

import numpy as np
from slicer.i18n import tr as _

from ..methods.registry import METHODS
from ..scene import guides
from .run_section import segment_after_asking
from .section import Section


class OptionsSection(Section):
    """The section "Options"."""

    def set_up(self) -> None:
        """Tie each widget to its setting."""
        ui, settings, setting = self.ui, self.settings, self.setting
        outputs = {"segmentation": _("Segmentation"), "labelmap": _("Label map")}
        devices = {"auto": _("Automatic"), "cpu": _("CPU"), "cuda": _("GPU (CUDA)")}
        self.mirror_choice(ui.outputComboBox, lambda: outputs, *setting("output"))
        self.mirror_choice(ui.methodComboBox, self._methods, *setting("method"))
        self.mirror_choice(ui.deviceComboBox, lambda: devices, *setting("device"))
        self.mirror(ui.countSpinBox, "value", "valueChanged(int)", *setting("max_instruments"))
        self.mirror(ui.sensitivitySlider, "value", "valueChanged(double)", *setting("sensitivity"))
        ui.modelEdit.nameFilters = [_("CatheterSeg model") + " (*.npz)"]
        self.mirror_path(ui.modelEdit, lambda: settings.model, self.session.choose_model)
        self.mirror_node(ui.regionSelector, ["vtkMRMLMarkupsROINode"], *setting("region"))
        self.on_click(ui.regionButton, lambda: guides.add_region(settings))
        self.on_pick(ui.hintButton, 1, self._segment_near)
        self.on_click(ui.clearHintButton, lambda: guides.clear_hint(settings))

    def refresh(self) -> None:
        """Describe the chosen method, and enable the guides if there is a volume."""
        ui, settings = self.ui, self.settings
        ui.regionButton.enabled = ui.hintButton.enabled = settings.volume is not None
        ui.clearHintButton.enabled = settings.hint is not None
        descriptions = {method.name: method.description for method in METHODS}
        ui.methodLabel.text = descriptions.get(settings.method, "")

    def _methods(self) -> dict[str, str]:
        """One that comes without weights is listed only once a model file has chosen it."""
        chosen = self.settings.method
        return {each.name: each.name for each in METHODS if each.is_shipped or each.name == chosen}

    def _segment_near(self, point: np.ndarray) -> None:
        guides.place_hint(self.settings, point)
        if not self.session.live:
            segment_after_asking(self.session)
