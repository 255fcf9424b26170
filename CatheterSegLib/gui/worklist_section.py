"""The list of a review's cases, with its filter and its order."""

from slicer.i18n import tr as _

from ..annotation.worklist import Order, Row, Status, Worklist
from .section import Mirror, Section

_NAME_WIDTH = 22


def status_words() -> dict[str, str]:
    """What each status is called in the user's language."""
    return {
        Status.OPEN: _("open"),
        Status.EDITED: _("edited"),
        Status.TO_SETTLE: _("to settle"),
        Status.SKIPPED: _("skipped"),
        Status.ACCEPTED: _("accepted"),
        Status.CORRECTED: _("corrected"),
        Status.EMPTY: _("empty"),
    }


class WorklistSection(Section):
    """The part of "Review a folder" that lists the cases."""

    def set_up(self) -> None:
        """Tie the list, the filter and the order to the review's worklist."""
        ui = self.ui
        self._rows: list[Row] = []
        self._add(
            ui.caseList, "currentRowChanged(int)", Mirror(self._chosen, self._show, self._open)
        )
        statuses = {"": _("All cases"), **status_words()}
        self.mirror_choice(
            ui.statusComboBox,
            lambda: statuses,
            lambda: (self._worklist and self._worklist.status) or "",
            lambda status: setattr(self.review.worklist, "status", status or None),
        )
        self.mirror(
            ui.findEdit,
            "text",
            "textChanged(QString)",
            lambda: self._worklist.text if self._worklist else "",
            lambda text: setattr(self.review.worklist, "text", text),
        )
        self.mirror_choice(
            ui.orderComboBox,
            self._orders,
            lambda: self._worklist and self._worklist.order,
            lambda order: self.review.sort_by(order),
        )

    def refresh(self) -> None:
        """The mirrors do it all."""

    def show_progress(self) -> None:
        """List each case's confidence as soon as it is predicted."""
        if self._worklist and self._worklist.rows is not self._rows:
            self._host.wake()

    @property
    def _worklist(self) -> Worklist | None:
        return self.session.review.worklist if self.session.review else None

    def _orders(self) -> dict[Order, str]:
        orders = {Order.NAME: _("By name"), Order.STATUS: _("By status")}
        if self.session.review and not self.session.review.folder.is_blind:
            orders[Order.READER] = _("By reader")
            orders[Order.DOUBT] = _("Doubtful first")
            orders[Order.DISAGREEMENT] = _("Disputed first")
        return orders

    def _chosen(self) -> str | None:
        index = self.ui.caseList.currentRow
        return self._rows[index].name if index >= 0 else None

    def _open(self, name: str | None) -> None:
        if name:
            self.review.open(name)

    def _show(self) -> None:
        widget, rows = self.ui.caseList, self._worklist.rows if self._worklist else []
        if rows != self._rows:
            words = status_words()
            widget.clear()
            widget.addItems([_describe(row, words[row.status]) for row in rows])
        self._rows, name = rows, self.session.review and self.session.review.name
        widget.currentRow = next((n for n, row in enumerate(rows) if row.name == name), -1)


def _describe(row: Row, status: str) -> str:
    confidence = f"{row.rating.confidence:.2f}" if row.rating else ""
    return f"{row.name:{_NAME_WIDTH}} {status:9} {confidence:4}  {', '.join(row.readers)}".rstrip()
