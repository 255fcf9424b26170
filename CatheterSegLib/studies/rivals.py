"""Table 6 of Yang et al. 2021: the learnt methods, all trained afresh on the same volumes."""

from dataclasses import replace
from pathlib import Path

from ..methods.loading import require_packages
from ..methods.registry import METHODS
from ..training.classic.recipe import RECIPES as CLASSIC_RECIPES
from ..training.request import Request, network_recipe, train
from ..utils.progress import add_title
from ..workbench.compared_methods import Runner
from .setting import Setting


def arms(setting: Setting) -> list[Runner]:
    """POI-FuseNet first. Each has our fitting, so that they differ in their scores alone."""
    methods = [each for each in METHODS if each.published and each.is_trainable]
    for method in methods:
        require_packages(method, f"'{method.name}'")
    return [
        Runner.of(
            each.name,
            _train(each.name, setting),
            name=each.name,
            device=setting.device if each.needs_torch else "cpu",
        )
        for each in methods
    ]


def _train(method: str, setting: Setting) -> Path:
    if method in CLASSIC_RECIPES:
        request = Request(
            method,
            setting.runs / method,
            setting.training_cases,
            simulated=setting.simulated,
            seed=setting.seed,
        )
        return train(request, add_title(setting.progress, method))
    options = setting if method == "poi-fusenet" else replace(setting, preset=None)
    return setting.train_network(network_recipe(method, options), method)
