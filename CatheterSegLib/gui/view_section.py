"""The screen and the views, the target and what is measured, the plot and the report."""

from functools import partial
from pathlib import Path

import qt
from slicer.i18n import tr as _

from ..core.curves import length_mm
from ..report import TABLE_NAME
from ..scene.guides import place_target
from ..scene.nodes import POINTS
from .section import Section
from .wording import TRUSTED, guidance_lines, motion_line, status_words


class ViewSection(Section):
    """The sections "Views" and "Sequence and live"."""

    def set_up(self) -> None:
        """Connect the buttons, the slider and the target."""
        ui, session = self.ui, self.session
        self.on_click(ui.screenButton, self._show_screen)
        self.on_click(ui.alignButton, session.align_views)
        self.on_click(ui.restoreButton, session.views.restore)
        self.on_click(ui.plotButton, session.show_plot)
        self.on_click(ui.reportButton, self._save_report)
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
        plots = {
            "distances": _("Distances"),
            "angle": _("Angle to the target"),
            "speed": _("Speed"),
            "position": _("Position"),
        }
        self.mirror_choice(ui.plotComboBox, lambda: plots, *self.setting("plot"))

    def refresh(self) -> None:
        """Fit the slider to the instrument, and show what is measured from its tip."""
        ui, session, line = self.ui, self.session, self.session.line_world()
        ui.alignButton.enabled = ui.travelSlider.enabled = line is not None
        ui.restoreButton.enabled = session.views.is_aligned
        for widget in (ui.screenButton, ui.targetButton, ui.targetSelector):
            widget.enabled = self.settings.volume is not None
        ui.plotButton.enabled = bool(session.editor and session.editor.nodes.frames.is_sequence)
        has_result = bool(session.editor and session.editor.nodes.record())
        ui.reportButton.enabled = has_result and not session.runner.is_busy
        if line is not None:
            ui.travelSlider.maximum = round(length_mm(line), 1)
        lines, status = guidance_lines(session), session.statuses().get(session.label)
        if lines and status and status not in TRUSTED:
            lines[0] = _("{} (tip {})").format(lines[0], status_words(status, session.stale_s))
        ui.distanceLabel.text = text = "\n".join(filter(None, [*lines, motion_line(session)]))
        ui.distanceLabel.visible = bool(text)
        page = session.runner.value  # only a report's routine has one
        ui.reportLabel.visible = isinstance(page, Path)
        if isinstance(page, Path):
            ui.reportLabel.text = _("Saved {} and {}.").format(page.name, TABLE_NAME)

    def _show_screen(self) -> None:
        """And segment first, if that is still to do."""
        session = self.session
        session.show_screen()
        is_new = not (session.nodes and session.nodes.record())
        if is_new and not (session.review or session.runner.is_busy or session.lacks_torch):
            session.segment_sequence() if session.is_sequence else session.segment()

    def _travel(self, from_tip_mm: float) -> None:
        self.session.display.from_tip_mm = from_tip_mm
        if self.session.views.is_aligned:
            self.session.move_views()
        else:
            self.session.align_views()

    def _save_report(self) -> None:
        """The name that is offered is not the volume's, which may be a patient's."""
        title, kind = _("Save report"), _("Web page") + " (*.html)"
        if path := qt.QFileDialog.getSaveFileName(self.ui.reportButton, title, "report.html", kind):
            self.session.write_report(path)
