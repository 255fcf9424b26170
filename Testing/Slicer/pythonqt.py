"""Stands in for Slicer's `qt`: PySide6 behind PythonQt's rules, with errors made loud."""

import inspect
import os

import slicer
from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
_application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])

QApplication, QFile, QIcon, QObject = (
    QtWidgets.QApplication,
    QtCore.QFile,
    QtGui.QIcon,
    QtCore.QObject,
)
Qt = QtCore.Qt

slot_errors = []
"""PythonQt prints and swallows an exception in a slot. Tests fail on any that land here."""

_SIGNATURES = {"currentNodeChanged(vtkMRMLNode*)": "currentNodeChanged(PyObject)"}


class Proxy:
    """A QObject whose Qt properties are attributes, and which takes no others."""

    def __init__(self, target):
        vars(self).update(target=target, slots={})

    def __getattr__(self, name):
        name = "objectName" if name == "name" else name
        if self.target.metaObject().indexOfProperty(name) >= 0:
            return self.target.property(name)
        method = getattr(self.target, name)
        return lambda *arguments: _wrapped(method(*map(_unwrapped, arguments)))

    def __setattr__(self, name, value):
        if self.target.metaObject().indexOfProperty(name) < 0:
            raise AttributeError(f"{self.target} has no property {name}")
        self.target.setProperty(name, value)

    def connect(self, signature, slot):
        def call(*arguments):
            try:
                slot(*arguments[: len(inspect.signature(slot).parameters)])
            except Exception as error:
                slot_errors.append(error)

        self.slots[signature, slot] = self._signal(signature).connect(call)

    def disconnect(self, signature, slot):
        QtCore.QObject.disconnect(self.slots.pop((signature, slot)))

    def _signal(self, signature):
        if self.target.metaObject().indexOfSignal(_SIGNATURES.get(signature, signature)) < 0:
            raise ValueError(f"{self.target} has no signal {signature}")
        return getattr(self.target, signature.partition("(")[0])


def _wrapped(value):
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Proxy(value) if isinstance(value, QtCore.QObject) else value


def _unwrapped(value):
    return value.target if isinstance(value, Proxy) else value


def _stored(kind, name):
    return QtCore.Property(
        kind, lambda self: self.stored[name], lambda self, v: self.stored.update({name: v})
    )


class NodeComboBox(QtWidgets.QWidget):
    """The part of `qMRMLNodeComboBox` that the panel uses."""

    currentNodeChanged = QtCore.Signal(object)
    nodeTypes = _stored("QStringList", "nodeTypes")
    showChildNodeTypes = _stored(bool, "showChildNodeTypes")
    addEnabled = _stored(bool, "addEnabled")
    removeEnabled = _stored(bool, "removeEnabled")

    def __init__(self, parent):
        super().__init__(parent)
        self.stored, self._node, self._box = {}, None, QtWidgets.QComboBox()
        layout = QtWidgets.QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._box)

    def setMRMLScene(self, scene):
        nodes = slicer.util.getNodesByClass("vtkMRMLNode", scene)
        self.setCurrentNode(next((n for n in nodes if n.GetClassName() in self.nodeTypes), None))

    def currentNode(self):
        return self._node

    def setCurrentNode(self, node):
        self._node = node
        self._box.clear()
        self._box.addItem(node.GetName() if node else "None")
        self.currentNodeChanged.emit(node)


class _Loader(QtUiTools.QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        if class_name != "qMRMLNodeComboBox":
            return super().createWidget(class_name, parent, name)
        widget = NodeComboBox(parent)
        widget.setObjectName(name)
        return widget


def QUiLoader():
    return Proxy(_Loader())


def module_frame():
    """The empty widget that Slicer hands to a module's panel."""
    frame = QtWidgets.QWidget()
    QtWidgets.QVBoxLayout(frame)
    return Proxy(frame)
