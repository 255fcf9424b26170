from itertools import pairwise

import numpy as np

from CatheterSegLib.core.curves import move_mm
from CatheterSegLib.simulation.traffic import simulate_traffic


def test_instruments_come_and_go_and_each_keeps_to_its_course():
    frames = [
        dict(zip(identities, case.centrelines_ras, strict=True))
        for case, identities in simulate_traffic(2, 5, voxel_mm=1.5, device="cpu")
    ]
    assert frames[0].keys() != frames[-1].keys()
    for before, after in pairwise(frames):
        assert np.all([move_mm(before[n], after[n]) < 3 for n in before.keys() & after.keys()])
