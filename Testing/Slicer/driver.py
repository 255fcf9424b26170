"""Opens the real panel on the stand-ins, and works it with the mouse and the keyboard."""

import ctypes
import time

import pythonqt
import slicer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QPushButton

from CatheterSeg import CatheterSegWidget


class Driver:
    def __init__(self):
        self.frame = pythonqt.module_frame()
        slicer.app.topLevelWidgets = lambda: [self.frame]
        self.widget = CatheterSegWidget(self.frame)
        self.widget.setup()
        self.ui, self.session = self.widget.panel.ui, self.widget.logic.session
        self.frame.show()
        self.frame.activateWindow()
        self.settle()

    def close(self):
        self.widget.cleanup()
        self.frame.close()

    def until(self, condition, patience_s=300):
        """Run the event loop."""
        deadline_s = time.monotonic() + patience_s
        pythonqt.application.processEvents()
        while not condition():
            assert not pythonqt.slot_errors
            assert time.monotonic() < deadline_s
            ctypes.PyDLL(None).usleep(1000)  # holding the GIL, as Slicer's idle event loop does
            pythonqt.application.processEvents()

    def settle(self):
        """Until the panel has nothing left to do."""
        self.until(lambda: not self.widget.panel.timer.active)

    def press(self, name, *, wait=True):
        button = getattr(self.ui, f"{name}Button")
        assert button.visible, f"{name} is hidden"
        assert button.enabled, f"{name} is disabled"
        button.click()
        if wait:
            self.settle()

    def type(self, keys):
        combination = QKeySequence(keys)[0]
        QTest.keyClick(self.frame.target, combination.key(), combination.keyboardModifiers())
        buttons = self.frame.target.findChildren(QPushButton)
        self.until(lambda: not any(button.isDown() for button in buttons))
        self.settle()

    def listed(self):
        """The rows of a review's worklist."""
        cases = self.ui.caseList.target
        return [cases.item(row).text() for row in range(cases.count())]

    def set(self, name, **properties):
        for key, value in properties.items():
            setattr(getattr(self.ui, name), key, value)
        self.settle()
