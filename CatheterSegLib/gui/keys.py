"""The keys of a review. They belong to Slicer's window, so they work whatever is on show."""

import qt
import slicer

from .section import Section

# Segment Editor and the views take plain keys, and Slicer's menus take Ctrl with a letter.
KEYS = {
    "accept": "Ctrl+Return",
    "empty": "Ctrl+Shift+E",
    "skip": "Ctrl+Shift+K",
    "previous": "PgUp",
    "next": "PgDown",
    "prediction": "Ctrl+Shift+P",
    "correction": "Ctrl+Shift+R",
    "previousFrame": "Ctrl+PgUp",
    "nextFrame": "Ctrl+PgDown",
    "doubt": "Ctrl+Shift+F",
    "align": "Ctrl+Shift+G",
    "nextInstrument": "Ctrl+Shift+M",
    "draw": "Ctrl+Shift+N",
    "tip": "Ctrl+Shift+I",
    "tail": "Ctrl+Shift+L",
    "swap": "Ctrl+Shift+W",
    "delete": "Ctrl+Shift+X",
    "join": "Ctrl+Shift+J",
    "split": "Ctrl+Shift+B",
    "unseen": "Ctrl+Shift+H",
    "outOfView": "Ctrl+Shift+O",
    "carry": "Ctrl+Shift+C",
}


class Keys(Section):
    """A button's own shortcut would be dead while its section is collapsed."""

    def set_up(self) -> None:
        """Make each key press its button, and name the key in the button's tooltip."""
        window = slicer.util.mainWindow() or self.ui.applyButton
        self._shortcuts = []
        for name, key in KEYS.items():
            button, shortcut = getattr(self.ui, f"{name}Button"), qt.QShortcut(window)
            shortcut.setKey(qt.QKeySequence(key))
            shortcut.autoRepeat = False  # or a key that is held would accept case after case
            button.toolTip = f"{button.toolTip} ({key})".strip()
            self._host.forward(shortcut, "activated()", button)
            self._shortcuts.append(shortcut)

    def refresh(self) -> None:
        """Outside a review, the keys are left to other modules."""
        for shortcut in self._shortcuts:
            shortcut.enabled = self.session.review is not None

    def clean_up(self) -> None:
        """The window outlives the panel, and two shortcuts with one key would both be dead."""
        for shortcut in self._shortcuts:
            shortcut.enabled = False
            shortcut.deleteLater()
