"""Stand-ins for the parts of Slicer's and CTK's widgets that the panel uses. Also `ctk`."""

import shiboken6
import slicer
from PySide6 import QtCore, QtGui, QtWidgets


def _stored(kind, name):
    return QtCore.Property(
        kind, lambda self: self.stored[name], lambda self, v: self.stored.update({name: v})
    )


def _of_field(kind, name):
    """A property that the inner widget keeps."""
    return QtCore.Property(
        kind,
        lambda self: self.field.property(name),
        lambda self, v: self.field.setProperty(name, v),
    )


class _Row(QtWidgets.QWidget):
    def __init__(self, parent, *widgets):
        super().__init__(parent)
        self.stored = {}
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in widgets:
            layout.addWidget(widget)


class qMRMLNodeComboBox(_Row):
    """As the real one does, it follows the scene, and moves on when its node is deleted.

    Adding a scene resets it to None, as `qMRMLSceneModel::onMRMLSceneImported` does.
    """

    currentNodeChanged = QtCore.Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes")
    showChildNodeTypes = _stored(bool, "showChildNodeTypes")
    noneEnabled = _stored(bool, "noneEnabled")
    addEnabled = _stored(bool, "addEnabled")
    removeEnabled = _stored(bool, "removeEnabled")

    def __init__(self, parent):
        box = QtWidgets.QComboBox()
        super().__init__(parent, box)
        self._box, self._node, self._nodes = box, None, []

    def setMRMLScene(self, scene):
        for event in (scene.NodeAddedEvent, scene.NodeRemovedEvent):
            scene.AddObserver(event, self._list_nodes)
        scene.AddObserver(scene.EndImportEvent, self._reset)
        self._list_nodes(scene, None)

    def currentNode(self):
        return self._node

    def setCurrentNode(self, node):
        before, self._node = self._node, node if node in self._nodes else None
        self._box.clear()
        self._box.addItem(self._node.GetName() if self._node else "None")
        if self._node is not before:
            self.currentNodeChanged.emit(self._node)

    def _reset(self, scene, event):
        if scene is slicer.mrmlScene and shiboken6.isValid(self):
            self._list_nodes(scene, event)
            self.setCurrentNode(None)

    def _list_nodes(self, scene, _event):
        if scene is slicer.mrmlScene and shiboken6.isValid(self):
            self._nodes = [
                node
                for kind in self.nodeTypes
                for node in slicer.util.getNodesByClass(kind)
                if node.GetClassName() == kind and not node.GetHideFromEditors()
            ]
            if self._node and self._node not in self._nodes:
                self.setCurrentNode(self._nodes[-1] if self._nodes else None)


class ctkSliderWidget(_Row):
    valueChanged = QtCore.Signal(float)
    value, maximum = _of_field(float, "value"), _of_field(float, "maximum")
    minimum = _of_field(float, "minimum")
    singleStep, pageStep = _of_field(float, "singleStep"), _stored(float, "pageStep")
    decimals, suffix = _of_field(int, "decimals"), _of_field(str, "suffix")

    def __init__(self, parent):
        slider = QtWidgets.QSlider(QtCore.Qt.Orientation.Horizontal)
        field = QtWidgets.QDoubleSpinBox()
        super().__init__(parent, slider, field)
        self.field = field
        field.valueChanged.connect(lambda value: slider.setValue(int(99 * value / field.maximum())))
        field.valueChanged.connect(self.valueChanged)


class ctkPathLineEdit(_Row):
    """As the real one does, it sends no `currentPathChanged` when it is emptied."""

    Dirs = 1
    validInputChanged = QtCore.Signal(bool)
    currentPathChanged = QtCore.Signal(str)
    currentPath = _of_field(str, "text")
    filters, nameFilters = _stored(int, "filters"), _stored("QStringList", "nameFilters")
    showHistoryButton = _stored(bool, "showHistoryButton")
    minimumContentsLength = _stored(int, "minimumContentsLength")

    def __init__(self, parent):
        field = QtWidgets.QLineEdit()
        super().__init__(parent, field, QtWidgets.QToolButton(text="..."))
        self.field, self._is_valid = field, False
        field.textChanged.connect(self._signal)

    def _signal(self, text):
        was_valid, self._is_valid = self._is_valid, bool(text)
        if text:
            self.currentPathChanged.emit(text)
        if was_valid != self._is_valid:
            self.validInputChanged.emit(self._is_valid)


class ctkCollapsibleButton(QtWidgets.QWidget):
    HEIGHT = 24

    def __init__(self, parent):
        super().__init__(parent)
        self.stored = {"collapsed": False}
        self.setContentsMargins(0, self.HEIGHT, 0, 0)

    def _collapse(self, is_collapsed):
        self.stored["collapsed"] = is_collapsed
        self.setMinimumHeight(self.HEIGHT * is_collapsed)
        self.setMaximumHeight(self.HEIGHT if is_collapsed else 10_000)

    text = _stored(str, "text")
    collapsed = QtCore.Property(bool, lambda self: self.stored["collapsed"], _collapse)

    def paintEvent(self, _event):
        with QtGui.QPainter(self) as painter:
            painter.fillRect(0, 0, self.width(), self.HEIGHT, QtGui.QColor("gainsboro"))
            painter.drawText(6, 17, f"{'▸' if self.collapsed else '▾'} {self.text}")
