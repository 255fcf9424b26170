"""The ablations of Yang et al. 2021, section 4.1."""

from dataclasses import replace

from ..io.models import Model, read_model
from ..methods.loading import LoadedMethod, load_method
from ..methods.registry import find_method
from ..training.deep.recipes import LossName, Recipe, Stage
from ..training.request import network_recipe
from ..utils.progress import add_title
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
        model = runs.train_part("slices", f"slices-d{gap}", slice_gap=gap, is_exhaustive=False)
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


def losses(setting: Setting) -> list[Runner]:
    """Each goes on from one FuseNet, for the same number of steps."""
    runs, arms = _Runs(setting), []
    fusenet, last = runs.train_up_to_fusenet()["FuseNet"], runs.recipe.stages[-1]
    for name, loss in LOSSES.items():
        stages = runs.stage("context"), replace(last, loss=loss)
        arms.append(_arm(name, runs.train(f"loss-{loss}", stages, fusenet), setting))
    return arms


def poi(setting: Setting) -> list[Runner]:
    """One trained model, run on every patch and on the patches of interest at each stride."""
    model = _given_model(setting)
    return [
        _arm("Every patch", model, setting, is_exhaustive=True),
        *(_arm(f"POI, K={1 / n:g}", model, setting, slice_stride=n) for n in STRIDES),
        Runner.of(_METHOD, setting.model, name="POI, K=0.5, coarse vote", device=setting.device),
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

    def train_direction(self, gap: int, fuses: bool) -> Model:
        """A DF-UNet alone, with this d2."""
        name = f"direction-d{gap}" + ("" if fuses else "-one-axis")
        return self.train_part("direction", name, direction_gap=gap, fuses_directions=fuses)

    def train_up_to_fusenet(self) -> dict[str, Model]:
        """Each run starts from the last, and leaves alone the parts that it does not train."""
        direction = self.train_direction(self.recipe.architecture.direction_gap, fuses=True)
        pyramid = self.train_part("pyramid", "pyramid", direction)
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
        from ..training.deep.training import train

        setting = self._setting
        architecture = replace(self.recipe.architecture, **{"is_exhaustive": True, **design})
        path = train(
            replace(self.recipe, architecture=architecture, stages=stages),
            setting.runs / name,
            setting.device,
            add_title(setting.progress, name),
            setting.training_cases,
            start,
            cache=setting.runs / f"examples-{self.recipe.voxel_mm}-{setting.seed}",
        )
        return read_model(path)


def _given_model(setting: Setting) -> Model:
    return load_method(_METHOD, setting.model, setting.device).model


def _arm(name: str, model: Model, setting: Setting, **design: object) -> Runner:
    """As in the paper, the Slice UNet only chooses patches, and has no vote on their scores."""
    from ..methods.fusenet.inference import PoiFuseNetPredictor

    model = replace(model, architecture=model.architecture | design)
    predictor = PoiFuseNetPredictor(model, setting.device, coarse_fraction=0)
    steps = sum(stage["steps"] for stage in model.training["stages"])
    record = {"steps of its last run": str(steps), "simulated": str(model.training["cases"])}
    return Runner(name, LoadedMethod(find_method(_METHOD), model, predictor, record))
