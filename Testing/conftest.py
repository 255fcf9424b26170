import numpy as np
import pytest
import tubes
from hypothesis import settings
from scipy.spatial.transform import Rotation

from CatheterSegLib import Volume, segment
from CatheterSegLib.core.case import Case

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture
def simulated_instruments(monkeypatch):
    """Puts small tubes in the simulator's place, and lists how many were asked for each time."""
    asked = []

    def simulate(seed, *, instruments=None, **_options):
        asked.append(instruments)
        lines = () if instruments == 0 else (tubes.arc(),)
        volume = tubes.echo(*lines, faint=None, seed=seed)
        return Case(volume, (volume.voxels == 220).astype(np.uint8), lines)

    monkeypatch.setattr("CatheterSegLib.simulation.simulate", simulate)
    return asked


@pytest.fixture(scope="session")
def a_case():
    """A simulated pyramid with one catheter."""
    from CatheterSegLib.simulation import demo_case  # some tests also run without torch

    return demo_case(device="cpu")


@pytest.fixture(scope="session")
def a_result(a_case):
    return segment(a_case.volume)


@pytest.fixture(scope="session")
def an_oblique_volume(a_case):
    """The same echo, cropped around its catheter: tilted, shifted, anisotropic and left-handed."""
    marked_kji = np.argwhere(a_case.mask)
    crop = a_case.volume.crop((marked_kji.min(0) - 25).clip(0), marked_kji.max(0) + 25)
    rotation = Rotation.from_euler("xyz", [20, -35, 50], degrees=True).as_matrix()
    steps_ras = np.diag([0.5, 0.55, 0.6]) @ rotation
    volume = Volume.from_steps(np.ascontiguousarray(crop.voxels), steps_ras, [12, -30, 7])
    assert np.linalg.det(volume.ijk_to_ras) < 0
    return volume
