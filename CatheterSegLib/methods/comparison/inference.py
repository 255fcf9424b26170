"""Scoring a volume with any of the comparison networks."""

from scipy.special import logit

from ...core.probability_maps import ProbabilityMaps
from ...io.models import Model
from ...preprocessing.grid import Grid
from ...utils.lazy import Lazy
from ...utils.progress import Progress
from ...utils.tensors import to_array, to_tensor
from ..fusenet.inference import CPU_BATCH_VOXELS, GPU_BATCH_VOXELS
from ..nn.predictor import NetworkPredictor
from .architecture import ComparisonArchitecture
from .network import ComparisonNetwork

# By name, because only two of them need MONAI.
NETWORKS = {
    "share-fcn": Lazy("methods.comparison.share_fcn:ShareFcn"),
    "voi-convnet": Lazy("methods.comparison.voi_convnet:VoiConvNet"),
    "prenatal-unet": Lazy("methods.comparison.unets:PrenatalUNet"),
    "acnn": Lazy("methods.comparison.unets:Acnn"),
}


class ComparisonPredictor(NetworkPredictor[ComparisonNetwork]):
    """Runs the network of the method that its model was made for."""

    cpu_batch_voxels = CPU_BATCH_VOXELS
    gpu_batch_voxels = (GPU_BATCH_VOXELS, GPU_BATCH_VOXELS // 8)

    def __init__(self, model: Model, device: str = "auto") -> None:
        super().__init__(NETWORKS[model.method].load(), ComparisonArchitecture, model, device)
        self._threshold_logit, self._sharpness = float(logit(model.threshold)), model.sharpness

    def _predict_maps(
        self, network: ComparisonNetwork, grid: Grid, batch_voxels: int, progress: Progress
    ) -> ProbabilityMaps:
        progress(0.1, "Scoring voxels")
        logits = network.volume_logits(to_tensor(grid.voxels, self.device), batch_voxels).float()
        return ProbabilityMaps(
            to_array((self._sharpness * (logits - self._threshold_logit)).sigmoid())
        )
