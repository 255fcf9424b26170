"""Views on the catheter, the target, and the tip's path through a sequence."""

from functools import partial

import slicer
from slicer.i18n import tr as _

from ..core.curves import length_mm
from ..scene.guides import place_target
from ..scene.nodes import POINTS
from ..scene.tip_path import show_tip_path, write_tip_path
from .section import Section


class ViewSection(Section):
    """The sections "Views" and "Sequence and live"."""

    def set_up(self) -> None:
        """Connect the buttons, the slider and the target."""
        ui, session = self.ui, self.session
        self.on_click(ui.alignButton, session.align_views)
        self.on_click(ui.restoreButton, session.views.restore)
        self.on_click(ui.plotButton, self._show_plot)
        self.on_pick(ui.targetButton, 1, partial(place_target, self.settings))
        self.mirror(
            ui.travelSlider,
            "value",
            "valueChanged(double)",
            lambda: session.display.from_tip_mm,
            self._travel,
        )
        self.mirror(ui.followCheckBox, "checked", "toggled(bool)", *self.setting("follow_tip"))
        self.mirror_node(ui.targetSelector, [POINTS], *self.setting("target"))

    def refresh(self) -> None:
        """Fit the slider to the instrument, and show the distance to the target."""
        ui, session = self.ui, self.session
        line, distance_mm = session.line_world(), session.distance_to_target_mm()
        ui.alignButton.enabled = ui.travelSlider.enabled = line is not None
        ui.restoreButton.enabled = session.views.is_aligned
        ui.targetButton.enabled = self.settings.volume is not None
        ui.plotButton.enabled = bool(session.editor and session.editor.nodes.frames.is_sequence)
        if line is not None:
            ui.travelSlider.maximum = round(length_mm(line), 1)
        ui.distanceLabel.visible = distance_mm is not None
        ui.distanceLabel.text = _("Tip to target: {:.1f} mm").format(distance_mm or 0)

    def _travel(self, from_tip_mm: float) -> None:
        self.session.display.from_tip_mm = from_tip_mm
        if self.session.views.is_aligned:
            self.session.move_views()
        else:
            self.session.align_views()

    def _show_plot(self) -> None:
        nodes = self.session.editing().nodes
        write_tip_path(nodes, self.session.label)
        layout = slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpPlotTableView
        slicer.app.layoutManager().setLayout(layout)
        show_tip_path(nodes)
