"""Comparing methods, and fine-tuning one."""

from collections.abc import Callable
from functools import partial
from html import escape
from textwrap import wrap

import qt
import slicer
from slicer.i18n import tr as _

from ..methods.registry import METHODS, Method, find_method
from ..scene.bench import THE_RESULT
from ..scene.comparison import REFERENCE_CLASSES, Reference
from ..scene.session import cannot_run
from ..utils.lazy import has_torch
from .section import Section, colour_chip, show_step

_COLUMNS, _CELL_WIDTH = 3, 6


class BenchSection(Section):
    """The section "Compare and fine-tune"."""

    def set_up(self) -> None:
        """Add a box for each method, and connect the buttons."""
        ui, bench = self.ui, self.session.bench
        grid = qt.QGridLayout(ui.methodsFrame)
        grid.setContentsMargins(0, 0, 0, 0)
        self.boxes = {method.name: self._add_box(method) for method in METHODS if method.is_shipped}
        for index, box in enumerate(self.boxes.values()):
            grid.addWidget(box, *divmod(index, _COLUMNS))
        self.mirror(ui.ownCheckBox, "checked", "toggled(bool)", *self.setting("compares_own_model"))
        own = partial(getattr, bench, "own_function"), partial(setattr, bench, "own_function")
        self.mirror(ui.functionEdit, "text", "textChanged(QString)", *own)
        self.mirror_folder(ui.casesEdit)
        self.mirror_folder(ui.backgroundsEdit, "backgrounds_folder")
        self.mirror(ui.effortSlider, "value", "valueChanged(double)", *self.setting("effort"))
        self.mirror_choice(
            ui.referenceComboBox,
            self._references,
            lambda: bench.reference,
            partial(setattr, bench, "reference"),
        )
        self.on_click(ui.compareButton, bench.compare_on_volume)
        self.on_click(ui.compareFolderButton, bench.compare_on_folder)
        self.on_click(ui.tuneButton, self._fine_tune)
        self.on_click(ui.learnBackgroundsButton, partial(self._with_torch, bench.learn_backgrounds))
        self.on_click(ui.stopBenchButton, bench.runner.cancel)
        self.on_click(ui.clearBenchButton, bench.clear)
        self.on_click(ui.useModelButton, lambda: self.session.choose_model(bench.model or ""))

    def refresh(self) -> None:
        """Show the table, and enable what can be started."""
        ui, bench, settings = self.ui, self.session.bench, self.settings
        is_idle = not bench.runner.is_busy
        for name, box in self.boxes.items():
            box.enabled = name in settings.compared_methods or not cannot_run(name)
        ui.ownCheckBox.visible = bool(settings.model)
        ui.compareButton.enabled = is_idle and bool(settings.volume) and not self.session.is_blind
        ui.compareFolderButton.enabled = is_idle and bool(settings.review_folder)
        ui.tuneButton.enabled = ui.compareFolderButton.enabled
        ui.learnBackgroundsButton.enabled = is_idle and bool(settings.backgrounds_folder)
        ui.tuneButton.text = _("Fine-tune {method}").format(method=settings.method)
        ui.benchProgressFrame.visible = not is_idle
        ui.referenceFrame.visible = bench.comparison is not None
        ui.benchTable.text = self._table_html()
        ui.benchLabel.text = note = self._note()
        ui.benchLabel.visible = bool(note)
        ui.useModelButton.visible = bench.model is not None
        ui.clearBenchButton.visible = bool(bench.table or bench.comparison or bench.failure)

    def show_progress(self) -> None:
        """Move the bar of the comparison or the fine-tuning."""
        show_step(self.ui.benchProgressBar, self.session.bench.runner.step)

    def _fine_tune(self) -> None:
        """A network trains with torch, even one that runs without it."""
        method, start = find_method(self.settings.method), self.session.bench.fine_tune
        is_network = method.is_trainable and method.model_name != "classic"
        self._with_torch(start) if is_network else start()

    def _with_torch(self, start: Callable[[], None]) -> None:
        if not has_torch():
            self.install_torch()
        if has_torch():
            start()

    def _add_box(self, method: Method) -> qt.QCheckBox:
        def store(is_ticked: bool) -> None:
            ticked = set(self.settings.compared_methods)
            ticked = ticked | {method.name} if is_ticked else ticked - {method.name}
            self.settings.compared_methods = [each.name for each in METHODS if each.name in ticked]

        box = qt.QCheckBox(method.name)
        box.toolTip = method.description
        is_ticked = lambda: method.name in self.settings.compared_methods  # noqa: E731
        self.mirror(box, "checked", "toggled(bool)", is_ticked, store)
        return box

    def _references(self) -> dict[Reference, str]:
        comparison, result = self.session.bench.comparison, self.session.nodes
        if comparison is None:
            return {}
        own = [*comparison.nodes, *(result.outputs() if result else ())]
        nodes = [node for kind in REFERENCE_CLASSES for node in slicer.util.getNodesByClass(kind)]
        return {
            THE_RESULT: _("The result above, with your corrections"),
            **{name: name for name in comparison.answers},
            **{node: node.GetName() for node in nodes if node not in own},
        }

    def _note(self) -> str:
        bench = self.session.bench
        if bench.model and bench.model == self.settings.model_path:
            return _("{} The new model is in use.").format(bench.note)
        if bench.model:
            return _("{} The new model is not in use yet.").format(bench.note)
        if bench.output:
            return _("Means over the cases. The folder's review/comparison has each case.")
        if bench.comparison and bench.reference == THE_RESULT and not self.session.draft:
            return _("Segment the volume, or choose another reference, to see the metrics.")
        return bench.failure

    def _table_html(self) -> str:
        bench, rows = self.session.bench, []
        colours = bench.comparison.colours if bench.comparison else {}
        for index, (name, *figures) in enumerate(bench.table):
            tag = "td" if index else "th"
            chip = colour_chip(colours[name]) if name in colours else ""
            # Broken by hand, because a squeezed label that wraps its text hides rows.
            texts = (
                "<br>".join(map(escape, wrap(each, _CELL_WIDTH, break_long_words=False)))
                for each in figures
            )
            cells = "".join(f'<{tag} align="right">{text}</{tag}>' for text in texts)
            rows.append(f'<tr><{tag} align="left">{chip}{escape(name)}</{tag}>{cells}</tr>')
        return f'<table cellpadding="2" width="100%">{"".join(rows)}</table>' if rows else ""
