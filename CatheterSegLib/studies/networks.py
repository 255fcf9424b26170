"""The ablations of Yang et al. 2021, section 4.1."""

from dataclasses import replace

from ..io.models import Model, read_model
from ..methods.loading import LoadedMethod, load_method
from ..methods.registry import VOTE, find_method
from ..training.deep.recipes import LossName, Recipe, Stage
from ..training.request import network_recipe
from ..utils.extras import require
from ..workbench.compared_methods import Runner
from .setting import Setting

GAPS = range(6)
"""d1 and d2."""
STRIDES = (2, 1, 4)
"""1 / K, the paper's choice first."""
PATCHES = ((32, 16), (16, 32), (48, 0))
LOSSES: dict[str, LossName] = {
    "Dice": "dice",
    "Contextual and Dice": "dice+context",
    "Focal": "focal",
    "Hybrid": "hybrid",
}
_METHOD = "poi-fusenet"


def slices(setting: Setting) -> list[Runner]:
    """Train a Slice UNet for each gap d1, and run each at every stride."""
    runs, arms = _Runs(setting), []
    for gap in GAPS:
        model = runs.train_slices(gap)
        arms += [_arm(f"d1={gap}, K={1 / n:g}", model, setting, slice_stride=n) for n in STRIDES]
    return arms


def directions(setting: Setting) -> list[Runner]:
    """Train a DF-UNet for each gap d2, once along three axes and once along one."""
    runs = _Runs(setting)
    return [
        _arm(
            f"d2={gap}, {'fused' if fuses else 'one axis'}",
            runs.train_direction(gap, fuses),
            setting,
        )
        for gap in GAPS
        for fuses in (True, False)
    ]


def branches(setting: Setting) -> list[Runner]:
    """Train each branch alone, to set beside their ensemble and the FuseNet."""
    runs = _Runs(setting)
    compact = runs.train_part("pyramid", "compact", is_pyramid=False)
    models = {"Compact-UNet": compact, **runs.train_up_to_fusenet()}
    return [_arm(name, model, setting) for name, model in models.items()]


def atrous(setting: Setting) -> list[Runner]:
    """Train the four 3D networks of Table 1, each by the same stage."""
    require("monai", "ASPP")
    runs = _Runs(setting)
    models = {
        "Compact-UNet": runs.train_part("pyramid", "compact", is_pyramid=False),
        **{
            f"ASPP{kind}": runs.train_part("pyramid", f"aspp-{kind}", is_pyramid=False, atrous=kind)
            for kind in ("v1", "v2")
        },
        "Pyramid-UNet": runs.train_pyramid(),
    }
    return [_arm(name, model, setting) for name, model in models.items()]


def transfer(setting: Setting) -> list[Runner]:
    """Train a DF-UNet from the encoder that its preset starts from, and one from scratch."""
    runs = _Runs(setting)
    design = runs.recipe.architecture
    alone = runs.train_direction(design.direction_gap, fuses=True)
    if runs.recipe.imagenet:
        runs.recipe = replace(runs.recipe, imagenet=False)
        models = {"From VGG16": alone, "From scratch": runs.train_part("direction", "no-transfer")}
    else:
        transferred = runs.train_part("direction", "transfer", runs.train_slices(design.slice_gap))
        models = {"From the Slice UNet": transferred, "From scratch": alone}
    return [_arm(name, model, setting) for name, model in models.items()]


def losses(setting: Setting) -> list[Runner]:
    """Each goes on from one FuseNet, for as long again and at the same rate.

    The last stage of `compact` is only a touch, too light to tell one loss from another.
    """
    runs, arms = _Runs(setting), []
    fusenet = runs.train_up_to_fusenet()["FuseNet"]
    for name, loss in LOSSES.items():
        stages = runs.stage("context"), replace(runs.stage("fusion"), loss=loss)
        arms.append(_arm(name, runs.train(f"loss-{loss}", stages, fusenet), setting))
    return arms


def poi(setting: Setting) -> list[Runner]:
    """One trained model, run on every patch and on the patches of interest at each stride."""
    model = _given_model(setting)
    return [
        _arm("Every patch", model, setting, is_exhaustive=True),
        *(_arm(f"POI, K={1 / n:g}", model, setting, slice_stride=n) for n in STRIDES),
        _arm("POI, K=0.5, coarse vote", model, setting, has_vote=True),
    ]


def patches(setting: Setting) -> list[Runner]:
    """One trained model, run on every patch at each core D and margin S."""
    model = _given_model(setting)
    return [
        _arm(f"D={d}, S={s}", model, setting, patch_core=d, patch_margin=s, is_exhaustive=True)
        for d, s in PATCHES
    ]


class _Runs:
    """Trains parts of POI-FuseNet by the stages of a preset. A finished run is only read."""

    def __init__(self, setting: Setting) -> None:
        self._setting = setting
        self.recipe: Recipe = network_recipe(_METHOD, setting)

    def stage(self, part: str) -> Stage:
        """The preset's first stage for that part."""
        return next(stage for stage in self.recipe.stages if stage.part == part)

    def train_slices(self, gap: int) -> Model:
        """A Slice UNet alone, with this d1."""
        return self.train_part("slices", f"slices-d{gap}", slice_gap=gap, is_exhaustive=False)

    def train_pyramid(self) -> Model:
        """The Pyramid-UNet, in one model with the DF-UNet that it will be fused with."""
        direction = self.train_direction(self.recipe.architecture.direction_gap, fuses=True)
        return self.train_part("pyramid", "pyramid", direction)

    def train_direction(self, gap: int, fuses: bool) -> Model:
        """A DF-UNet alone, with this d2."""
        name = f"direction-d{gap}" + ("" if fuses else "-one-axis")
        return self.train_part("direction", name, direction_gap=gap, fuses_directions=fuses)

    def train_up_to_fusenet(self) -> dict[str, Model]:
        """Each run starts from the last, and leaves alone the parts that it does not train."""
        direction = self.train_direction(self.recipe.architecture.direction_gap, fuses=True)
        pyramid = self.train_pyramid()
        return {
            "Pyramid-UNet": pyramid,
            "DF-UNet": direction,
            "Ensemble": self.train("ensemble", (), pyramid, answer="ensemble"),
            "FuseNet": self.train_part("fusion", "fusenet", pyramid),
        }

    def train_part(
        self, part: str, name: str, start: Model | None = None, **design: object
    ) -> Model:
        """Train one part by its own stage, into a model that answers with that part."""
        return self.train(name, (self.stage(part),), start, answer=part, **design)

    def train(
        self, name: str, stages: tuple[Stage, ...], start: Model | None, **design: object
    ) -> Model:
        """Run the stages in the folder `name`, with `design` changing the architecture."""
        architecture = self.recipe.architecture.vary(**{"is_exhaustive": True, **design})
        recipe = replace(self.recipe, architecture=architecture, stages=stages)
        return read_model(self._setting.train_network(recipe, name, start))


def _given_model(setting: Setting) -> Model:
    return load_method(_METHOD, setting.model, setting.device).model


def _arm(
    name: str, model: Model, setting: Setting, *, has_vote: bool = False, **design: object
) -> Runner:
    """As in the paper, the Slice UNet only chooses patches, unless it `has_vote`."""
    from ..methods.fusenet.inference import PoiFuseNetPredictor

    model = replace(model, architecture=model.architecture | design)
    predictor = PoiFuseNetPredictor(model, setting.device).without(() if has_vote else [VOTE])
    steps = sum(stage["steps"] for stage in model.training["stages"])
    record = {"steps of its last run": str(steps), "simulated": str(model.training["cases"])}
    return Runner(name, LoadedMethod(find_method(_METHOD), model, predictor, record))
