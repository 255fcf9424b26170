"""Stands in for Slicer's `qt`: PySide6 behind PythonQt's rules, with errors made loud."""

import inspect
import os

import slicer_widgets
from PySide6 import QtCore, QtGui, QtUiTools, QtWidgets

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
application = QtWidgets.QApplication.instance() or QtWidgets.QApplication([])

QApplication, QFile, QIcon = QtWidgets.QApplication, QtCore.QFile, QtGui.QIcon
QKeySequence, QObject, Qt = QtGui.QKeySequence, QtCore.QObject, QtCore.Qt

slot_errors = []
"""PythonQt prints and swallows an exception in a slot. Tests fail on any that land here."""

_SIGNATURES = {"currentNodeChanged(vtkMRMLNode*)": "currentNodeChanged(PyObject)"}
# PySide would convert more than these, and PythonQt would refuse it or show "None".
_ACCEPTED = {"bool": bool, "int": int, "double": (int, float), "QString": str, "QStringList": list}


class Proxy:
    """A QObject whose Qt properties are attributes, and which takes no others."""

    def __init__(self, target):
        vars(self).update(target=target, slots={})

    def __getattr__(self, name):
        name = "objectName" if name == "name" else name
        if _meta_object(self.target).indexOfProperty(name) >= 0:
            return self.target.property(name)
        method = getattr(self.target, name)
        return lambda *arguments: _wrapped(method(*map(_unwrapped, arguments)))

    def __setattr__(self, name, value):
        meta = _meta_object(self.target)
        described = meta.property(meta.indexOfProperty(name))
        if not described.isWritable():
            raise AttributeError(f"{self.target} has no property {name} that can be set")
        if not isinstance(value, _ACCEPTED.get(described.typeName(), object)):
            raise TypeError(f"{name} takes a {described.typeName()}, not {value!r}")
        self.target.setProperty(name, value)

    def connect(self, signature, slot):
        count = min(len(inspect.signature(slot).parameters), int(not signature.endswith("()")))

        def call(*arguments):
            try:
                slot(*arguments[:count])
            except Exception as error:
                slot_errors.append(error)

        self.slots[signature, slot] = self._signal(signature).connect(call)

    def disconnect(self, signature, slot):
        QtCore.QObject.disconnect(self.slots.pop((signature, slot)))

    def _signal(self, signature):
        if _meta_object(self.target).indexOfSignal(_SIGNATURES.get(signature, signature)) < 0:
            raise ValueError(f"{self.target} has no signal {signature}")
        return getattr(self.target, signature.partition("(")[0])


def _meta_object(target):
    """Not `metaObject()`: PySide deletes that along with the first object that gave it."""
    return type(target).staticMetaObject


def _wrapped(value):
    if isinstance(value, list):
        return [_wrapped(item) for item in value]
    return Proxy(value) if isinstance(value, QtCore.QObject) else value


def _unwrapped(value):
    return value.target if isinstance(value, Proxy) else value


class _Loader(QtUiTools.QUiLoader):
    def createWidget(self, class_name, parent=None, name=""):
        if not hasattr(slicer_widgets, class_name):
            return super().createWidget(class_name, parent, name)
        widget = getattr(slicer_widgets, class_name)(parent)
        widget.setObjectName(name)
        return widget


def QUiLoader():
    return Proxy(_Loader())


def QCheckBox(text):
    return Proxy(QtWidgets.QCheckBox(text))


def QGridLayout(parent):
    return Proxy(QtWidgets.QGridLayout(parent.target))


def QShortcut(parent):
    return Proxy(QtGui.QShortcut(parent.target))


def QTimer():
    return Proxy(QtCore.QTimer())


def module_frame():
    """The empty widget that Slicer hands to a module's panel. Here it is the main window too."""
    frame = QtWidgets.QWidget(objectName="qSlicerMainWindow")
    QtWidgets.QVBoxLayout(frame)
    return Proxy(frame)
