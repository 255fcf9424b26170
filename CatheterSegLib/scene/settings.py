"""The user's choices. They live in the module's parameter node, and so are saved with the scene."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..methods.registry import DEFAULT_METHOD
from ..worker.tasks import Options
from .inputs import hint_from_node, region_from_node
from .nodes import Node

Value = Any
"""Anything that JSON can hold. A path is kept as text."""


class _Value:
    def __init__(self, default: object) -> None:
        self._default = default

    def __set_name__(self, _owner: type, name: str) -> None:
        self._name = name

    def __get__(self, settings: "Settings", _owner: type) -> Value:
        text = settings.node().GetParameter(self._name)
        return json.loads(text) if text else self._default

    def __set__(self, settings: "Settings", value: Value) -> None:
        settings.node().SetParameter(self._name, json.dumps(value, default=str))


class _Reference(_Value):
    def __get__(self, settings: "Settings", _owner: type) -> Node:
        return settings.node().GetNodeReference(self._name)

    def __set__(self, settings: "Settings", node: Node | None) -> None:
        settings.node().SetNodeReferenceID(self._name, node and node.GetID())


class Settings:
    """Each attribute is read from the parameter node, and written to it."""

    __slots__ = ("node",)  # so that a misspelt setting is an error

    volume = _Reference(None)
    region = _Reference(None)
    hint = _Reference(None)
    target = _Reference(None)
    pose = _Reference(None)
    output = _Value("segmentation")
    method = _Value(DEFAULT_METHOD)
    model = _Value("")
    device = _Value("auto")
    max_instruments = _Value(0)
    """0 for no limit."""
    sensitivity = _Value(0.5)
    follow_tip = _Value(False)
    plot = _Value("distances")
    review_folder = _Value("")
    backgrounds_folder = _Value("")
    compared_methods = _Value([])
    compares_own_model = _Value(False)
    effort = _Value(1.0)

    def __init__(self, node: Callable[[], Node]) -> None:
        self.node = node

    @property
    def model_path(self) -> Path | None:
        """Of the user's own model. Absolute, because the worker has its own working folder."""
        return Path(self.model).resolve() if self.model else None

    def pin_method(self) -> None:
        """Store even the default, so that a saved scene keeps it when the default changes."""
        self.method = self.method

    def options(self, volume_node: Node | None = None) -> Options:
        """The keyword arguments of `segment`. The region and the hint need a volume to lie in."""
        options = {
            "method": self.method,
            "model": self.model_path,
            "device": self.device,
            "max_instruments": self.max_instruments or None,
            "sensitivity": self.sensitivity,
        }
        if volume_node:
            options["region"] = region_from_node(self.region, volume_node)
            options["hint_ras"] = hint_from_node(self.hint, volume_node)
        return options
