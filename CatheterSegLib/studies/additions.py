"""What each of our additions gives to a paper's method. Nothing is trained."""

from ..methods.loading import load_method
from ..workbench.compared_methods import Runner
from .setting import Setting


def of_2019(setting: Setting) -> list[Runner]:
    """To `classic`."""
    return _arms("classic", setting, "cpu")


def of_2021(setting: Setting) -> list[Runner]:
    """To POI-FuseNet."""
    return _arms("poi-fusenet", setting, setting.device)


def _arms(method: str, setting: Setting, device: str) -> list[Runner]:
    """As published, then with one more addition each time. The last is the method as we run it."""
    loaded = load_method(method, setting.model, device)
    additions = loaded.published.additions
    names = ["As published", *(f"And {addition}" for addition in additions)]
    return [Runner(name, loaded.without(additions[count:])) for count, name in enumerate(names)]
